"""What every file format shares: rows, the columns that were asked for, and the limits."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from dataclasses import field as attribute

from services.language.errors import Refusal
from services.tables.log_columns import column_key
from services.tables.product_sheets import product_of

MAX_FIELD_CHARACTERS = 100_000
MAX_ROW_CHARACTERS = 1_000_000
MAX_COLUMNS = 1_000
HEADER_SEARCH_ROWS = 50
_LISTED_COLUMNS = 20
_LISTED_NAME_LENGTH = 40

Record = tuple[int, list[str]]
"""A row's number and its cells."""


@dataclass(frozen=True)
class Heading:
    """How a file, or one of its sheets, is read."""

    product: str = ""
    columns: Sequence[str] = ()
    read: Mapping[str, str] = attribute(default_factory=dict)
    """The column that each field comes from."""
    of_people: bool = False
    writers: Sequence[str] = ()
    """Of a chat, with those who are taken to be `staff`."""
    staff: Sequence[str] = ()
    left_out: Counter[str] = attribute(default_factory=Counter)
    """What was passed over on purpose, so far."""

    @property
    def unread(self) -> list[str]:
        return [name for name in self.columns if name not in self.read.values()]


@dataclass(slots=True)
class Row:
    """`row["text"]` is a field, untrimmed. An optional field that the file lacks is empty."""

    number: int
    fields: dict[str, str]
    heading: Heading = Heading()

    def __getitem__(self, field: str) -> str:
        return self.fields[field]


class BadRow(Refusal):
    """One row cannot be read, though the rest of the file may be sound."""

    def __init__(self, source: str, number: int, problem: str) -> None:
        super().__init__(f"{source}, row {number}: {problem}")
        self.number = number
        self.problem = problem


class MissingColumn(Refusal):
    def __init__(self, reason: str, columns: Sequence[str]) -> None:
        super().__init__(reason)
        self.columns = columns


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
    chosen: Collection[str] = ()
    """The fields whose column a person has named."""
    staff: Collection[str] = ()
    """Those who write for the line, in a chat."""

    def reject(self, number: int, problem: str) -> None:
        bad_row = BadRow(self.source, number, problem)
        if self.on_bad_row is None:
            raise bad_row
        self.on_bad_row(bad_row)

    def fits(self, number: int, fields: Mapping[str, str]) -> bool:
        for name, value in fields.items():
            if len(value) > MAX_FIELD_CHARACTERS:
                self.reject(number, f"its {name} is over {MAX_FIELD_CHARACTERS:,} characters. Shorten it.")
                return False
        return True

    def translated(self, number: int, fields: Mapping[str, str], heading: Heading) -> Iterator[Row]:
        """The row, if it fits, for a message from a file that has no columns."""
        wanted = {name: fields.get(name, "") for name in self.names}
        if absent := [name for name in self.required if name not in fields]:
            raise Refusal(f"{self.source} is {heading.product}, which has no {absent[0]!r}. Use a table.")
        if (wanted.get("text") or "kind" in wanted) and self.fits(number, wanted):
            yield Row(number, wanted, heading)

    def absent_from(self, header: Collection[str]) -> list[str]:
        keys, product = set(map(column_key, header)), product_of(header)
        absent = [name for name in self.required if keys.isdisjoint(self._keys_for(name))]
        if product and product.of_people and "opted_out" in self.names:
            return [name for name in absent if name in self.chosen]
        return [name for name in absent if name in self.chosen or not (product and name in product.columns)]

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Where each field that the header has stands."""
        keys = [column_key(name) for name in header]
        own = product.columns if (product := product_of(header)) else {}
        positions = {}
        for wanted in self.names:
            names = [column_key(own[wanted])] if wanted in own and wanted not in self.chosen else []
            if key := next((key for key in (*names, *self._keys_for(wanted)) if key in keys), None):
                positions[wanted] = position = keys.index(key)
                if keys.count(key) > 1:
                    name = header[position].strip()
                    raise Refusal(
                        f"{self.source} has more than one column named {name!r}. Rename all but one."
                    )
        return positions

    def _keys_for(self, field: str) -> Iterator[str]:
        return map(column_key, [self.names[field], *self.aliases.get(field, ())])

    def missing_column(self, candidates: Iterable[Sequence[str]]) -> MissingColumn:
        """What to tell a person, judging by whichever of these rows looks most like the header."""
        named = ([name.strip() for name in row if name.strip()] for row in candidates)
        header = max(named, key=lambda row: (-len(self.absent_from(row)), len(row)), default=[])
        absent = self.absent_from(header)
        wanted = " or ".join(repr(self.names[name]) for name in absent)
        found = ", ".join(repr(name[:_LISTED_NAME_LENGTH]) for name in header[:_LISTED_COLUMNS])
        return MissingColumn(
            f"{self.source}: no column is named {wanted}. Columns found: {found or 'none'}. "
            f"Name the columns in the first row. Or choose one with --column {absent[0]}=NAME.",
            header,
        )

    def rows_under(self, header: list[str], records: Iterable[Record]) -> Iterator[Row]:
        """The rows of a sheet or a delimited file. Empty rows and repeats of the header are passed over."""
        positions, product, keys = self.positions(header), product_of(header), list(map(column_key, header))
        heading = Heading(
            product=product.name if product else "",
            columns=[name.strip() for name in header if name.strip()],
            read={name: header[n].strip() for name, n in positions.items()},
            of_people=bool(product and product.of_people),
        )
        # A product's own column is translated even when a person has named it.
        own = {name: column_key(column) for name, column in product.columns.items()} if product else {}
        overruled = {name for name in self.chosen if column_key(self.names[name]) != own.get(name)}
        translatable = self.names.keys() - overruled
        empty = dict.fromkeys(self.names, "")
        width = len(header)
        for number, cells in records:
            if not cells or (width > 1 and (cells == header or not any(map(str.strip, cells)))):
                continue
            cells += [""] * (width - len(cells))
            fields = empty | {name: cells[n] for name, n in positions.items()}
            if product:
                if (translation := product.translate(list(zip(keys, cells, strict=False)))) is None:
                    continue
                fields |= {name: value for name, value in translation.items() if name in translatable}
            if max(map(len, cells)) <= MAX_FIELD_CHARACTERS or self.fits(number, fields):
                yield Row(number, fields, heading)
