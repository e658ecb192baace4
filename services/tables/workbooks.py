"""Reading Excel workbooks (.xlsx) a row at a time, and refusing those that unpack to too much."""

import io
import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from typing import IO, Any

import openpyxl
from openpyxl.reader.excel import ExcelReader

from services.language.errors import Refusal
from services.tables.rows import HEADER_SEARCH_ROWS, MAX_COLUMNS, SHEET_ROWS, Record, Request, Row
from services.tables.writer import as_text

MAX_SHEETS = 100
MAX_PARTS = 10_000
MAX_INFLATION = 60
"""Real workbooks inflate 5 to 30 times."""
MAX_HELD_BYTES = 10_000_000
MAX_HELD_TAGS = 150_000
_OPENINGS_OF_A_SHEET = 4

_ROW_OR_STRING = re.compile(rb"[</:](?:row|si)[ >]")
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which go unread


class _TooLarge(Exception):
    pass


class _Archive(zipfile.ZipFile):
    """Parts are judged as openpyxl opens them, since their names prove nothing and most go unread."""

    _openings = _excess_bytes = 0

    def open(self, name: Any, *arguments: Any, **options: Any) -> Any:
        part = self.getinfo(name)
        self._openings += 1
        self._excess_bytes += max(0, part.file_size - MAX_INFLATION * part.compress_size)
        if self._excess_bytes > MAX_HELD_BYTES or self._openings > _OPENINGS_OF_A_SHEET * (MAX_SHEETS + 5):
            raise _TooLarge
        return _Part(super().open(name))


class _Part(io.BufferedReader):
    """openpyxl holds a tree of each row and each string, and of the whole of any other part."""

    _bytes = _tags = 0

    def __init__(self, content: Any) -> None:
        super().__init__(content)

    def read(self, size: int | None = -1, /) -> bytes:
        whole = size is None or size < 0
        content = super().read(MAX_HELD_BYTES + 1 if whole else size)
        if not whole and _ROW_OR_STRING.search(content):
            self._bytes = self._tags = 0
        self._bytes += len(content)
        self._tags += content.count(b"<")
        if self._bytes > MAX_HELD_BYTES or self._tags > MAX_HELD_TAGS:
            raise _TooLarge
        return content


def workbook_rows(file: IO[bytes], request: Request) -> Iterator[Row]:
    """The rows of each visible sheet that has the required columns, numbered on from sheet to sheet."""
    with tempfile.TemporaryFile() as copy:
        if not file.seekable():
            shutil.copyfileobj(file, copy)
            file = copy
        with closing(_open(file, request.source)) as workbook:
            yield from _rows(workbook, request)


def _rows(workbook: openpyxl.Workbook, request: Request) -> Iterator[Row]:
    last_number = 0
    unfit: list[list[str]] = []
    for sheet in workbook.worksheets:
        if sheet.sheet_state != "visible":
            continue
        head = list(_records(sheet, request.source, range(1, HEADER_SEARCH_ROWS + 1), MAX_COLUMNS))
        if found := next((record for record in head if not request.absent_from(record[1])), None):
            at, header = found
            while not header[-1]:
                header.pop()
            above, last_number = last_number, last_number + at
            records = _records(sheet, request.source, range(at + 1, SHEET_ROWS + 1), len(header))
            for row in request.rows_under(header, ((above + number, cells) for number, cells in records)):
                last_number = row.number
                yield row
        else:
            unfit += [cells for _, cells in head]
    if not last_number:
        raise Refusal(f"{request.source}: {request.missing_columns(unfit)}")


def _open(file: IO[bytes], source: str) -> openpyxl.Workbook:
    with _refusing(source):
        reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        if len(reader.valid_files) > MAX_PARTS:
            raise _TooLarge
        reader.archive = _Archive(file)
        reader.read()
        if len(reader.wb.worksheets) > MAX_SHEETS:
            raise _TooLarge
        return reader.wb


@contextmanager
def _refusing(source: str) -> Iterator[None]:
    try:
        yield
    except (_TooLarge, MemoryError):
        raise Refusal(
            f"{source} unpacks to too much, or has too many sheets. Save the sheet as CSV UTF-8."
        ) from None
    except Exception as error:  # openpyxl has no one error for a damaged file
        raise Refusal(
            f"{source} is damaged, or is not an .xlsx workbook. Save it again as .xlsx or CSV UTF-8."
        ) from error


def _records(sheet: Any, source: str, numbers: range, width: int) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    with _refusing(source):
        rows = sheet.iter_rows(numbers.start, numbers.stop - 1, max_col=width, values_only=True)
        for number, values in zip(numbers, rows, strict=False):
            if values.count(None) < len(values) and any(cells := list(map(_cell_text, values))):
                yield number, cells


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value) if "_x" in value else value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return as_text(value)
