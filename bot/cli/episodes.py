"""Defining episodes."""

from typing import Annotated

import typer

from bot.cli.common import Format, FormatOption, print_cells
from bot.cli.database import line_database

app = typer.Typer()
episode = typer.Typer(help="Add, list and remove episodes.", no_args_is_help=True)
app.add_typer(episode, name="episode")

_TIME = "%a %-d %b %Y %H:%M"


@episode.command()
def add(
    name: str,
    starts: Annotated[str, typer.Argument(help="Such as '2024-03-04 19:00', in the line's time zone.")],
    ends: Annotated[str, typer.Argument(help="The first moment that is no longer part of it.")],
    keyword: Annotated[str | None, typer.Option(help="Take only messages that hold this word.")] = None,
) -> None:
    """Add an episode. It takes past messages too."""
    from services.core.preferences import Profile
    from services.insights.episodes import add_episode
    from services.tables import parse_date

    with line_database() as database, database.writing() as session:
        zone = Profile.load(session).zone
        start, end = (parse_date(written, zone=zone).astimezone(zone) for written in (starts, ends))
        add_episode(session, name, start, end, keyword)
    typer.echo(f"Added the episode, from {start:{_TIME}} to {end:{_TIME}} ({zone.key}).")


@episode.command("list")
def list_episodes(format: FormatOption = Format.TABLE) -> None:
    """List the episodes, newest first, in the line's time zone."""
    from services.core.preferences import Profile
    from services.insights.episodes import all_episodes

    with line_database() as database, database.reading() as session:
        zone = Profile.load(session).zone
        header = ["episode", "starts", "ends", "keyword"]
        rows = (
            (e.name, e.starts_at.astimezone(zone), e.ends_at.astimezone(zone), e.keyword)
            for e in all_episodes(session)
        )
        print_cells(header, rows, format)


@episode.command()
def remove(name: str) -> None:
    """Remove an episode. Its messages stay."""
    from services.insights.episodes import episode_named, remove_episode

    with line_database() as database, database.writing() as session:
        remove_episode(session, episode_named(session, name).id, None)
    typer.echo("Removed the episode. Its messages stay.")
