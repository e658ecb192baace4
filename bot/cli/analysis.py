"""Analysing a file of messages."""

from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.common import ColumnOption, FileArgument, Format, FormatOption, print_rows, texts_in
from services.language.dictionary import DictionaryEntry
from services.language.varieties import check_varieties

if TYPE_CHECKING:
    from services.language.analyser import Analyser
    from services.language.pack import Pack

app = typer.Typer()

_ROWS_AT_ONCE = 4000
_FIELDS = ["text", "normalised", "variety", "variety_confidence", "sentiment", "sentiment_confidence"]
_REASONS = ["variety_words", "sentiment_words"]

DictionaryOption = Annotated[
    Path | None,
    typer.Option(help="A file of your own words: word, variety, standard, gloss, part_of_speech."),
]


@app.command()
def analyse(
    file: FileArgument,
    tokens: Annotated[
        bool | None, typer.Option(help="List each token, with its language. Default: in JSON Lines and CSV.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the words that drove each answer.")
    ] = False,
    gloss: Annotated[
        bool, typer.Option("--gloss", help="Add a machine's guess at the words in English.")
    ] = False,
    expect: Annotated[
        list[str] | None,
        typer.Option(metavar="VARIETY", help="A variety to expect; others become und. May be repeated."),
    ] = None,
    dictionary: DictionaryOption = None,
    column: ColumnOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Give each message's variety, sentiment and standard spelling."""
    from services.language.analyser import Analyser
    from services.language.pack import Pack

    pack, entries = Pack.starter(), dictionary_entries(dictionary)
    analyser = Analyser(pack, expect or (), entries)
    check_varieties([*(expect or ()), *(entry.variety for entry in entries)], analyser.varieties)
    texts = texts_in(file, column)
    tokens = format != Format.TABLE if tokens is None else tokens
    fields = [*_FIELDS, *_REASONS * explain]
    rows = _rows(analyser, texts, fields, tokens, explain)
    if gloss:
        rows = _glossed(rows, pack, entries)
    print_rows(rows, format, fields + ["gloss"] * gloss + ["tokens"] * tokens)


def dictionary_entries(file: Path | None) -> list[DictionaryEntry]:
    from services.tables import read_rows
    from services.tables.labels import tidied

    word, *others = DictionaryEntry._fields
    rows = read_rows(str(file), [word], others) if file else ()
    entries = (DictionaryEntry(*(row[field].strip() for field in DictionaryEntry._fields)) for row in rows)
    return [entry._replace(variety=tidied(entry.variety).lower()) for entry in entries]


def _rows(
    analyser: "Analyser", texts: Iterator[str], fields: list[str], tokens: bool, explain: bool
) -> Iterator[dict[str, Any]]:
    values = attrgetter(*fields)
    while batch := list(islice(texts, _ROWS_AT_ONCE)):
        for analysis in analyser.analyse(batch, tokens=tokens, explain=explain):
            row = dict(zip(fields, values(analysis), strict=False))
            if tokens:
                row["tokens"] = analysis.tokens
            yield row


def _glossed(
    rows: Iterator[dict[str, Any]], pack: "Pack", dictionary: list[DictionaryEntry]
) -> Iterator[dict[str, Any]]:
    from services.language.glosses.glossary import Glossary, in_a_line

    glossary = Glossary(pack, dictionary)
    return (row | {"gloss": in_a_line(glossary.gloss(row["text"], row["variety"]))} for row in rows)
