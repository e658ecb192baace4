"""Opens a file, tells which format it is in, and streams its rows."""

import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from services.language.errors import Refusal
from services.tables.delimited import Layout, delimited_rows
from services.tables.json_lines import json_rows
from services.tables.rows import HEADER_SEARCH_ROWS, MAX_ROW_CHARACTERS, BadRow, FieldRequest, Row, column_key

_ZIP_SIGNATURE = b"PK\x03\x04"
_OLD_OR_LOCKED_WORKBOOK_SIGNATURE = b"\xd0\xcf\x11\xe0"
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DELIMITED_SUFFIXES = (".csv", ".tsv")
_JSON_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')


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
) -> Iterator[Row]:
    """The rows of a file, or of standard input for "-".

    `columns` maps a field to the file's own name for it. A row that cannot be read raises `BadRow`, or is
    handed to `on_bad_row` and skipped. `keep_blank_lines` makes a row of each blank line of plain text.
    `name` is what its owner calls a file that was uploaded. `aliases` are other usual names for a field.
    """
    names = {field: columns.get(field, field) for field in (*required, *optional)}
    if unknown := columns.keys() - names.keys():
        raise Refusal(f"There is no field named {min(unknown)!r}. Choose from: {', '.join(names)}.")
    chosen = set(map(column_key, columns.values()))
    for field in optional:
        if field not in columns and column_key(field) in chosen:
            names[field] = f"{field} (its column was chosen for another field)"
    needed = list(dict.fromkeys([*required, *columns]))
    usable = {
        field: [alias for alias in usual if column_key(alias) not in chosen]
        for field, usual in aliases.items()
        if field not in columns
    }
    request = FieldRequest(
        name or ("Standard input" if source == "-" else source), needed, names, usable, on_bad_row
    )
    may_be_plain = len(required) == 1 and not columns
    try:
        with io.BufferedReader(_open(source)) as file:
            signature = file.peek(len(_ZIP_SIGNATURE))
            if signature.startswith(_OLD_OR_LOCKED_WORKBOOK_SIGNATURE):
                raise Refusal(
                    f"{request.source} is an old .xls workbook, or has a password. Save it as plain .xlsx."
                )
            if signature.startswith(_ZIP_SIGNATURE):
                from services.tables.workbook_reader import workbook_rows

                yield from workbook_rows(file, request)
            else:
                yield from _text_rows(_lines(file, request.source), request, may_be_plain, keep_blank_lines)
    except OSError as error:
        raise Refusal(f"{request.source} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise Refusal(
            f'{request.source} is not UTF-8 text. Save it as "CSV UTF-8" or as .xlsx, and try again.'
        ) from error


def _open(source: str) -> io.RawIOBase:
    return sys.stdin.buffer if source == "-" else io.FileIO(source)  # type: ignore[return-value]


def _lines(file: IO[bytes], source: str) -> Iterator[str]:
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    for number, line in enumerate(iter(partial(text.readline, MAX_ROW_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise Refusal(
                f"{source}, line {number}: it is over {MAX_ROW_CHARACTERS:,} characters. "
                "Put each message on a line of its own."
            )
        yield line


def _text_rows(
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
    if may_be_plain and suffix not in _DELIMITED_SUFFIXES and not (layout and layout.is_unmistakable(head)):
        return _plain_rows(whole, request, keep_blank_lines)
    if layout:
        return delimited_rows(whole, layout, request)
    if not opening.strip():
        return iter(())
    raise Refusal(f"{request.source}: {request.missing_columns(Layout.candidates(head))}")


def _plain_rows(lines: Iterable[str], request: FieldRequest, keep_blank_lines: bool) -> Iterator[Row]:
    empty = dict.fromkeys(request.names, "")
    for number, line in enumerate(lines, 1):
        fields = empty | {request.required[0]: line.rstrip("\r\n")}
        if (keep_blank_lines or not line.isspace()) and request.fits(number, fields):
            yield Row(number, fields)
