"""Adding, changing and removing fields and their choices."""

from collections.abc import Mapping, Sequence

import regex
from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session

from models.fields import ContactField, FieldChoice, FieldKind, FieldValue
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.contacts.fields import BUILT_IN, FieldDefinition, FieldsToken, all_fields, find_field
from services.core.erasures import note_traces
from services.core.errors import Conflict
from services.language.errors import Refusal
from services.language.text.characters import folded, storable
from services.tables.labels import label_key

MOST_FIELDS, MOST_CHOICES, MOST_OTHER_NAMES = 20, 2000, 20_000
LONGEST_NAME = 60
Choices = Mapping[str, Sequence[str]]


def field_key(name: str) -> str:
    return "_".join(regex.findall(r"[\p{L}\p{M}\p{N}]+", folded(name)))


def people_with_each(session: Session) -> dict[str, int]:
    return dict(session.execute(select(FieldValue.field, func.count()).group_by(FieldValue.field)).all())


def add_field(session: Session, name: str, choices: Choices | None, by: Actor | None) -> FieldDefinition:
    """With no choices, it holds any text, and only moderators see it."""
    name, fields = _tidy(name), all_fields(session)
    if not (key := field_key(name)):
        raise Refusal("Give the field a name, such as Occupation.")
    if any(key in (field.key, field_key(field.name)) for field in fields):
        raise Conflict(f"There is already a field called {name}.")
    if len(fields) >= MOST_FIELDS:
        raise Conflict(f"A line can have {MOST_FIELDS} fields. Remove one first.")
    position = session.execute(select(func.max(ContactField.position))).scalar_one() + 1
    kind = FieldKind.CHOICE if choices else FieldKind.TEXT
    session.add(ContactField(key=key, name=name, kind=kind, position=position))
    session.flush()
    if choices:
        _store(session, key, _checked(choices))
    audit(session, by, "added a field", key)
    return find_field(session, key)


def remove_field(session: Session, key: str, by: Actor | None) -> None:
    """Every contact's value goes with it."""
    if find_field(session, key).key in BUILT_IN:
        raise Conflict("Age, gender and place are built in, and cannot be removed.")
    session.execute(delete(ContactField).where(ContactField.key == key))
    FieldsToken.renew(session)
    note_traces(session)
    audit(session, by, "removed a field", key)


def set_choices(session: Session, key: str, choices: Choices, by: Actor | None) -> list[str]:
    """Replace the list. Return the choices that it lacks but people have, which stay.

    People follow a choice that has become another's other name: that is how to rename one, or join two.
    """
    session.execute(select(ContactField.key).where(ContactField.key == key).with_for_update())
    field, listed = find_field(session, key), _checked(choices)
    if not field.has_choices:
        raise Refusal(f"{field.name} has no list of choices.")
    meanings: dict[str, set[str]] = {}
    for name, other_names in listed.items():
        for other_name in other_names:
            meanings.setdefault(label_key(other_name), set()).add(name)
    meanings |= {label_key(name): {name} for name in listed}
    held = set(session.scalars(select(FieldValue.value).where(FieldValue.field == key).distinct()))
    always = field.choices.keys() if field.kind == FieldKind.GENDER else set()  # answers are read as these
    kept = [name for name in always if name not in listed]
    for old in sorted(held - listed.keys() - always):
        if len(heirs := meanings.get(label_key(old), set())) == 1:
            theirs = update(FieldValue).where(FieldValue.field == key, FieldValue.value == old)
            session.execute(theirs.values(value=min(heirs), disclosed=None, judged=False))
        else:
            kept.append(old)
    _store(session, key, listed | {name: list(field.choices.get(name, ())) for name in kept})
    audit(session, by, "changed a field's choices", key)
    return kept


def _store(session: Session, key: str, choices: Choices) -> None:
    session.execute(delete(FieldChoice).where(FieldChoice.field == key))
    rows = [
        {"field": key, "name": name, "other_names": other_names, "position": position}
        for position, (name, other_names) in enumerate(choices.items())
    ]
    if rows:
        session.execute(insert(FieldChoice), rows)


def _checked(choices: Choices) -> dict[str, list[str]]:
    """Of names that differ only in capitals, marks or a full stop, the first stays."""
    spellings: dict[str, dict[str, str]] = {}
    for name, other_names in choices.items():
        if name := _tidy(name):
            known = spellings.setdefault(label_key(name), {})
            for each in filter(None, (name, *map(_tidy, other_names))):
                known.setdefault(label_key(each), each)
    if len(spellings) > MOST_CHOICES or sum(map(len, spellings.values())) - len(spellings) > MOST_OTHER_NAMES:
        raise Refusal(f"A list can have {MOST_CHOICES:,} choices, and {MOST_OTHER_NAMES:,} other names.")
    return {name: other_names for name, *other_names in map(dict.values, spellings.values())}


def _tidy(name: str) -> str:
    if len(name := " ".join(storable(name).split())) > LONGEST_NAME:
        raise Refusal(f"“{name[:LONGEST_NAME]}…” is too long. A name can have {LONGEST_NAME} characters.")
    return name
