"""What every file format shares: rows, the columns that were asked for, and the limits."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from services.language.errors import Refusal
from services.language.text.characters import folded

MAX_FIELD_CHARACTERS = 100_000
MAX_ROW_CHARACTERS = 1_000_000
MAX_COLUMNS = 1_000
HEADER_SEARCH_ROWS = 50
_MAX_NAME_LENGTH = 500
_LISTED_COLUMNS = 20
_LISTED_NAME_LENGTH = 40
_NAME_SPACING = re.compile(r"[\s_\-\ufeff\u200b]+")

Record = tuple[int, list[str]]
"""A row's number and its cells."""


@dataclass(slots=True)
class Row:
    """`row["text"]` is a field, untrimmed. An optional field that the file lacks is empty."""

    number: int
    fields: dict[str, str]
    unread: Sequence[str] = ()
    """The names of the file's other columns."""

    def __getitem__(self, field: str) -> str:
        return self.fields[field]


class BadRow(Refusal):
    """One row cannot be read, though the rest of the file may be sound."""

    def __init__(self, source: str, number: int, problem: str) -> None:
        super().__init__(f"{source}, row {number}: {problem}")
        self.number = number
        self.problem = problem


def column_key(name: str) -> str:
    """The form in which column names are compared."""
    return _short_key(name) if len(name) <= _MAX_NAME_LENGTH else name


@lru_cache(maxsize=1024)
def _short_key(name: str) -> str:
    return _NAME_SPACING.sub("", folded(name))


@dataclass(frozen=True)
class FieldRequest:
    """The fields that a caller wants from one file."""

    source: str
    required: Sequence[str]
    names: Mapping[str, str]
    """The name of each field's column, for required and optional fields alike."""
    aliases: Mapping[str, Sequence[str]]
    """Other names that will do for a field, if no column has its own."""
    on_bad_row: Callable[[BadRow], None] | None

    def reject(self, number: int, problem: str) -> None:
        bad_row = BadRow(self.source, number, problem)
        if self.on_bad_row is None:
            raise bad_row
        self.on_bad_row(bad_row)

    def fits(self, number: int, fields: Mapping[str, str]) -> bool:
        for field, value in fields.items():
            if len(value) > MAX_FIELD_CHARACTERS:
                self.reject(number, f"its {field} is over {MAX_FIELD_CHARACTERS:,} characters. Shorten it.")
                return False
        return True

    def absent_from(self, header: Iterable[str]) -> list[str]:
        keys = set(map(column_key, header))
        return [field for field in self.required if keys.isdisjoint(self._keys_for(field))]

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Where each field that the header has stands."""
        keys = [column_key(name) for name in header]
        positions = {}
        for field in self.names:
            if key := next((key for key in self._keys_for(field) if key in keys), None):
                positions[field] = position = keys.index(key)
                if keys.count(key) > 1:
                    name = header[position].strip()
                    raise Refusal(
                        f"{self.source} has more than one column named {name!r}. Rename all but one."
                    )
        return positions

    def _keys_for(self, field: str) -> Iterator[str]:
        return map(column_key, [self.names[field], *self.aliases.get(field, ())])

    def missing_columns(self, candidates: Iterable[Sequence[str]]) -> str:
        """What to tell a person, judging by whichever of these rows looks most like the header."""
        named = ([name for name in row if name.strip()] for row in candidates)
        header = max(named, key=lambda row: (-len(self.absent_from(row)), len(row)), default=[])
        absent = self.absent_from(header)
        wanted = " or ".join(repr(self.names[field]) for field in absent)
        found = ", ".join(repr(name[:_LISTED_NAME_LENGTH]) for name in header[:_LISTED_COLUMNS])
        return (
            f"no column is named {wanted}. Columns found: {found or 'none'}. "
            f"Name the columns in the first row. Or choose one with --column {absent[0]}=NAME."
        )

    def rows_under(self, header: list[str], records: Iterable[Record]) -> Iterator[Row]:
        """The rows of a sheet or a delimited file. Empty rows and repeats of the header are passed over."""
        positions = self.positions(header)
        unread = [name.strip() for n, name in enumerate(header) if name and n not in positions.values()]
        empty = dict.fromkeys(self.names, "")
        width = len(header)
        for number, cells in records:
            if not cells or (width > 1 and (cells == header or not any(map(str.strip, cells)))):
                continue
            cells += [""] * (width - len(cells))
            fields = empty | {field: cells[n] for field, n in positions.items()}
            if self.fits(number, fields):
                yield Row(number, fields, unread)
