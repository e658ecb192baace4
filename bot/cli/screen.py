"""Screening a file of messages as a line would."""

import gc
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Any

import typer

from bot.cli.common import ColumnOption, FileArgument, Format, FormatOption, print_rows, texts_in

app = typer.Typer()

_ROWS_AT_ONCE = 2000


@app.command()
def screen(
    file: FileArgument,
    public_figure: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name to leave. May be repeated.")
    ] = None,
    column: ColumnOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Give each message as analysts would see it, and say whether it would be flagged as urgent."""
    print_rows(_rows(texts_in(file, column), public_figure or ()), format, ["masked", "urgent"])


def _rows(texts: Iterator[str], figures: Sequence[str]) -> Iterator[dict[str, Any]]:
    from services.language.danger import starter_matcher
    from services.language.danger.detector import alarms
    from services.language.danger.model import PART, DangerModel
    from services.language.masking.names import starter_recogniser
    from services.language.masking.rules import masked
    from services.language.pack import Pack
    from services.language.text.characters import storable

    phrases, model = starter_matcher(), DangerModel(Pack.starter().part(PART))
    recogniser = starter_recogniser()
    gc.freeze()  # or a tenth of the time goes on searching spaCy's modules for garbage
    while batch := [*map(storable, islice(texts, _ROWS_AT_ONCE))]:
        screened = [*map(masked, batch)]
        hidden = recogniser.masked(screened, figures)
        found = alarms(phrases, model, screened)
        for text, after_rules, without_names, alarm in zip(batch, screened, hidden, found, strict=True):
            # A line also tries the phrases at intake, before the rules have hidden anything.
            yield {
                "masked": without_names,
                "urgent": bool(alarm or (text != after_rules and phrases.match(text))),
            }
