"""A field's choices as a spreadsheet of places, or as lines such as `Nairobi = nai, Kibera`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy.orm import Session

from services.accounts.credentials import Actor
from services.contacts.field_catalogue import (
    LONGEST_NAME,
    MOST_CHOICES,
    MOST_OTHER_NAMES,
    Choices,
    set_choices,
)
from services.contacts.fields import find_field
from services.language.errors import Refusal
from services.language.text.characters import folded
from services.tables import BadRow, read_rows

MOST_BYTES = 5 * 2**20
PLACE_COLUMNS = NAME, OTHER_NAMES = "place", "other_names"
_ALIASES = {
    NAME: ("places", "county", "counties", "district", "parish", "state", "province", "region", "name"),
    OTHER_NAMES: ("other name", "aliases", "alias", "also known as", "towns", "town", "estates", "estate"),
}
_BETWEEN_NAMES = re.compile(r"[,;|\r\n]")
_EQUALS = re.compile(r"\s=")
_NAMED = 5


class PlaceList(NamedTuple):
    places: dict[str, list[str]]
    unread: Sequence[str]  # the file's other columns


def read_places(source: str, columns: Mapping[str, str] = {}) -> PlaceList:
    """A place may have many rows, and a cell many other names."""
    found, unread = dict[str, list[str]](), list[str]()
    for count, row in enumerate(read_rows(source, [NAME], [OTHER_NAMES], columns, aliases=_ALIASES)):
        name, other_names, unread = row[NAME].strip(), _names(row[OTHER_NAMES]), row.heading.unread
        if count >= MOST_CHOICES + MOST_OTHER_NAMES:
            raise Refusal(f"{source} has over {count:,} rows, which is more than a list of places can hold.")
        if other_names and not name:
            raise BadRow(source, row.number, "it has no place. Fill the place in on every row.")
        if max(map(len, [name, *other_names])) > LONGEST_NAME:
            raise BadRow(source, row.number, f"a name is over {LONGEST_NAME} characters. Shorten it.")
        if any(map(str.isalnum, name)):  # not a rule or a fence
            found.setdefault(name, []).extend(other_names)
    if not found:
        raise Refusal(f"{source} has no places. Give it a column named place, with one on each row.")
    return PlaceList(found, unread)


def place_rows(choices: Choices) -> Iterator[tuple[str, str]]:
    return ((name, "; ".join(other_names)) for name, other_names in choices.items())


def from_lines(text: str) -> dict[str, list[str]]:
    choices: dict[str, list[str]] = {}
    for name, *others in (_EQUALS.split(line) for line in text.splitlines() if line.strip()):
        choices.setdefault(name.strip(), []).extend(_names(",".join(others)))
    return choices


def as_lines(choices: Choices) -> str:
    return "\n".join(f"{name} = {', '.join(others)}" if others else name for name, others in choices.items())


def save(session: Session, key: str, given: Choices, by: Actor | None, unread: Sequence[str] = ()) -> str:
    """Return what to tell whoever did it."""
    kept = set_choices(session, key, given, by)
    choices = find_field(session, key).choices
    uses = Counter(folded(name) for other_names in choices.values() for name in other_names)
    notes = {
        "Kept, though your list lacks them, since they are in use": kept,
        "Listed more than once, so a person will have to choose": [name for name in uses if uses[name] > 1],
        "Columns not read": unread,
    }
    told = (
        f" {why}: {', '.join(names[:_NAMED])}{'…' if names[_NAMED:] else '.'}"
        for why, names in notes.items()
        if names
    )
    return f"Saved. Choices: {len(choices):,}. Other names: {uses.total():,}.{''.join(told)}"


def _names(cell: str) -> list[str]:
    return [name.strip() for name in _BETWEEN_NAMES.split(cell) if name.strip()]
