"""Running the line, or a practice line."""

from typing import Annotated

import typer

USUAL_PORT = 8080
HostOption = Annotated[str, typer.Option(help="The address to listen on.")]

app = typer.Typer()


@app.command()
def serve(
    host: HostOption = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port to listen on.")] = USUAL_PORT,
) -> None:
    """Run the line: webhooks, console and API."""
    from bot import server
    from bot.app import create_app
    from bot.line import LINE
    from bot.settings import load_settings

    settings = load_settings()
    listener = server.listen(host, port)
    line = create_app(settings)

    def announce() -> None:
        channels = ", ".join(line[LINE].channels) or "none yet (see `oletalk doctor`)"
        typer.echo(
            f"Oletalk is listening on http://{host}:{listener.getsockname()[1]}. Channels: {channels}."
        )

    server.run(line, listener, announce)


@app.command()
def demo(
    host: HostOption = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(help="The port to listen on.", show_default=f"{USUAL_PORT}, or any free one")
    ] = None,
) -> None:
    """Try Oletalk on a practice line. It ignores your settings, sends no texts and keeps nothing."""
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from bot import server
    from bot.app import create_app
    from bot.line import LINE
    from bot.settings import Settings
    from services.language.errors import Refusal
    from services.practice import history

    try:
        listener = server.listen(host, USUAL_PORT if port is None else port)
    except Refusal:
        if port is not None:
            raise
        listener = server.listen(host, 0)

    with TemporaryDirectory(prefix="oletalk-demo-") as home:
        # Made without validation, which is what would read the environment and `.env`.
        application = create_app(
            Settings.model_construct(home=Path(home), log_level="warning", encoder="off"), practice=True
        )
        line = application[LINE]
        sign_in = line.database.transact(lambda session: history.fill(session, line.channels))
        origin = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        greeting = (
            f"The practice line is running. Open this link to sign in:\n\n    {origin}{sign_in}\n\n"
            "Then choose “Practice phone” and text: Wah gwaan, mi need likkle help\n"
            "Its conversations are model-written. Ctrl-C stops the line and deletes its data."
        )
        server.run(application, listener, lambda: typer.echo(greeting))
