"""Building the starter pack."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def build_pack(
    corpora: Annotated[
        Path, typer.Argument(help="The folder of public corpora.", exists=True, file_okay=False)
    ],
    out: Annotated[
        Path | None, typer.Option(help="Where to write it. Default: over the starter pack.", file_okay=False)
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="Rebuild just this part. May be repeated.")] = None,
) -> None:
    """Train the starter pack from public corpora."""
    from services.language import recipes
    from services.language.pack import STARTER_FOLDER

    pack = recipes.build_pack(
        corpora, out or STARTER_FOLDER, only or (), lambda name: typer.echo(f"Training {name}…", err=True)
    )
    typer.echo(f"Built pack {pack.version}.")
