"""Moving the log in and out of files."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli.common import (
    ColumnOption,
    FileArgument,
    Format,
    FormatOption,
    column_names,
    print_cells,
    refusing_invalid,
    standard_output,
)
from bot.cli.database import line_database
from bot.cli.progress import ProgressLine, progress
from services.language.errors import Refusal

if TYPE_CHECKING:
    from models.database import Database
    from models.insights import Import
    from services.transfer.previews import ImportPreview

app = typer.Typer()
imports = typer.Typer(help="List imports, or undo one.", no_args_is_help=True)
app.add_typer(imports, name="imports")

_DAY = ["%Y-%m-%d"]
_VALUES_IN_USE = "SELECT DISTINCT variety, channel, tags FROM message_log"


@app.command("import")
def import_file(
    file: FileArgument,
    column: ColumnOption = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2024, if the file does not show.")
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(help="The zone of dates that name none. Default: the line's.")
    ] = None,
    staff: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Who writes for the line, in a chat. May be repeated."),
    ] = None,
    people: Annotated[bool, typer.Option("--people", help="The rows are people, with no messages.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Show what would be stored, and store nothing.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="At a terminal, store without asking first.")] = False,
    as_new: Annotated[
        bool, typer.Option("--as-new", help="Add the rows even if the line has messages like them.")
    ] = False,
    analyse: Annotated[bool, typer.Option(help="Analyse the messages now, if no server is running.")] = True,
) -> None:
    """Add history, labels or people from a file. It sends nothing, is safe to repeat, and can be undone."""
    from services.language.text.characters import storable
    from services.transfer.importer import Importer
    from services.transfer.records import STANDARD_INPUT, ImportOptions, begin, blank_record

    name = STANDARD_INPUT if file == "-" else Path(file).name
    with refusing_invalid():
        given = {"columns": column_names(column), "date_order": date_order, "time_zone": time_zone}
        options = ImportOptions.model_validate(
            {
                **given,
                "file_name": storable(name),
                "as_new": as_new,
                "of_people": people,
                "staff": staff or [],
            }
        )
    record = blank_record(name)
    asks = not yes and file != "-" and _at_a_terminal()
    with (
        _quick_database() as database,
        ProgressLine() as line,
        Importer(
            database,
            record,
            options,
            lambda _: line.show(_progress_of(record)),
            lambda row: line.tell(str(row)),
        ) as importer,
    ):
        importer.read(file)
        if check or asks:
            preview = importer.preview()
            line.clear()
            _show(preview)
            if check or not typer.confirm("Import it?"):
                return
        database.transact(lambda session: begin(session, record, None))
        importer.store()
        line.clear()
        _say(
            f"Added: {record.added:,}. Already known: {record.repeats:,}. Labels: {record.labels:,}. "
            f"Bad rows: {record.bad_rows:,}. Corrected: {record.corrected:,}. People: {record.people:,}.",
            *record.notes,
            f"To take it back: oletalk imports undo {record.id}",
        )
        if record.added and analyse:
            _analyse(database, line)


@imports.command("list")
def list_imports(format: FormatOption = Format.TABLE) -> None:
    """Every import, the latest first."""
    from services.transfer.records import recent_imports

    with line_database() as database, database.reading() as session:
        rows = [
            (
                one.id,
                one.name,
                one.state,
                f"{one.updated_at:%Y-%m-%d %H:%M}",
                one.added,
                one.people,
                one.removed,
            )
            for one in recent_imports(session, None)
        ]
    print_cells(["number", "file", "state", "at (UTC)", "added", "people", "removed"], rows, format)


@imports.command("undo")
def undo_import(
    number: Annotated[int, typer.Argument(help="From `oletalk imports list`.", min=1, max=2**62)],
    yes: Annotated[bool, typer.Option("--yes", help="At a terminal, undo without asking first.")] = False,
) -> None:
    """Take out what an import added, and put back what it changed. Opt-outs stay."""
    from services.transfer.records import begin_undoing
    from services.transfer.undo import undo

    if not yes and _at_a_terminal():
        typer.confirm(
            f"Delete the messages of import {number}, with any labels given to them since?", abort=True
        )
    with _quick_database() as database, ProgressLine() as line:
        record = database.transact(lambda session: begin_undoing(session, number, None))
        removed = undo(database, number, lambda count: line.show(f"Removed {count:,} messages"))
    _say(
        f"Undid the import of {record.name}. Messages removed: {removed:,} of {max(removed, record.added):,}."
    )
    if removed < record.added:
        _say(
            "The others are also in another import, or were deleted before, or cannot be traced to this one."
        )


@contextmanager
def _quick_database() -> Iterator["Database"]:
    """This work can be repeated after a power cut, so its many small commits need not wait for the disk."""
    from models.database import Database

    with line_database() as opened, closing(Database(opened.url, durable=False)) as database:
        yield database


def _at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _say(*lines: str) -> None:
    from services.tables.writer import visible

    typer.echo("\n".join(map(visible, lines)))


def _progress_of(record: "Import") -> str:
    if record.state == "storing":
        return f"Stored {record.added + record.repeats or record.people:,} of {record.rows:,} rows"
    return "Waiting for another import" if record.state == "waiting" else f"Read {record.rows:,} rows"


def _show(preview: "ImportPreview") -> None:
    _say(f"Good rows: {preview.rows:,}. Bad rows: {preview.bad_rows:,}. {preview.forecast}", *preview.notes)
    if preview.read:
        _say(f"Columns: {', '.join(f'{field}={name}' for field, name in preview.read.items())}.")
    print_cells(["time", "person", "direction", "text", "more"], preview.sample, Format.TABLE)


def _analyse(database: "Database", line: ProgressLine) -> None:
    from services.insights.blocks import refresh
    from services.transfer.backlog import analyse_backlog, mask_backlog
    from services.transfer.pace import line_is_running

    if line_is_running(database):
        typer.echo("The running line will analyse them, after its live messages.")
        return
    for done in analyse_backlog(database):
        line.show(f"Analysed {done:,} messages")
    for done in mask_backlog(database):
        line.show(f"Hid the names in {done:,} messages")
    refresh(database)


@app.command()
def export(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A .csv, .xlsx or .jsonl file; - for standard output.")
    ],
    format: Annotated[
        Literal["csv", "xlsx", "jsonl"] | None, typer.Option(help="Default: by the file's name; CSV for -.")
    ] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=_DAY, help="The first day, in the line's zone.")
    ] = None,
    until: Annotated[datetime | None, typer.Option(formats=_DAY, help="The last day.")] = None,
    episode: Annotated[str | None, typer.Option(help="Only this episode.")] = None,
    variety: Annotated[str | None, typer.Option(help="Only this variety, by its code.")] = None,
    channel: Annotated[str | None, typer.Option(help="Only this channel.")] = None,
    tag: Annotated[str | None, typer.Option(help="Only conversations with this tag.")] = None,
    field: Annotated[
        list[str] | None, typer.Option(help="Only people in this group, such as gender:female. Repeatable.")
    ] = None,
    code: Annotated[
        str | None, typer.Option(help="Only messages with this answer, such as topic:fees.")
    ] = None,
    direction: Annotated[Literal["in", "out"] | None, typer.Option(help="Only one direction.")] = None,
) -> None:
    """Write the log to a file. Its text is masked, though masking can miss a name."""
    from services.tables.writer import WRITERS, replacing
    from services.transfer.entries import channel_called
    from services.transfer.exporter import Export, log_table, note_export

    kind = format or ("csv" if file == "-" else Path(file).suffix.lower().removeprefix("."))
    if kind not in WRITERS:
        raise Refusal("End the file's name in .csv, .xlsx or .jsonl, or give --format.")
    if file == "-" and kind == "xlsx" and sys.stdout.isatty():
        raise Refusal("A workbook cannot be shown here. Name a file, such as log.xlsx.")
    with refusing_invalid():
        where = {
            "episode": episode,
            "variety": variety,
            "channel": channel and channel_called(channel),
            "tag": tag,
            "field": field or [],
            "code": code,
        }
        wanted = Export.model_validate(
            {"format": kind, "since": since, "until": until, "direction": direction, **where}
        )
    with line_database() as database:
        database.transact(lambda session: note_export(session, wanted, None))
        header, rows = log_table(database, wanted)
        with standard_output() if file == "-" else replacing(Path(file)) as output:
            counter = count()
            WRITERS[kind](output, header, (row for row, _ in zip(progress(rows), counter, strict=False)))
    written = next(counter)
    if file != "-":
        typer.echo(f"Messages written to {file}: {written:,}.")
    if not written and (variety or channel or tag):
        typer.echo(f'Check the spelling. `oletalk sql "{_VALUES_IN_USE}"` shows what the log has.', err=True)
