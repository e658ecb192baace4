"""CSV and its relatives, whatever separates the cells."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

from services.language.errors import Refusal
from services.tables.cells import unguarded
from services.tables.rows import MAX_COLUMNS, MAX_ROW_CHARACTERS, FieldRequest, Record, Row

MAX_ROW_LINES = 2_000
_LONGEST_HEADER = 200 * MAX_COLUMNS
_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\udfff"  # cannot occur in UTF-8, so the commas in a one-column file stay in its text

csv.field_size_limit(2 * MAX_ROW_CHARACTERS)


@dataclass(frozen=True)
class Layout:
    header: list[str]
    separator: str
    lines_above: int

    @classmethod
    def find(cls, head: Sequence[str], request: FieldRequest) -> Self | None:
        """The first line that names every required column, split in whichever way gives most cells."""
        for index, line in enumerate(head):
            splits = [(_cells(line, separator), separator) for separator in _SEPARATORS]
            if fitting := [split for split in splits if not request.absent_from(split[0])]:
                header, separator = max(fitting, key=lambda split: len(split[0]))
                return cls(header, separator if len(header) > 1 else _NO_SEPARATOR, index)
        return None

    @staticmethod
    def candidates(head: Sequence[str]) -> list[list[str]]:
        """Lines that may have been meant as the header: the first, and the first that has several cells."""
        splits = [max((_cells(line, each) for each in _SEPARATORS), key=len) for line in head]
        filled = [[cell for cell in cells if cell.strip()] for cells in splits]
        first = [cells for cells in filled if cells][:1]
        several = [cells for cells in filled if len(cells) > 1][:1]
        return first + [cells for cells in several if not any(cell.startswith(" ") for cell in cells)]

    @staticmethod
    def is_table(head: Sequence[str]) -> bool:
        """Whether lines that name no wanted column are cut into cells all the same."""
        for separator in _SEPARATORS:
            first, *below = [_cells(line, separator) for line in head if line.strip()] or [[]]
            is_header = len(first) > 1 and not any(name.startswith(" ") for name in first[1:])
            alike = sum(len(cells) == len(first) for cells in below)
            if is_header and separator == "\t" and 2 * alike > len(below):
                return True
            if is_header and alike == len(below) > 1 and all(name[:1].isalpha() for name in first):
                return True
        return False

    def is_unmistakable(self, head: Sequence[str]) -> bool:
        """Whether this is a table, and not plain lines of which one reads "call, text, or write"."""
        try:
            rows = csv.reader(head[self.lines_above + 1 :], delimiter=self.separator)
            below = [len(cells) for cells in rows if cells]
        except csv.Error:  # a quotation mark is never closed
            return False
        if len(self.header) == 1:
            return bool(below) and not "".join(head[: self.lines_above]).strip()
        if self.lines_above == 0 and not self.is_spaced:
            return True
        return 2 * below.count(len(self.header)) > len(below)

    @property
    def is_spaced(self) -> bool:
        """Typed by hand, with a space after each separator."""
        return len(self.header) > 1 and all(name.startswith(" ") for name in self.header[1:])


def delimited_rows(lines: Iterator[str], layout: Layout, request: FieldRequest) -> Iterator[Row]:
    if len(layout.header) > MAX_COLUMNS:
        raise Refusal(f"{request.source} has over {MAX_COLUMNS:,} columns. Keep only those that are needed.")
    feed = _Feed(islice(lines, layout.lines_above + 1, None), request.source, layout.lines_above + 1)
    return request.rows_under(layout.header, _records(feed, layout, request))


def _cells(line: str, separator: str) -> list[str]:
    """Of a line that may be the header. Only enough are taken to tell that there are too many."""
    spaced = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator), [])
    return [cell.replace('"', "") for cell in spaced[: MAX_COLUMNS + 1]]


class _Feed:
    """Lines for the CSV parser. Those that a stray quote swallowed can be read again."""

    def __init__(self, lines: Iterator[str], source: str, row_number: int) -> None:
        self._lines = lines
        self._source = source
        self._returned: deque[str] = deque()
        self._row: list[str] = []
        self._row_length = 0
        self.row_number = row_number

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else next(self._lines)
        self._row.append(line)
        self._row_length += len(line)
        if self._row_length > MAX_ROW_CHARACTERS or len(self._row) > MAX_ROW_LINES:
            raise Refusal(
                f"{self._source}, row {self.row_number}: it runs past {MAX_ROW_CHARACTERS:,} characters or "
                f"{MAX_ROW_LINES:,} lines. Look there for a quotation mark that is never closed."
            )
        return line

    def start_row(self) -> None:
        self._row.clear()
        self._row_length = 0
        self.row_number += 1

    def keep_first_line(self) -> str:
        self._returned.extendleft(reversed(self._row[1:]))
        return self._row[0].rstrip("\r\n")


def _records(feed: _Feed, layout: Layout, request: FieldRequest) -> Iterator[Record]:
    parser = csv.reader(feed, delimiter=layout.separator, skipinitialspace=layout.is_spaced, strict=True)
    width = len(layout.header)
    while True:
        feed.start_row()
        try:
            cells = next(parser)
        except StopIteration:
            return
        except csv.Error:
            line = feed.keep_first_line()
            if layout.separator not in ("\t", _NO_SEPARATOR):
                request.reject(
                    feed.row_number,
                    'a quotation mark is out of place. Put the whole cell in quotes, and write " as "".',
                )
                continue
            cells = line.split(layout.separator)  # such files are often written with no quoting at all
        if len(cells) > width and "".join(cells[width:]).strip():
            request.reject(
                feed.row_number,
                f"it has {len(cells)} cells under {width} column names. "
                f"Put quotes around text that holds {layout.separator!r}.",
            )
        else:
            yield feed.row_number, [unguarded(cell) if cell[:1] == "'" else cell for cell in cells]
