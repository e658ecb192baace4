"""Opens a file, tells which format it is in, and streams its rows."""

import io
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

import chardet

from services.language.errors import Refusal
from services.tables.archives import ZIP_SIGNATURE, packed_text, seekable
from services.tables.delimited import Layout, delimited_rows
from services.tables.json_lines import json_rows
from services.tables.log_columns import column_key
from services.tables.products import sms_backup, telegram, whatsapp
from services.tables.rows import HEADER_SEARCH_ROWS, MAX_ROW_CHARACTERS, BadRow, FieldRequest, Row

WINDOWS_1252 = "cp1252"
_HEAD_BYTES = 4 * 2**20  # which settle the encoding
_LONGEST_LETTER = 4  # bytes, of which the head may hold only some
_PIECE_CHARACTERS = 2**16
# What Excel and Notepad save. With more to choose from, a short file in Windows-1252 is often misread.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_OLD_OR_LOCKED_WORKBOOK_SIGNATURE = b"\xd0\xcf\x11\xe0"
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DELIMITED_SUFFIXES = (".csv", ".tsv")
_JSON_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_JSON_DOCUMENT = re.compile(r"\s*\{[ \t]*[\r\n]")
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html)", re.IGNORECASE)


def read_rows(
    source: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    columns: Mapping[str, str] = {},
    *,
    on_bad_row: Callable[[BadRow], None] | None = None,
    keep_blank_lines: bool = False,
    name: str | None = None,
    aliases: Mapping[str, Sequence[str]] = {},
    staff: Collection[str] = (),
    on_encoding: Callable[[str], None] = lambda encoding: None,
) -> Iterator[Row]:
    """The rows of a file, or of standard input for "-".

    `columns` maps a field to the file's own name for it. A row that cannot be read raises `BadRow`, or is
    handed to `on_bad_row` and skipped. `keep_blank_lines` makes a row of each blank line of plain text.
    `name` is what its owner calls a file that was uploaded. `aliases` are other usual names for a field.
    `staff` are those who write for the line, in a chat. A field whose column is named "" is not read.
    """
    names = {field: columns.get(field) or field for field in (*required, *optional)}
    if unknown := columns.keys() - names.keys():
        raise Refusal(f"There is no field named {min(unknown)!r}. Choose from: {', '.join(names)}.")
    columns = {field: column for field, column in columns.items() if column or field not in required}
    chosen = set(map(column_key, columns.values()))
    for field in optional:
        if columns.get(field) == "" or (field not in columns and column_key(field) in chosen):
            names[field] = f"{field} (its column was chosen for another field)"
    needed = list(dict.fromkeys([*required, *filter(columns.get, columns)]))
    usable = {
        field: [alias for alias in usual if column_key(alias) not in chosen]
        for field, usual in aliases.items()
        if field not in columns
    }
    name = name or ("Standard input" if source == "-" else source)
    request = FieldRequest(name, needed, names, usable, on_bad_row, columns, staff)
    read_text = partial(_text_rows, len(required) == 1 and not columns, keep_blank_lines, on_encoding)
    try:
        with _buffered(sys.stdin.buffer if source == "-" else Path(source).open("rb")) as file:
            head = file.peek()
            if head.startswith(_OLD_OR_LOCKED_WORKBOOK_SIGNATURE):
                raise Refusal(f"{name} is an old .xls workbook, or has a password. Save it as plain .xlsx.")
            if not head.startswith(ZIP_SIGNATURE):
                yield from read_text(file, request)
                return
            with seekable(file) as archive, packed_text(archive, name) as text:
                if text:
                    inner = str(Path(name).with_suffix(Path(text.name).suffix))
                    yield from read_text(_buffered(text), replace(request, source=inner))
                else:
                    from services.tables.workbook_reader import workbook_rows

                    yield from workbook_rows(archive, request)
    except OSError as error:
        raise Refusal(f"{name} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise Refusal(
            f'{name} is not text, or is in mixed encodings. Save it as "CSV UTF-8" or as .xlsx.'
        ) from error


def _buffered(file: IO[bytes]) -> io.BufferedReader:
    """Its `peek` gives the whole head, even from a pipe, and a byte more to show that the file goes on."""
    return io.BufferedReader(file, _HEAD_BYTES + 1)  # type: ignore[arg-type]


def _encoding_of(head: bytes) -> str:
    """UTF-8, unless chardet names another. A head with no accents says nothing about those further down."""
    last = "utf-8" if head[: _HEAD_BYTES - _LONGEST_LETTER].isascii() else WINDOWS_1252
    found = chardet.detect(
        head,
        max_bytes=_HEAD_BYTES,
        include_encodings={*_UNICODE, last},
        no_match_encoding=last,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def _text_rows(
    may_be_plain: bool,
    keep_blank_lines: bool,
    on_encoding: Callable[[str], None],
    file: io.BufferedReader,
    request: FieldRequest,
) -> Iterator[Row]:
    head = file.peek()
    on_encoding(encoding := _encoding_of(head))
    text = io.TextIOWrapper(file, encoding, newline="")
    opening = head[:_PIECE_CHARACTERS].decode(encoding, "ignore")
    pieces, lines = iter(partial(text.read, _PIECE_CHARACTERS), ""), _lines(text, request.source)
    if sms_backup.is_backup(opening):
        return sms_backup.backup_rows(pieces, request)
    if telegram.is_export(opening):
        return telegram.export_rows(pieces, request)
    if whatsapp.is_chat(opening):
        return whatsapp.chat_rows(lines, request)
    if _MARKUP.match(opening) or _JSON_DOCUMENT.match(opening):
        raise Refusal(
            f"{request.source} is a web page, or XML or JSON of a kind that cannot be read. "
            "Save its messages as CSV. From Telegram Desktop, export them as JSON."
        )
    return _line_rows(lines, request, may_be_plain, keep_blank_lines)


def _lines(text: IO[str], source: str) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, MAX_ROW_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise Refusal(
                f"{source}, line {number}: it is over {MAX_ROW_CHARACTERS:,} characters. "
                "Put each message on a line of its own."
            )
        yield line


def _line_rows(
    lines: Iterator[str], request: FieldRequest, may_be_plain: bool, keep_blank_lines: bool
) -> Iterator[Row]:
    suffix = Path(request.source).suffix.lower()
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    whole = chain(head, lines)
    opening = "".join(head)
    if suffix in _JSON_SUFFIXES or _JSON_OPENING.match(opening):
        if opening.lstrip().startswith("["):
            raise Refusal(
                f"{request.source} is one JSON list. Put each object on a line of its own: jq -c '.[]' does."
            )
        return json_rows(whole, request)
    layout = Layout.find(head, request)
    is_table = layout.is_unmistakable(head) if layout else Layout.is_table(head)
    if may_be_plain and suffix not in _DELIMITED_SUFFIXES and not is_table:
        return _plain_rows(whole, request, keep_blank_lines)
    if layout:
        return delimited_rows(whole, layout, request)
    if not opening.strip():
        return iter(())
    raise request.missing_column(Layout.candidates(head))


def _plain_rows(lines: Iterable[str], request: FieldRequest, keep_blank_lines: bool) -> Iterator[Row]:
    empty = dict.fromkeys(request.names, "")
    for number, line in enumerate(lines, 1):
        fields = empty | {request.required[0]: line.rstrip("\r\n")}
        if (keep_blank_lines or not line.isspace()) and request.fits(number, fields):
            yield Row(number, fields)
