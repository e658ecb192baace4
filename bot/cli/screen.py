"""Screening a file of messages as a line would."""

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
    while batch := [*map(storable, islice(texts, _ROWS_AT_ONCE))]:
        screened = [*map(masked, batch)]
        hidden = starter_recogniser().masked(screened, figures)
        for text, without_names, alarm in zip(batch, hidden, alarms(phrases, model, screened), strict=True):
            # A line also tries the phrases at intake, before the rules have hidden anything.
            yield {"masked": without_names, "urgent": bool(alarm or phrases.match(text))}
