"""Installing the encoder, and using it in other commands."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from services.language.errors import Refusal
from services.language.meaning.location import encoder_folder

if TYPE_CHECKING:
    from services.language.meaning.encoder import Encoder

app = typer.Typer()
encoder = typer.Typer(help="Add the encoder, which matches meaning better.", no_args_is_help=True)
app.add_typer(encoder, name="encoder")


@encoder.command()
def install(
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FOLDER", help="A copy of sentence-transformers/LaBSE: download nothing."
        ),
    ] = None,
) -> None:
    """Download and prepare the encoder. If it is stopped, run it again to carry on."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeRemainingColumn

    from bot.cli.progress import ProgressLine
    from services.language.meaning import installation

    folder = encoder_folder()
    if installation.is_sound(folder):
        typer.echo(f"The encoder is already installed, in {folder}.")
        return
    terminal, log = Console(stderr=True), ProgressLine()
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    steps: dict[str, TaskID] = {}
    with Progress(*columns, console=terminal, disable=not terminal.is_terminal) as bars:

        def show(step: str, done: int, total: int) -> None:
            if step not in steps:
                steps[step] = bars.add_task(step, total=total, completed=done)
            bars.update(steps[step], completed=done)
            if bars.disable:
                log.show(f"{step}: {done / total:.0%}")

        installation.install(folder, show, source)
    typer.echo(f"The encoder is installed, in {folder}. A running line starts to use it by itself.")


def offer_encoder() -> None:
    """For a person at a terminal. A failed download leaves the line set up."""
    if _is_turned_off() or encoder_folder().exists():
        return
    typer.echo(f"The encoder makes suggestions, search and custom questions more accurate. {_cost()}")
    try:
        if typer.confirm("Install it now?", default=False):
            install()
            return
    except typer.Abort:
        typer.echo()
    except Refusal as refusal:
        typer.echo(refusal, err=True)
    typer.echo("To add it later, run `oletalk encoder install`.")


def encoder_finding() -> tuple[bool, str]:
    from services.language.meaning.installation import load

    if _is_turned_off():
        return True, "Encoder: turned off by OLETALK_ENCODER."
    if not (folder := encoder_folder()).exists():
        return True, f"Encoder: not installed. `oletalk encoder install` adds it, for accuracy. {_cost()}"
    try:
        load(folder).encode(["Hello"])
    except Refusal as refusal:
        return False, str(refusal)
    return True, f"Encoder: {folder}"


def usable_encoder() -> "Encoder | None":
    """A damaged one is reported, and the command goes on with the pack alone."""
    from services.language.meaning.installation import load

    if not (folder := encoder_folder()).exists() or _is_turned_off():
        return None
    try:
        return load(folder)
    except Refusal as refusal:
        typer.echo(f"oletalk: {refusal} Going on without it.", err=True)
        return None


def _is_turned_off() -> bool:
    """The other settings are not checked, as commands for files need none of them."""
    from dotenv import dotenv_values

    return (os.environ.get("OLETALK_ENCODER") or dotenv_values(".env").get("OLETALK_ENCODER")) == "off"


def _cost() -> str:
    from services.language.meaning.download import DOWNLOAD_BYTES
    from services.language.meaning.installation import MEMORY_BYTES, PREPARED_BYTES

    return (
        f"It is a download of {DOWNLOAD_BYTES / 1e9:.1f} GB, and then takes "
        f"{PREPARED_BYTES // 10**6} MB of disk and {MEMORY_BYTES // 10**6} MB of memory."
    )
