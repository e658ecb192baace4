"""Reading Excel workbooks (.xlsx), and refusing those that unpack to too much.

python-calamine reads the cells. It holds a whole sheet as a rectangle, which takes 1.8 GB for a million rows
of an export, and one far-off cell aborts the process. So it is handed a slice of a sheet at a time.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import chain, islice
from typing import IO

from defusedxml.ElementTree import fromstring
from python_calamine import CalamineWorkbook, CellError

from services.language.errors import Refusal
from services.tables.archives import MAX_HELD_BYTES, MAX_INFLATION
from services.tables.rows import HEADER_SEARCH_ROWS, MAX_COLUMNS, FieldRequest, Record, Row

MAX_SHEETS = 100
MAX_PARTS = 10_000
MAX_HELD_TAGS = 150_000
_SLICE_BYTES = 1_000_000
_SLICE_CELLS = 2_000_000
_MAX_HALVINGS = 2_000

_ROW_START = re.compile(rb"<(?=(?:\w+:)?row[\s/>])")
_STRING_START = re.compile(rb"<(?=(?:\w+:)?si[\s/>])")
_NUMBERED_ROW = re.compile(rb'[\w:]+\s+(?:[\w:]+="[^"]*"\s+)*r="')
_REFERENCE = re.compile(rb"""r(?<!\wr)\s*=\s*["']([$A-Za-z]*)(\d+)""")
_ONE_SHEET = """<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">
<workbookPr date1904="{:d}"/><sheets><sheet name="slice" sheetId="1" r:id="slice"/></sheets></workbook>"""
_LINK = """<Relationships><Relationship Id="slice" Target="{}"
Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{}"/></Relationships>"""


class _TooLarge(Exception):
    pass


def workbook_rows(file: IO[bytes], request: FieldRequest) -> Iterator[Row]:
    """The rows of each visible sheet that has the required columns, numbered on from sheet to sheet."""
    with _refusing(request.source):
        workbook = _Workbook(file)
    last_number = 0
    unfit: list[list[str]] = []
    for sheet in workbook.visible_sheets:
        records = _records(workbook, sheet, request.source)
        first = list(islice(records, HEADER_SEARCH_ROWS))
        head = [record for record in first if record[0] <= HEADER_SEARCH_ROWS]
        if found := next((record for record in head if not request.absent_from(record[1])), None):
            at, header = found
            while not header[-1]:
                header.pop()
            above, last_number = last_number, last_number + at
            below = ((above + n, cells[: len(header)]) for n, cells in chain(first, records) if n > at)
            for row in request.rows_under(header, (record for record in below if any(record[1]))):
                last_number = row.number
                yield row
        else:
            unfit += [cells for _, cells in head]
    if not last_number:
        raise request.missing_column(unfit)


def _records(workbook: "_Workbook", sheet: str, source: str) -> Iterator[Record]:
    number = 0
    with _refusing(source):
        for content in workbook.slices(sheet):
            block = CalamineWorkbook.from_filelike(content).get_sheet_by_index(0, load_merged_cells=False)
            top, left = block.start or (0, 0)
            number = max(number, top)  # where rows state no numbers, each slice starts again at the top
            for values in block.to_python(preserve_errors=True):
                number += 1
                if values.count("") < len(values):
                    cells = [value if type(value) is str else _cell_text(value) for value in values]
                    yield number, ([""] * left + cells)[:MAX_COLUMNS]


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.value if isinstance(value, CellError) else str(value)


