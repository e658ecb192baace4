"""Learning from a team's own files: saved replies, labelled messages and votes."""

from collections.abc import Iterable, Iterator
from itertools import islice
from sys import intern
from typing import Annotated, Any

import typer

from bot.cli.analysis import DictionaryOption, dictionary_entries
from bot.cli.common import (
    ColumnOption,
    FileArgument,
    Format,
    FormatOption,
    check_one_input,
    column_names,
    print_cells,
    print_rows,
)
from bot.cli.encoder import usable_encoder
from bot.cli.progress import progress
from services.language.errors import Refusal
from services.language.varieties import check_varieties, code_named

app = typer.Typer()

_ROWS_AT_ONCE = 1000


@app.command()
def suggest(
    file: FileArgument,
    replies: Annotated[
        str, typer.Option(metavar="SAVED", help="A file of reply and example, and perhaps variety and title.")
    ],
    variety: Annotated[
        str | None, typer.Option(help="For rows that name none. Default: judged from each text.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=20, help="How many replies to offer at most.")] = 3,
    dictionary: DictionaryOption = None,
    format: FormatOption = Format.TABLE,
    column: ColumnOption = None,
) -> None:
    """Offer the saved replies that fit each message, or none."""
    from services.language.pack import Pack
    from services.saved_replies.sheets import SheetAdviser, read_sheet
    from services.tables import Row, read_rows

    check_one_input(FILE=file, SAVED=replies)
    columns, saved_columns = _split(column, "reply", "example", "title")
    if not (saved := read_sheet(replies, saved_columns)):
        raise Refusal(f"{replies} holds no replies. Give it a row for each example, under reply and example.")
    adviser = SheetAdviser(saved, Pack.starter(), dictionary_entries(dictionary), usable_encoder())
    variety = code_named(variety or "")
    check_varieties([variety], adviser.varieties)

    def answer(row: Row) -> dict[str, Any]:
        offers = adviser.advise(row["text"], code_named(row["variety"]) or variety, limit)
        return {"text": row["text"], "suggestions": [offer._asdict() for offer in offers]}

    rows = read_rows(file, ["text"], ["variety"], columns)
    print_rows(map(answer, progress(rows)), format, ["text", "suggestions"])


@app.command()
def classify(
    file: FileArgument,
    examples: Annotated[str, typer.Option(metavar="LABELLED", help="A file of text and label.")],
    several: Annotated[
        bool, typer.Option("--several", help="A message may have any number of labels, between semicolons.")
    ] = False,
    dictionary: DictionaryOption = None,
    format: FormatOption = Format.TABLE,
    column: ColumnOption = None,
) -> None:
    """Learn your own question from labelled messages, and answer it for each message."""
    from services.language.meaning import classifier
    from services.language.meaning.lexicon import Lexicon
    from services.language.ml.features import Floats
    from services.language.pack import Pack
    from services.tables import read_rows
    from services.tables.labels import unified, unified_lists

    check_one_input(FILE=file, LABELLED=examples)
    columns, label_column = _split(column, "label")
    rows = read_rows(examples, ["text", "label"], columns=columns | label_column)
    usable = (row for row in rows if row["text"].strip() and (several or row["label"].strip()))
    labelled = list(islice(usable, classifier.MAX_EXAMPLES + 1))
    known, labels = [row["text"] for row in labelled], [row["label"] for row in labelled]
    lexicon = Lexicon(Pack.starter(), dictionary_entries(dictionary))
    encoder = usable_encoder() if len(known) <= classifier.MOST_ENCODED else None

    def encoded(texts: list[str]) -> Floats | None:
        return lexicon.space.placed(encoder.encode(texts)) if encoder else None

    if several:
        part = classifier.train_several(known, unified_lists(labels), lexicon, encoded(known))
    else:
        part = classifier.train(known, unified(labels), lexicon, encoded(known))
    model = classifier.Classifier(part, lexicon)

    def answers(texts: Iterator[str]) -> Iterator[tuple[Any, ...]]:
        while batch := list(islice(texts, _ROWS_AT_ONCE)):
            if several:
                given = (labels for labels, _ in model.predict_several(batch, encoded(batch)))
                yield from zip(batch, given if format == Format.JSONL else map("; ".join, given), strict=True)
            else:
                found = model.predict(batch, encoded(batch))
                yield from ((text, *answer) for text, answer in zip(batch, found, strict=True))

    texts = (row["text"] for row in read_rows(file, ["text"], columns=columns))
    print_cells(
        ["text", "labels"] if several else ["text", "label", "confidence"], answers(progress(texts)), format
    )


@app.command()
def consensus(
    file: FileArgument,
    labellers: Annotated[
        bool, typer.Option("--labellers", help="List each labeller's skill in place of the items.")
    ] = False,
    format: FormatOption = Format.TABLE,
    column: ColumnOption = None,
) -> None:
    """Settle each item's label from several people's votes, weighing them by reliability."""
    from services.language.consensus import consensus
    from services.tables import BadRow, read_rows
    from services.tables.labels import unified

    items, people, labels = [], [], []
    for row in progress(read_rows(file, ["item", "labeller", "label"], columns=column_names(column))):
        if not (row["item"].strip() and row["labeller"].strip()):
            raise BadRow(file, row.number, "it lacks its item or its labeller. Fill both in on every row.")
        items.append(intern(row["item"].strip()))  # or a million votes would hold three million strings
        people.append(intern(row["labeller"].strip()))
        labels.append(intern(row["label"]))
    found = consensus(vote for vote in zip(items, people, unified(labels), strict=True) if vote[2])

    if labellers:
        header = ["labeller", "skill"]
        rows: Iterable[Iterable[Any]] = sorted(found.skills.items(), key=lambda pair: -pair[1])
    else:
        header = ["item", "label", "confidence"]
        rows = ((item, *found.verdicts.get(item, (None, None))) for item in dict.fromkeys(items))
    print_cells(header, rows, format)


def _split(options: list[str] | None, *fields: str) -> tuple[dict[str, str], dict[str, str]]:
    """The --column options for FILE, and those for these fields of the other file."""
    columns = column_names(options)
    others = {field: columns.pop(field) for field in fields if field in columns}
    return columns, others
