"""Backing up, restoring, and pausing or resuming what the line sends."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.database import line_database

app = typer.Typer()
backup = typer.Typer(
    help="Back up a line on SQLite; restore it, or move it to PostgreSQL.", no_args_is_help=True
)
sending = typer.Typer(help="Pause or resume everything that the line sends.", no_args_is_help=True)
app.add_typer(backup, name="backup")
app.add_typer(sending, name="sending")


@backup.command()
def create(file: Annotated[Path, typer.Argument(help="Where to write it.", dir_okay=False)]) -> None:
    """Copy the line's database to a file. Safe while the line runs."""
    from bot.settings import load_settings
    from services.operations.backups import back_up

    back_up(load_settings().database, file)
    typer.echo(f"Backed up to {file}. It holds addresses and unmasked text, so keep it private.")


@backup.command()
def restore(file: Annotated[Path, typer.Argument(help="The backup.", exists=True, dir_okay=False)]) -> None:
    """Replace the line's database with a backup, or fill an empty one on PostgreSQL. Sending stays paused."""
    from bot.settings import load_settings
    from services.operations import backups

    settings = load_settings()
    warning, kept = backups.restore(settings.database, file, settings.home / "oletalk.db")
    typer.echo(warning)
    if kept:
        typer.echo(f"The database that it replaced is now {kept}.")
        typer.echo("Once you are sure, delete it and any files whose names begin the same way.")
    typer.echo("Sending is paused. Resume it under Settings, or with `oletalk sending resume`.")


@backup.command()
def reapply(
    later: Annotated[str, typer.Argument(help="A later copy of this line: a file, or a postgresql:// URL.")],
) -> None:
    """After a restore, apply the erasures, opt-outs and withdrawals that a later copy holds."""
    from services.operations.backups import reapply_from

    with line_database() as database:
        typer.echo(reapply_from(database, later))


@sending.command()
def pause(
    restored: Annotated[
        bool, typer.Option(help="After restoring a disk or server: also mark unsent replies as unknown.")
    ] = False,
) -> None:
    """Send nothing until an admin resumes. Messages still come in."""
    from services.operations.restores import hold_after_restore
    from services.outbox import pauses

    with line_database() as database, database.writing() as session:
        if restored:
            typer.echo(hold_after_restore(session))
        else:
            pauses.pause(session, pauses.EVERY_CHANNEL, "An operator paused sending.", retry=False)
    typer.echo("Sending is paused.")


@sending.command()
def resume() -> None:
    """Lift every pause, and say what each was for."""
    from services.outbox import pauses

    with line_database() as database, database.writing() as session:
        for lifted in pauses.resume(session, None):
            typer.echo(f"{lifted.channel}: {lifted.reason}")
    typer.echo("Sending is on.")
