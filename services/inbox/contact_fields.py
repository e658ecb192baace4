"""A contact's fields, as a moderator reads and changes them beside a thread."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.accounts import User
from models.base import now
from models.fields import FieldSource, FieldValue
from services.accounts.credentials import Actor
from services.contacts import ages
from services.contacts.conversations import conversation_by_id
from services.contacts.field_reading import read_value
from services.contacts.field_values import clear_value, expected, set_value, values_of
from services.contacts.fields import FieldDefinition, all_fields, find_field
from services.language.errors import Refusal


class PanelField(NamedTuple):
    field: FieldDefinition
    shown: str  # an age is today's
    given: FieldValue | None
    author: str | None


def field_panel(session: Session, contact_id: int) -> list[PanelField]:
    values = values_of(session, contact_id)
    ids = {each.user_id for each in values.values() if each.user_id}
    authors = dict(session.execute(select(User.id, User.name).where(User.id.in_(ids))).all()) if ids else {}
    rows = []
    for field in all_fields(session):
        if given := values.get(field.key):
            shown = given.value if given.born is None else str(ages.age(given.born, now()))
            rows.append(PanelField(field, shown, given, authors.get(given.user_id or 0)))
        elif field.groups or not field.has_choices:
            rows.append(PanelField(field, "", None, None))
    return rows


def set_field(session: Session, conversation_id: int, actor: Actor, key: str, text: str) -> None:
    """An empty text clears it."""
    contact_id, field = conversation_by_id(session, conversation_id).contact_id, find_field(session, key)
    if not text.strip():
        clear_value(session, contact_id, key)
    elif value := read_value(field, text, now()):
        set_value(session, contact_id, key, value, FieldSource.MODERATOR, actor.id)
    else:
        raise Refusal(f"{field.name} was not saved: {expected(field)}")
