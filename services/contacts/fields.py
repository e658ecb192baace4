"""The fields that a line keeps about its contacts, and the choices of each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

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
        return _choice_list(tuple((name, tuple(others)) for name, others in self.choices.items()))

    @property
    def groups(self) -> list[str]:
        """What people can be counted and chosen by."""
        return list(ages.BANDS if self.kind == FieldKind.AGE else self.choices)


@lru_cache(maxsize=32)  # intake must not index a country's places for each batch
def _choice_list(names: tuple[tuple[str, tuple[str, ...]], ...]) -> ChoiceList:
    return ChoiceList(dict(names))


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


def fields_by_key(session: Session, *, counted: bool = False) -> dict[str, FieldDefinition]:
    return {field.key: field for field in (counted_fields if counted else all_fields)(session)}


def counted_fields(session: Session) -> list[FieldDefinition]:
    """Those that analysts can count by. A text could name anyone."""
    return [field for field in all_fields(session) if field.kind != FieldKind.TEXT]


def find_field(session: Session, key: str, *, counted: bool = False) -> FieldDefinition:
    fields = fields_by_key(session, counted=counted)
    if key not in fields:
        raise NotFound(f"There is no such field. Choose from: {', '.join(fields)}.")
    return fields[key]


def groups_by_field(pairs: Iterable[str]) -> dict[str, list[str]]:
    """From pairs such as "age:18-24"."""
    groups: dict[str, list[str]] = {}
    for key, _, group in (pair.partition(":") for pair in pairs):
        groups.setdefault(key, []).append(group)
    return groups
