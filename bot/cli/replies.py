"""The line's saved replies, to and from a file."""

import typer

from bot.cli.common import ColumnOption, FileArgument, Format, FormatOption, column_names, print_rows
from bot.cli.database import line_database

app = typer.Typer()
replies = typer.Typer(help="Import or list the team's saved replies.", no_args_is_help=True)
app.add_typer(replies, name="replies")


@replies.command("import")
def import_replies(file: FileArgument, column: ColumnOption = None) -> None:
    """Add replies from a file of reply, example, and optionally title and variety. Safe to repeat."""
    from services.questions.catalogue import variety_codes
    from services.saved_replies import catalogue, sheets

    with line_database() as database:
        with database.reading() as session:
            varieties = variety_codes(session)
        found = sheets.read_sheet(file, column_names(column), varieties)
        typer.echo(catalogue.merge(database, found))


@replies.command("list")
def list_replies(format: FormatOption = Format.TABLE) -> None:
    """List the saved replies. As csv or jsonl, print them whole, in the columns that import takes."""
    from services.saved_replies import catalogue, sheets

    with line_database() as database, database.reading() as session:
        found = catalogue.everything(session)
        whole = (dict(zip(sheets.COLUMNS, row, strict=True)) for row in sheets.sheet_rows(found))
        brief = (
            {"title": r.title, "purpose": r.purpose, "examples": len(r.examples), "in": " ".join(r.wordings)}
            for r in found
        )
        print_rows(brief if format == Format.TABLE else whole, format)
