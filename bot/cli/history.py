"""Moving the log in and out of files."""

import sys
from contextlib import closing
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli.common import ColumnOption, FileArgument, column_names, refusing_invalid, standard_output
from bot.cli.database import line_database
from bot.cli.progress import ProgressLine, progress
from services.language.errors import Refusal

if TYPE_CHECKING:
    from models.database import Database
    from models.insights import Import

app = typer.Typer()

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
    check: Annotated[bool, typer.Option("--check", help="Report bad rows, and store nothing.")] = False,
    as_new: Annotated[
        bool, typer.Option("--as-new", help="Add the rows even if the file looks like an earlier one.")
    ] = False,
    analyse: Annotated[bool, typer.Option(help="Analyse the messages now, if no server is running.")] = True,
) -> None:
    """Add history and labels from a file. It is safe to repeat, and sends nothing."""
    from models.database import Database
    from services.transfer.importer import Importer
    from services.transfer.records import ImportOptions, begin, blank_record

    with refusing_invalid():
        given = {"columns": column_names(column), "date_order": date_order, "time_zone": time_zone}
        options = ImportOptions.model_validate({**given, "as_new": as_new, "check_only": check})
    name = "Standard input" if file == "-" else Path(file).name
    # An import can be repeated after a power cut, so its many small commits need not wait for the disk.
    with (
        line_database() as opened,
        closing(Database(opened.url, durable=False)) as database,
        ProgressLine() as line,
    ):
        record = (
            blank_record(name) if check else database.transact(lambda session: begin(session, name, None))
        )
        Importer(
            database,
            record,
            options,
            lambda _: line.show(_progress_of(record)),
            lambda row: line.tell(str(row)),
        ).run(file)
        line.clear()
        typer.echo(_outcome(record, check))
        if record.added and analyse:
            _analyse(database, line)


def _progress_of(record: "Import") -> str:
    if record.state == "reading":
        return f"Read {record.rows:,} rows"
    return f"Stored {record.added + record.repeats:,} of {record.rows:,} rows"


def _outcome(record: "Import", check: bool) -> str:
    from services.tables.writer import visible

    stored = f"Added: {record.added:,}. Already known: {record.repeats:,}. Labels: {record.labels:,}."
    counts = f"Good rows: {record.rows:,}." if check else stored
    notes = map(visible, record.notes)
    return "\n".join([f"{counts} Bad rows: {record.bad_rows:,}.", *notes])


def _analyse(database: "Database", line: ProgressLine) -> None:
    from services.insights.blocks import refresh
    from services.transfer.importer import analyse_backlog, line_is_running, mask_backlog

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
            "channel": channel,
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
