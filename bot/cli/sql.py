"""Analysts' SQL."""

import sys
from typing import Annotated, Any

import typer

from bot.cli.common import Format, FormatOption, print_cells
from bot.cli.database import line_database
from services.language.errors import Refusal

app = typer.Typer()


@app.command()
def sql(
    query: Annotated[
        str, typer.Argument(help="One SELECT, such as 'SELECT * FROM message_log'; - for standard input.")
    ],
    format: FormatOption = Format.TABLE,
    seconds: Annotated[float, typer.Option(min=0.01, max=86_400, help="Stop the query after this.")] = 30,
    max_rows: Annotated[int, typer.Option(min=1, max=10**9, help="Fail past this many rows.")] = 2_000_000,
) -> None:
    """Query the pseudonymous views, read-only."""
    from bot.settings import load_settings
    from services.insights import disclosure
    from services.sql.queries import MAX_QUERY_CHARACTERS, fenced

    query = sys.stdin.read(MAX_QUERY_CHARACTERS + 1) if query == "-" else query
    login = load_settings().analyst_database_url
    with line_database() as database:
        if "contact_log" in query.lower():
            disclosure.refresh(database)  # no server may be running to do it
        with fenced(database, login, query, limit=max_rows, seconds=seconds) as rows:
            print_cells(rows.columns, map(_unrounded, rows) if format == Format.TABLE else rows, format)
            if rows.truncated:
                raise Refusal(
                    f"These are only the first {max_rows:,} rows. Raise --max-rows to see the rest."
                )


def _unrounded(row: list[Any]) -> list[Any]:
    """A table would show 0.004 as 0.00."""
    return [f"{value:.12g}" if isinstance(value, float) else value for value in row]


@app.command()
def analyst_login(name: Annotated[str, typer.Option(help="The login's name.")] = "oletalk_analyst") -> None:
    """On PostgreSQL, make the restricted login that free SQL needs, and print its setting."""
    from services.sql.login import create_login

    with line_database() as database:
        typer.echo(f"OLETALK_ANALYST_DATABASE_URL={create_login(database, name)}")
