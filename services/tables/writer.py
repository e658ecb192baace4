"""Streams rows to a file, so that reading it back gives the same text, or to a terminal as a table."""

import codecs
import csv
import re
import tempfile
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import IO

from services.core.disk import DiskFull, is_disk_full
from services.language.errors import Refusal
from services.tables.cells import as_text, guarded, json_line

Rows = Iterable[Sequence[object]]

_MEASURED_ROWS = 200
_NARROWEST_COLUMN = 10
_WIDEST_PADDING = 60
_GAP = "  "
# Control characters, line separators, and the overrides that reverse the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def write_jsonl(file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    for row in rows:
        file.write(json_line(dict(zip(header, row, strict=True))))


def write_csv(file: IO[bytes], header: Sequence[str], rows: Rows, *, for_excel: bool = True) -> None:
    """Excel reads a file as UTF-8 only if it starts with a byte-order mark, which a pipe does not want."""
    if for_excel:
        file.write(codecs.BOM_UTF8)
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    writer.writerow(map(guarded, header))
    writer.writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: object) -> object:
    if type(value) is str:
        return guarded(value)
    return value if isinstance(value, int | float | Decimal | date) else guarded(as_text(value))


def write_xlsx(file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    """Times are written in UTC. Rows past Excel's limit go on to another sheet."""
    from services.tables.workbook_writer import write_workbook  # XlsxWriter is slow to import

    write_workbook(file, header, rows)


WRITERS: dict[str, Callable[[IO[bytes], Sequence[str], Rows], None]] = {
    "csv": write_csv,
    "xlsx": write_xlsx,
    "jsonl": write_jsonl,
}


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears only once it is whole, and only its owner can read it."""
    try:
        if path.exists() and not path.is_file():  # such as a named pipe
            with path.open("wb") as stream:
                yield stream
            return
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".oletalk-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                yield file
            draft.replace(path.resolve())
    except OSError as error:
        if is_disk_full(error):
            raise DiskFull(path.resolve().parent) from error
        raise Refusal(f"{path} cannot be written: {error.strerror}. Check the path.") from error


def visible(text: str) -> str:
    """The text with whatever a terminal would obey spelled out, as JSON would spell it."""
    return _UNPRINTABLE.sub(lambda found: "\\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)


def write_table(file: IO[bytes], header: Sequence[str], rows: Rows, screen_width: int | None) -> None:
    """Cells are wrapped to fit a screen. With no screen, each row stays on one line."""
    from rich.cells import cell_len

    texts = ([visible(_readable(value)) for value in row] for row in chain([header], rows))
    names, *head = islice(texts, _MEASURED_ROWS)
    widths = [max(1, *map(cell_len, column)) for column in zip(names, *head, strict=True)]
    widths = _fitted(widths, screen_width) if screen_width else [min(w, _WIDEST_PADDING) for w in widths]
    for row in chain([names, ["─" * width for width in widths]], head, texts):
        wrapped = [
            textwrap.wrap(cell, width) if screen_width and cell_len(cell) > width else [cell]
            for cell, width in zip(row, widths, strict=True)
        ]
        for line in zip_longest(*wrapped, fillvalue=""):
            padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
            file.write(f"{_GAP.join(padded).rstrip()}\n".encode())


def _fitted(widths: list[int], screen_width: int) -> list[int]:
    """Narrows the widest columns first."""
    room = screen_width - len(_GAP) * (len(widths) - 1)
    limit = room
    while limit > _NARROWEST_COLUMN and sum(min(width, limit) for width in widths) > room:
        limit -= 1
    return [min(width, max(limit, _NARROWEST_COLUMN)) for width in widths]


def _readable(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    if isinstance(value, Mapping):
        return " ".join(map(_readable, value.values()))
    if isinstance(value, list | tuple):
        return " | ".join(map(_readable, value))
    return as_text(value)
