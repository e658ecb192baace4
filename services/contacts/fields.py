"""The fields that a line keeps about its contacts, and the choices of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.fields import ContactField, FieldChoice, FieldKind
from services.contacts import ages
from services.core.errors import NotFound
from services.core.state import CacheToken
from services.language.answers import ChoiceList

AGE, GENDER, PLACE = BUILT_IN = "age", "gender", "place"


class FieldsToken(CacheToken):
    """Changes when values are deleted or judged."""

    key = "fields"


@dataclass(frozen=True)
class FieldDefinition:
    key: str
    name: str
    kind: FieldKind
    choices: Mapping[str, Sequence[str]]
    """Each with its other names. An age and a text have none."""

    @property
    def has_choices(self) -> bool:
        return self.kind not in (FieldKind.AGE, FieldKind.TEXT)

    @cached_property
    def choice_list(self) -> ChoiceList:
        return ChoiceList(self.choices)

    @property
    def groups(self) -> list[str]:
        """What people can be counted and chosen by."""
        return list(ages.BANDS if self.kind == FieldKind.AGE else self.choices)


def all_fields(session: Session) -> list[FieldDefinition]:
    choices: dict[str, dict[str, list[str]]] = {}
    listed = select(FieldChoice.field, FieldChoice.name, FieldChoice.other_names)
    for key, name, other_names in session.execute(listed.order_by(FieldChoice.position)):
        choices.setdefault(key, {})[name] = other_names
    fields = select(ContactField.key, ContactField.name, ContactField.kind)
    return [
        FieldDefinition(key, name, FieldKind(kind), choices.get(key, {}))
        for key, name, kind in session.execute(fields.order_by(ContactField.position, ContactField.key))
    ]


def counted_fields(session: Session) -> list[FieldDefinition]:
    """Those that analysts can count by. A text could name anyone."""
    return [field for field in all_fields(session) if field.kind != FieldKind.TEXT]


def find_field(session: Session, key: str, *, counted: bool = False) -> FieldDefinition:
    fields = {field.key: field for field in (counted_fields if counted else all_fields)(session)}
    if key not in fields:
        raise NotFound(f"There is no such field. Choose from: {', '.join(fields)}.")
    return fields[key]
