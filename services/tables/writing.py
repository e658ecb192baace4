"""Streams rows to a binary file, so that reading it back gives the same text."""

import codecs
import csv
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import IO

import orjson

from services.disk import DiskFull, is_disk_full
from services.language.errors import Refusal
from services.tables.formulas import guarded

Rows = Iterable[Sequence[object]]
_JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE


def json_line(value: object) -> bytes:
    return orjson.dumps(value, default=_jsonable, option=_JSON_OPTIONS)


def _jsonable(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else str(value)


def as_text(value: object) -> str:
    """A value as one cell. Lists and objects become JSON."""
    if value is None:
        return ""
    if isinstance(value, list | tuple | dict):
        return json_line(value).decode().rstrip("\n")
    return str(value)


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
    from services.tables.sheets import write_workbook  # openpyxl is slow to import

    write_workbook(file, header, rows)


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


WRITERS: dict[str, Callable[[IO[bytes], Sequence[str], Rows], None]] = {
    "csv": write_csv,
    "xlsx": write_xlsx,
    "jsonl": write_jsonl,
}
