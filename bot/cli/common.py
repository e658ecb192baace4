"""What the commands share: the FILE argument, its options, and printing rows."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from itertools import chain, islice
from typing import IO, Annotated, Any, cast

import typer

from services.language.errors import Refusal


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


FileArgument = Annotated[
    str,
    typer.Argument(metavar="FILE", help="CSV, TSV, xlsx, JSON Lines or plain lines; - for standard input."),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the answers.")]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="FIELD=NAME", help="Read a field from a column of another name. May be repeated."
    ),
]


def column_names(options: Iterable[str] | None) -> dict[str, str]:
    """The `columns` of `read_rows`, from --column options."""
    names = {}
    for option in options or ():
        field, _, name = option.partition("=")
        if not field.strip() or not name.strip():
            raise Refusal(f"--column {option} names no column. Write it like --column text=Message.")
        names[field.strip().lower()] = name
    return names


def texts_in(file: str, column: Iterable[str] | None) -> Iterator[str]:
    from services.tables import read_rows

    return (row["text"] for row in read_rows(file, ["text"], columns=column_names(column)))


def check_one_input(**files: str | None) -> None:
    """The keys are the files' names in the command's help."""
    if [*files.values()].count("-") > 1:
        raise Refusal(f"Only one of {' and '.join(files)} can be standard input. Give the other a path.")


@contextmanager
def refusing_invalid() -> Iterator[None]:
    """For options that a service's own type checks."""
    from pydantic import ValidationError

    from services.core.errors import explained

    try:
        yield
    except ValidationError as error:
        raise Refusal(explained(error)) from None


def print_rows(rows: Iterable[Mapping[str, Any]], format: Format, header: Sequence[str] = ()) -> None:
    """Streams rows to standard output. With no header, the first row's keys are the columns."""
    with standard_output() as output:
        _write(output, iter(rows), format, header)


def print_cells(header: Sequence[str], rows: Iterable[Iterable[Any]], format: Format) -> None:
    print_rows((dict(zip(header, row, strict=True)) for row in rows), format, header)


@contextmanager
def standard_output() -> Iterator[IO[bytes]]:
    sys.stdout.flush()
    try:
        yield cast(IO[bytes], _Terminal()) if sys.stdout.isatty() else sys.stdout.buffer
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit from None


def _write(
    output: IO[bytes], rows: Iterator[Mapping[str, Any]], format: Format, header: Sequence[str]
) -> None:
    from services.tables.cells import json_line
    from services.tables.writer import write_csv, write_table

    if format == Format.JSONL:
        output.writelines(map(json_line, rows))
    elif (first := list(islice(rows, 1))) or header:
        header = header or list(first[0])
        cells = ([row.get(name) for name in header] for row in chain(first, rows))
        if format == Format.CSV:
            write_csv(output, header, cells, for_excel=False)
        else:
            write_table(output, header, cells, os.get_terminal_size().columns if output.isatty() else None)


class _Terminal(io.RawIOBase):
    """Standard output, with the characters that a terminal would obey spelled out."""

    def isatty(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        from services.tables.writer import visible

        lines = bytes(content).decode().replace("\r\n", "\n").split("\n")
        sys.stdout.write("\n".join(map(visible, lines)))
        return len(content)
