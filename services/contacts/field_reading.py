"""Turning what a moderator typed, or a file holds, into a field's value."""

from datetime import date, datetime
from functools import lru_cache

from models.fields import FieldKind
from services.contacts import ages
from services.contacts.field_values import fits
from services.contacts.fields import FieldDefinition
from services.language.answers import ChoiceList, read_age, read_choice, read_gender, read_place


def read_value(field: FieldDefinition, text: str, at: datetime) -> str | None:
    """None unless it is sure. `at` is when the text was true."""
    text = " ".join(text.split())
    if fits(field, text, at):
        return text
    if field.kind == FieldKind.TEXT or text in ages.BANDS:
        return None
    value = _read(field.kind, field.choice_list, text, at.date())
    return value if value and fits(field, value, at) else None


@lru_cache(maxsize=4096)  # a file says the same few things many times
def _read(kind: FieldKind, choices: ChoiceList, text: str, day: date) -> str | None:
    if kind == FieldKind.AGE:
        return str(read_age(text, day) or "")
    if kind == FieldKind.PLACE:
        return read_place(text, choices)
    return (kind == FieldKind.GENDER and read_gender(text)) or read_choice(text, choices)
