"""Made-up ages, genders and places for the practice line's listeners."""

import random
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.fields import FieldSource
from models.log import Conversation, State
from services.contacts.field_catalogue import set_choices
from services.contacts.field_values import NewValue, set_values
from services.contacts.fields import AGE, GENDER, PLACE

PLACES = {
    "Nairobi": ["nai", "Kibera", "Kayole", "Eastlands"],
    "Mombasa": ["msa", "Likoni"],
    "Kisumu": ["ksm", "Kondele"],
    "Lagos": ["Eko", "Ikeja"],
    "Port of Spain": ["POS", "Laventille"],
}
_SHARE_KNOWN = 0.9


def made_up_listener(chance: random.Random) -> dict[str, str]:
    return {
        AGE: str(round(chance.triangular(14, 36, 19))),
        GENDER: chance.choice(["female", "male"]),
        PLACE: chance.choices(list(PLACES), range(len(PLACES), 0, -1))[0],
    }


def describe_listeners(session: Session, before: datetime) -> None:
    """As if from a list that the team kept until then."""
    set_choices(session, PLACE, PLACES, None)
    chance, values = random.Random(0), list[NewValue]()
    listeners = select(Conversation.contact_id, Conversation.since).order_by(Conversation.id)
    listeners = listeners.where(Conversation.state == State.CLOSED, Conversation.since < before)
    for contact_id, at in session.execute(listeners):
        listener = made_up_listener(chance)
        if chance.random() < _SHARE_KNOWN:
            values += (NewValue(contact_id, key, value, at) for key, value in listener.items())
    set_values(session, values, FieldSource.IMPORT)
