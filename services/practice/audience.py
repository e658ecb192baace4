"""Made-up ages, genders and places for the practice line's listeners."""

import random

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.fields import FieldSource
from models.log import Conversation, State
from services.contacts.field_catalogue import set_choices
from services.contacts.field_values import NewValue, set_values
from services.contacts.fields import AGE, GENDER, PLACE

_PLACES = {
    "Nairobi": ["nai", "Kibera", "Kayole", "Eastlands"],
    "Mombasa": ["msa", "Likoni"],
    "Kisumu": ["ksm", "Kondele"],
    "Lagos": ["Eko", "Ikeja"],
    "Port of Spain": ["POS", "Laventille"],
}
_SHARE_WHO_ANSWER = 0.9


def describe_listeners(session: Session) -> None:
    set_choices(session, PLACE, _PLACES, None)
    chance, values = random.Random(0), list[NewValue]()
    listeners = select(Conversation.contact_id, Conversation.since).where(Conversation.state == State.CLOSED)
    for contact_id, at in session.execute(listeners.order_by(Conversation.id)):
        answers = {
            AGE: str(round(chance.triangular(14, 36, 19))),
            GENDER: chance.choice(["female", "male"]),
            PLACE: chance.choices(list(_PLACES), range(len(_PLACES), 0, -1))[0],
        }
        if chance.random() < _SHARE_WHO_ANSWER:
            values += (NewValue(contact_id, key, value, at) for key, value in answers.items())
    set_values(session, values, FieldSource.FOLLOW_UP)
