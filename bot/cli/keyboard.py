"""Help with typing: completing words, and putting back Yorùbá tone marks."""

from typing import Annotated, Any

import typer

from bot.cli.common import ColumnOption, FileArgument, Format, FormatOption, column_names, print_rows
from bot.cli.progress import progress
from services.language.varieties import check_varieties

app = typer.Typer()


@app.command()
def complete(
    file: FileArgument,
    variety: Annotated[
        str | None, typer.Option(help="For rows that name none. Default: judged from each text.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=20, help="How many words to offer.")] = 3,
    carry_on: Annotated[bool, typer.Option("--continue", help="Also write the next few words.")] = False,
    answering: Annotated[
        bool | None,
        typer.Option(
            "--moderator/--audience",
            help="Who is writing. Default: judged from each text.",
            show_default=False,
        ),
    ] = None,
    format: FormatOption = Format.TABLE,
    column: ColumnOption = None,
) -> None:
    """Finish the word that each text ends in, or offer the next one after a space."""
    from services.language.pack import Pack
    from services.language.prediction import Predictor
    from services.tables import Row, read_rows

    predictor = Predictor(Pack.starter())
    check_varieties([variety], predictor.varieties)

    def answer(row: Row) -> dict[str, Any]:
        text, its_variety = row["text"], row["variety"].strip().lower() or variety
        words = predictor.complete(text, its_variety, answering=answering, limit=limit)
        fields = {"text": text, "completions": words}
        if carry_on:
            fields["continuation"] = predictor.continuation(text, its_variety, answering=answering)
        return fields

    rows = read_rows(file, ["text"], ["variety"], column_names(column), keep_blank_lines=True)
    print_rows(map(answer, progress(rows)), format)


@app.command()
def restore(file: FileArgument, format: FormatOption = Format.TABLE, column: ColumnOption = None) -> None:
    """Put the tone marks and underdots back on Yorùbá text."""
    from services.language.diacritics import Restorer
    from services.language.pack import Pack
    from services.tables import read_rows

    restorer = Restorer(Pack.starter())
    rows = progress(read_rows(file, ["text"], columns=column_names(column), keep_blank_lines=True))
    print_rows(({"text": row["text"], "restored": restorer.restore(row["text"])} for row in rows), format)
