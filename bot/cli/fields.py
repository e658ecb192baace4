"""Contacts' fields, and the list of places."""

from typing import Annotated

import typer

from bot.cli.common import ColumnOption, FileArgument, Format, FormatOption, column_names, print_cells
from bot.cli.database import line_database

app = typer.Typer()
field = typer.Typer(help="Add, list and remove contacts' fields.", no_args_is_help=True)
places = typer.Typer(help="Import or list the places that people can be in.", no_args_is_help=True)
app.add_typer(field, name="field")
app.add_typer(places, name="places")


@field.command()
def add(
    name: str,
    choices: Annotated[
        list[str] | None, typer.Argument(help="Such as farmer 'student = mwanafunzi'. None for any text.")
    ] = None,
) -> None:
    """Add a field of the team's own."""
    from services.contacts.choice_lists import from_lines
    from services.contacts.field_catalogue import add_field

    with line_database() as database, database.writing() as session:
        added = add_field(session, name, from_lines("\n".join(choices or ())), None)
    typer.echo(f"Added the field {added.key}.")


@field.command("list")
def list_fields(format: FormatOption = Format.TABLE) -> None:
    """List the fields, and how many people have each."""
    from services.contacts.field_catalogue import people_with_each
    from services.contacts.fields import all_fields

    with line_database() as database, database.reading() as session:
        people = people_with_each(session)
        rows = (
            (f.key, f.name, f.kind.value, len(f.groups), people.get(f.key, 0)) for f in all_fields(session)
        )
        print_cells(["field", "name", "kind", "groups", "people"], rows, format)


@field.command()
def remove(name: str, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Remove a field, and everyone's value for it."""
    from services.contacts.field_catalogue import field_key, remove_field

    if not yes:
        typer.confirm("Remove the field, and everyone's value for it? This cannot be undone.", abort=True)
    with line_database() as database, database.writing() as session:
        remove_field(session, field_key(name), None)
    typer.echo("Removed the field.")


@places.command("import")
def import_places(file: FileArgument, column: ColumnOption = None) -> None:
    """Replace the list with a file of place and other_names. Places that people are in stay."""
    from services.contacts.choice_lists import read_places, save
    from services.contacts.fields import PLACE
    from services.tables.writer import visible

    found, unread = read_places(file, column_names(column))
    with line_database() as database, database.writing() as session:
        said = save(session, PLACE, found, None, unread)
    typer.echo(visible(said))


@places.command("list")
def list_places(format: FormatOption = Format.TABLE) -> None:
    """List the places, in the columns that import takes."""
    from services.contacts.choice_lists import PLACE_COLUMNS, place_rows
    from services.contacts.fields import PLACE, find_field

    with line_database() as database, database.reading() as session:
        print_cells(PLACE_COLUMNS, place_rows(find_field(session, PLACE).choices), format)
