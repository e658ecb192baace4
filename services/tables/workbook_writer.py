"""Writing Excel workbooks (.xlsx) as a stream.

XlsxWriter makes all but the rows. Over those it takes 4.5 times as long, even with `constant_memory`, and
gives a download nothing until the last.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from typing import IO

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from services.language.errors import Refusal
from services.tables.cells import as_text
from services.tables.dates import EXCEL_EPOCH

SHEET_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767
_LARGEST_EXACT_NUMBER = 10**15
_SHEET_BYTES = 2_000_000_000  # a larger part needs ZIP64, which not every spreadsheet opens
_HEAD_ROWS = 200
_NARROWEST, _WIDEST = 8, 60
_DATE_STYLE = 1  # the first that the frame's own cell adds

# A workbook spells the characters that XML cannot hold as _x000D_, and so must escape that spelling too.
_NEEDS_ESCAPE = re.compile(r"[&<>=\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
# With no bare "=", no text looks to the reader's size guard like a cell's reference.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "=": "&#61;"}
_FROZEN_HEADER = '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'

Cells = Sequence[object]


def write_workbook(file: IO[bytes], header: Sequence[str], rows: Iterable[Cells]) -> None:
    remaining, sheets = iter(rows), 0
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        while (first := list(islice(remaining, _HEAD_ROWS))) or not sheets:
            sheets += 1
            with archive.open(f"xl/worksheets/sheet{sheets}.xml", "w") as sheet:
                sheet.writelines(map(str.encode, _sheet([header, *first], remaining)))
        with _frame(sheets) as frame:
            for name in frame.namelist():
                if name not in archive.NameToInfo:
                    archive.writestr(name, frame.read(name))


def _frame(sheets: int) -> zipfile.ZipFile:
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd h:mm:ss"}
    with Workbook(file := io.BytesIO(), options) as workbook:
        for _ in range(sheets):
            workbook.add_worksheet().write_datetime(0, 0, EXCEL_EPOCH)
    return zipfile.ZipFile(file)


def _sheet(head: list[Cells], remaining: Iterator[Cells]) -> Iterator[str]:
    """The head sets the widths: Excel shows a date as #### in a column that is too narrow."""
    longest = [max(len(as_text(value)) for value in column) for column in zip(*head, strict=True)]
    letters = [xl_col_to_name(n) for n in range(len(longest))]
    yield '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
    yield f'<sheetViews><sheetView workbookViewId="0">{_FROZEN_HEADER}</sheetView></sheetViews><cols>'
    for n, length in enumerate(longest, 1):
        width = min(max(length + 2, _NARROWEST), _WIDEST)
        yield f'<col min="{n}" max="{n}" width="{width}" customWidth="1"/>'
    yield "</cols><sheetData>"
    size = 0
    for number, row in enumerate(islice(chain(head, remaining), SHEET_ROWS), 1):
        cells = [
            f'<c r="{letter}{number}"{_content(value)}</c>'
            for letter, value in zip(letters, row, strict=True)
            if value is not None
        ]
        yield (xml := f'<row r="{number}">{"".join(cells)}</row>')
        if (size := size + len(xml.encode())) > _SHEET_BYTES and number >= len(head):
            break
    yield "</sheetData></worksheet>"


def _content(value: object) -> str:
    """Text is always marked as text, so none can be taken for a formula."""
    if type(value) is not str:
        if isinstance(value, bool):
            return f' t="b"><v>{value:d}</v>'
        if isinstance(value, int | float) and abs(value) < _LARGEST_EXACT_NUMBER:
            return f"><v>{value}</v>"
        if isinstance(value, datetime):
            since = (value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value) - EXCEL_EPOCH
            return f' s="{_DATE_STYLE}"><v>{since / timedelta(days=1)}</v>'
        value = as_text(value)
    if len(value) > MAX_CELL_CHARACTERS:
        raise Refusal(f"Excel holds at most {MAX_CELL_CHARACTERS:,} characters in a cell. Export as CSV.")
    return f' t="inlineStr"><is><t xml:space="preserve">{_NEEDS_ESCAPE.sub(_escaped, value)}</t></is>'


def _escaped(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0]) or f"_x{ord(found[0]):04X}_"
