"""Spelling variants and borrowed words in a file of messages."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.common import (
    ColumnOption,
    FileArgument,
    Format,
    FormatOption,
    check_one_input,
    column_names,
    print_rows,
    texts_in,
)
from bot.cli.progress import progress
from services.language.text.anonymity import FEWEST_PEOPLE

if TYPE_CHECKING:
    from services.language.spelling.groups import SpellingGroup
    from services.language.spelling.usage import Message

app = typer.Typer()

_GROUP_FIELDS = ("variety", "standard", "uses", "variants")
_VARIANT_FIELDS = ("variety", "standard", "word", "uses", "people", "confidence")
_LOAN_FIELDS = ("word", "score", "host", "host_people", "english_people", "host_messages", "english_messages")


@app.command()
def variants(
    file: FileArgument,
    variety: Annotated[
        str | None, typer.Option(help="The variety of the whole file. Default: judge each message.")
    ] = None,
    confidence: Annotated[
        float, typer.Option(min=0.1, max=1, help="Group spellings only when at least this sure.")
    ] = 0.5,
    min_people: Annotated[int, typer.Option(min=1, help="Leave out spellings that fewer people used.")] = 1,
    new: Annotated[bool, typer.Option("--new", help="Leave out what is normalised already.")] = False,
    column: ColumnOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Group the different spellings of each word."""
    from services.language.pack import Pack
    from services.language.selection import by_variety
    from services.language.spelling import Speller
    from services.language.spelling.groups import spelling_groups
    from services.language.spelling.usage import WordUsage

    pack = Pack.starter()
    speller = Speller(pack)
    groups = (
        (name, group)
        for name, messages in by_variety(_messages(file, column), pack, variety).items()
        for group in spelling_groups(
            WordUsage(messages),
            name,
            speller,
            threshold=confidence,
            min_people=min_people,
            only_new=new,
            watch=lambda pairs, total: progress(pairs, "pairs of words", total),
        )
    )
    if format == Format.TABLE:
        print_rows((_group_row(*found) for found in groups), format, _GROUP_FIELDS)
    else:
        print_rows((row for found in groups for row in _variant_rows(*found)), format, _VARIANT_FIELDS)


@app.command()
def borrowing(
    file: FileArgument,
    words: Annotated[
        str | None,
        typer.Option("--words", metavar="WORDS", help="A file of words to score. Default: rank them all."),
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="The borrowing language, such as hin or swa. Default: the commonest.")
    ] = None,
    classic: Annotated[
        bool, typer.Option("--classic", help="Use the plain ratio of host messages to English ones.")
    ] = False,
    same_topics: Annotated[
        bool,
        typer.Option("--same-topics", help="Keep only messages with a hashtag that the host's also use."),
    ] = False,
    min_people: Annotated[
        int, typer.Option(min=1, help="Rank only words that this many people used.")
    ] = FEWEST_PEOPLE,
    column: ColumnOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Rank the English words that another language has taken in."""
    from services.language.borrowing import HOST_NAMES, BorrowingMethod, check_host, measure_borrowing
    from services.language.pack import Pack

    check_one_input(FILE=file, WORDS=words)
    if host:
        check_host(host)
    asked = [*filter(None, map(str.strip, texts_in(words, None)))] if words else None
    measured = measure_borrowing(_messages(file, column), Pack.starter(), same_topics=same_topics)
    host = measured.chosen_host(host)
    method = BorrowingMethod.CLASSIC if classic else BorrowingMethod.CONTEXT
    if asked is None:
        if not (loans := measured.ranked(host, method, min_people)):
            advice = ", or a lower --min-people" if min_people > 1 else ""
            typer.echo(
                f"No English word is used by {min_people} or more people in {HOST_NAMES[host]} messages, "
                f"so there is nothing to rank. Give more messages{advice}.",
                err=True,
            )
    else:
        loans = [measured.of(word, host, method) for word in asked]
    rows = ({**loan._asdict(), "host": host} for loan in loans)
    print_rows(({field: row[field] for field in _LOAN_FIELDS} for row in rows), format, _LOAN_FIELDS)


def _messages(file: str, column: list[str] | None) -> Iterator["Message"]:
    from services.tables import read_rows

    rows = read_rows(file, ["text"], ["user"], column_names(column))
    return progress(((row["text"], row["user"].strip()) for row in rows), "messages")


def _group_row(variety: str, group: "SpellingGroup") -> dict[str, Any]:
    others = ", ".join(f"{one.word} ({one.uses})" for one in group.variants)
    return dict(zip(_GROUP_FIELDS, (variety, group.standard.word, group.standard.uses, others), strict=True))


def _variant_rows(variety: str, group: "SpellingGroup") -> Iterator[dict[str, Any]]:
    """In the form that `analyse --dictionary` reads."""
    for one in group.variants:
        yield {"variety": variety, "standard": group.standard.word, **one._asdict()}
