"""The entry point: gathers each group of verbs, and prints refusals without a traceback."""

import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import bot.cli
from services.core.disk import DiskFull, is_disk_full
from services.language.errors import Refusal

PANELS = {
    "Run a line": "demo init serve doctor test-text encoder backup sending user token contact replies",
    "Study it": "import imports export sql episode field places analyst-login",
    "Teach it": "question train rollback reanalyse variety collect",
    "Work on files, with no line": "analyse screen complete restore suggest classify themes consensus",
    "Research": "variants borrowing embeddings evaluate save-pipeline build-pack",
}


class _Verbs(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        panels = {verb: panel for panel, verbs in PANELS.items() for verb in verbs.split()}
        for verb, panel in panels.items():
            vars(self.commands[verb])["rich_help_panel"] = panel
        return list({**panels, **self.commands})

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if is_disk_full(error) and not isinstance(error, Refusal):
                raise DiskFull from None
            raise


app = typer.Typer(
    cls=_Verbs,
    help="Oletalk: a texting line for audiences who write in dialects and mixed languages.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"oletalk {version('oletalk')}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


for module in pkgutil.iter_modules(bot.cli.__path__):
    if module.name != "main" and (verbs := getattr(import_module(f"bot.cli.{module.name}"), "app", None)):
        app.add_typer(verbs)


def main() -> None:
    # The arrays are small, and a pool of spinning threads would take cores from the webhooks.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        app()
    except Refusal as refusal:
        sys.exit(f"oletalk: {refusal}")