@contextmanager
def _refusing(source: str) -> Iterator[None]:
    try:
        yield
    except (_TooLarge, MemoryError):
        raise Refusal(
            f"{source} unpacks to too much, or has too many sheets. Save the sheet as CSV UTF-8."
        ) from None
    except (GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a damaged file has no one error, and Rust's panic is no Exception
        raise Refusal(
            f"{source} is damaged, or is not an .xlsx workbook. Save it again as .xlsx or CSV UTF-8."
        ) from error


class _Workbook:
    """Parts are judged as they are opened, since their names prove nothing and most go unread."""

    def __init__(self, file: IO[bytes]) -> None:
        self._archive = zipfile.ZipFile(file)
        self._excess_bytes = self._halvings = 0
        if len(self._archive.filelist) > MAX_PARTS:
            raise _TooLarge
        [main] = self._links("", "officeDocument").values()
        contents = fromstring(self._whole(main))
        sheets, parts = contents.findall("{*}sheets/{*}sheet"), self._links(main, "worksheet")
        if len(sheets) > MAX_SHEETS:
            raise _TooLarge
        self.visible_sheets = [
            parts[link]
            for sheet in sheets
            for name, link in sheet.items()
            if name.endswith("}id") and link in parts and sheet.get("state", "visible") == "visible"
        ]
        from_1904 = any(each.get("date1904") in ("1", "true") for each in contents.findall("{*}workbookPr"))
        self._frame, self._slice_bytes = io.BytesIO(), _SLICE_BYTES
        with zipfile.ZipFile(self._frame, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as frame:
            frame.writestr("_rels/.rels", _LINK.format("xl/workbook.xml", "officeDocument"))
            frame.writestr("xl/_rels/workbook.xml.rels", _LINK.format("worksheets/slice.xml", "worksheet"))
            frame.writestr("xl/workbook.xml", _ONE_SHEET.format(from_1904))
            for part in islice(self._links(main, "styles").values(), 1):
                frame.writestr("xl/styles.xml", self._whole(part))
            for part in islice(self._links(main, "sharedStrings").values(), 1):
                with frame.open("xl/sharedStrings.xml", "w") as strings:
                    for batch in self._batches(part, _STRING_START):
                        # calamine reserves whatever room this attribute claims. In text, it reads the same.
                        strings.write(b"<".join(batch).replace(b"uniqueCount", b"&#117;niqueCount"))
                # The strings are read again for each slice, so many strings call for few slices.
                self._slice_bytes = max(_SLICE_BYTES, self._archive.getinfo(part).file_size // 8)

    def slices(self, sheet: str) -> Iterator[IO[bytes]]:
        """Small workbooks, each with the next rows of the sheet."""
        for batch in self._batches(sheet, _ROW_START):
            for rows in self._halved(batch[1:]):  # the first comes before any row
                with zipfile.ZipFile(content := io.BytesIO(self._frame.getvalue()), "a") as archive:
                    xml = b"<".join([b"<worksheet><sheetData>", *rows, b"/sheetData></worksheet>"])
                    archive.writestr("xl/worksheets/slice.xml", xml)
                content.seek(0)
                yield content

    def _halved(self, rows: list[bytes]) -> Iterator[list[bytes]]:
        if not rows:
            return
        if _most_cells(rows) <= max(_SLICE_CELLS, self._slice_bytes):
            yield rows
            return
        self._halvings += 1
        if len(rows) == 1 or self._halvings > _MAX_HALVINGS:
            raise _TooLarge
        yield from self._halved(rows[: len(rows) // 2])
        yield from self._halved(rows[len(rows) // 2 :])

    def _batches(self, part: str, start: re.Pattern[bytes]) -> Iterator[list[bytes]]:
        """A part cut at the `<` that starts each row or string. Joining a batch with `<` mends it."""
        with self._open(part) as content:
            rest = b""
            while more := content.read(self._slice_bytes):
                *batch, last = map(_held, start.split(rest + more))
                rest = b"<" + last if batch else last
                yield batch
            yield start.split(rest)

    def _links(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind that a part points to, by id."""
        folder, name = posixpath.split(part)
        targets = {
            link.get("Id"): posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
            for link in fromstring(self._whole(posixpath.join(folder, "_rels", f"{name}.rels")))
            if link.get("Type", "").endswith(f"/{kind}")
        }
        return {key: target for key, target in targets.items() if target in self._archive.NameToInfo}

    def _whole(self, part: str) -> bytes:
        with self._open(part) as content:
            return _held(content.read(MAX_HELD_BYTES + 1))

    def _open(self, name: str) -> IO[bytes]:
        part = self._archive.getinfo(name)
        self._excess_bytes += max(0, part.file_size - MAX_INFLATION * part.compress_size)
        if self._excess_bytes > MAX_HELD_BYTES:
            raise _TooLarge
        return self._archive.open(part)


def _held(xml: bytes) -> bytes:
    if len(xml) > MAX_HELD_TAGS and (len(xml) > MAX_HELD_BYTES or xml.count(b"<") > MAX_HELD_TAGS):
        raise _TooLarge
    return xml


def _most_cells(rows: list[bytes]) -> int:
    """An upper bound on the rectangle around the rows. A row or cell with no reference follows the last."""
    xml = b"".join(rows)
    letters, digits = map(set, zip(*_REFERENCE.findall(xml) or [(b"", b"0")], strict=True))
    numbers = list(map(int, digits))
    top = min(numbers) if _NUMBERED_ROW.match(xml) else 0
    right = max(reduce(lambda column, letter: 26 * column + letter % 32, name[:9], 0) for name in letters)
    return (max(numbers) - top + xml.count(b"row")) * (right + max(row.count(b"<") for row in rows))
