"""Gathering examples of a variety."""

from pathlib import Path
from typing import Annotated

import typer

from services.language.errors import Refusal

app = typer.Typer()
collect = typer.Typer(help="Gather examples of a variety from public comments.", no_args_is_help=True)
app.add_typer(collect, name="collect")

_TIMEOUT_SECONDS = 30


@collect.command()
def youtube(
    sources: Annotated[list[str], typer.Argument(help="Videos or channels: links, ids or @handles.")],
    out: Annotated[Path, typer.Option(help="The JSON Lines file to fill.", dir_okay=False)] = Path(
        "comments.jsonl"
    ),
    limit: Annotated[int, typer.Option(help="Stop when the file holds this many.", min=1)] = 10_000,
) -> None:
    """Save comments, masked and without their authors. Run it again to carry on where it stopped."""
    import asyncio

    from aiohttp import ClientSession, ClientTimeout

    from bot.settings import load_settings
    from services.transfer.comments import CommentFile
    from services.transfer.youtube import YouTube, source_of

    settings, names = load_settings(), [source_of(source) for source in sources]
    if not (key := settings.youtube_api_key):
        raise Refusal("Set OLETALK_YOUTUBE_API_KEY to a Google Cloud key for the YouTube Data API v3.")
    if out.suffix != ".jsonl":
        raise Refusal("The comments are written as JSON Lines, so give --out a name that ends in .jsonl.")

    async def gather() -> None:
        async with ClientSession(timeout=ClientTimeout(_TIMEOUT_SECONDS), trust_env=True) as http:
            api = YouTube(http, settings.youtube_api_url, key.get_secret_value().strip())
            collection = CommentFile(api, out, limit, lambda line: typer.echo(line, err=True))
            try:
                await collection.gather(names)
            finally:
                typer.echo(f"{out} holds {len(collection.texts):,} comments.")

    asyncio.run(gather())
