"""Experiments on a labelled file, and the pack as a spaCy pipeline."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.common import ColumnOption, FileArgument, Format, FormatOption, column_names, print_rows
from bot.cli.progress import progress
from services.language.errors import Refusal

if TYPE_CHECKING:
    from services.language.experiments.evaluation import Evaluation

app = typer.Typer()

MAX_LABELLED = 200_000
_SHOWN_GIVE_AWAYS = 25


class Model(StrEnum):
    LINEAR = "linear"
    CNN = "cnn"
    STARTER = "starter"


class BuiltInQuestion(StrEnum):
    VARIETY = "variety"
    SENTIMENT = "sentiment"


@app.command()
def evaluate(
    file: FileArgument,
    model: Annotated[
        list[Model] | None, typer.Option(help="The model to try. May be repeated. Default: linear.")
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIST",
            help="One experiment: what to strip, from punctuation, stop-words, emoji and give-aways, "
            "with commas between, or nothing. May be repeated. Default: six experiments.",
        ),
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="TERM", help="A further give-away. May be repeated.")
    ] = None,
    folds: Annotated[int, typer.Option(min=2, max=20, help="How many parts to split the file into.")] = 5,
    column: ColumnOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Cross-validate on a file with the columns text and label, and compare preprocessing."""
    from services.language.experiments.evaluation import cross_validated, split_into_folds
    from services.language.experiments.preprocessing import (
        EXPERIMENTS,
        find_give_aways,
        stripped,
        strips_named,
    )

    experiments = [strips_named(names) for names in without] if without else EXPERIMENTS
    texts, labels = _labelled(file, column)
    split = split_into_folds(texts, labels, folds)
    give_aways = find_give_aways(texts, labels)
    terms = [*(found.term for found in give_aways), *(drop or ())]
    plan = [(name, strips) for name in model or [Model.LINEAR] for strips in experiments]
    results = [
        (
            name.value,
            ",".join(strips) or "nothing",
            cross_validated(name, stripped(texts, strips, terms), labels, split),
        )
        for name, strips in progress(plan, "experiments", len(plan))
    ]
    if format != Format.TABLE:
        print_rows(
            (_summary(*result) | _details(result[-1]) | {"give_aways": terms} for result in results), format
        )
        return
    _print_table(f"{len(texts):,} messages in {folds} folds", (_summary(*result) for result in results))
    for first in range(0, len(results), len(experiments)):
        name, strips, score = results[first]
        _print_table(f"\nEach label ({name}, without {strips})", _by_label(score))
        rows = ({"label \\ answer": label, **answers} for label, answers in score.confusion.items())
        _print_table(f"\nConfusion matrix ({name}, without {strips})", rows)
    shown = give_aways[:_SHOWN_GIVE_AWAYS]
    title = f"The commonest {len(shown)} of {len(give_aways)} give-aways" if shown else "No give-aways found."
    _print_table(f"\n{title}", (found._asdict() for found in shown))


@app.command()
def save_pipeline(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.", file_okay=False)],
    cnn: Annotated[
        str | None, typer.Option(metavar="FILE", help="Train spaCy's CNN on these texts and labels.")
    ] = None,
    answers: Annotated[BuiltInQuestion, typer.Option(help="What the CNN answers.")] = BuiltInQuestion.VARIETY,
    column: ColumnOption = None,
) -> None:
    """Save the starter pack as a spaCy pipeline, with a CNN in place of one model if you wish."""
    from services.language import pipeline
    from services.language.experiments.cnn import replace_with_cnn, train_cnn

    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise Refusal(f"{folder} is not empty. Name a new folder.")
        nlp = pipeline.load()
        if cnn:
            replace_with_cnn(nlp, train_cnn(*_labelled(cnn, column)), answers.value)
        nlp.to_disk(folder)
    except OSError as error:
        raise Refusal(f"{folder} cannot be written: {error.strerror}. Name another folder.") from error
    typer.echo(f"Saved. Load it with spacy.load({str(folder)!r}).")


def _labelled(file: str, column: Sequence[str] | None) -> tuple[list[str], list[str]]:
    from services.tables import read_rows, unified

    texts, labels, passed = [], [], 0
    for row in read_rows(file, ["text", "label"], columns=column_names(column)):
        if not row["label"].strip():
            passed += 1
            continue
        texts.append(row["text"])
        labels.append(row["label"])
        if len(texts) > MAX_LABELLED:
            raise Refusal(f"The file has over {MAX_LABELLED:,} labelled rows. Use a sample of them.")
    if passed:
        typer.echo(f"Left out {passed:,} of {passed + len(texts):,} rows for having no label.", err=True)
    return texts, unified(labels)


def _summary(model: str, without: str, score: "Evaluation") -> dict[str, Any]:
    figures = {name: getattr(score, name) for name in ("accuracy", "precision", "recall", "f1")}
    return {"model": model, "without": without, **figures}


def _details(score: "Evaluation") -> dict[str, Any]:
    return {"labels": list(_by_label(score)), "confusion": score.confusion}


def _by_label(score: "Evaluation") -> Iterator[dict[str, Any]]:
    return ({"label": label, **figures._asdict()} for label, figures in score.labels.items())


def _print_table(title: str, rows: Iterable[dict[str, Any]]) -> None:
    typer.echo(title)
    print_rows(rows, Format.TABLE)
