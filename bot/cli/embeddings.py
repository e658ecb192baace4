"""Training word vectors, and asking them for neighbours and scores."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.common import ColumnOption, Format, FormatOption, print_rows, texts_in
from bot.cli.database import line_database
from bot.cli.progress import progress
from services.language.embeddings import why_no_vectors
from services.language.embeddings.options import EmbeddingMethod, EmbeddingOptions
from services.language.errors import Refusal

if TYPE_CHECKING:
    from services.language.embeddings.corpus import Corpus
    from services.language.embeddings.vectors import Vectors

app = typer.Typer()

_DEFAULTS = EmbeddingOptions()
_WORKERS = min(os.cpu_count() or 1, 8)
_DUMP_SUFFIXES = (".xml", ".bz2")
_SAMPLE_WORDS = 10
_SAMPLE_FROM = 500


@app.command()
def embeddings(
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="A file of texts, - for standard input, or a Wikipedia dump. Default: the line's messages.",
        ),
    ] = None,
    near: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Show its nearest neighbours. May be repeated.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=100, help="How many neighbours to show.")] = 8,
    analogies: Annotated[Path | None, typer.Option(help="Score on a file of four words a line.")] = None,
    wordsim: Annotated[Path | None, typer.Option(help="Score on a file of rated pairs, with tabs.")] = None,
    method: Annotated[
        EmbeddingMethod, typer.Option(help="With character n-grams, or without.")
    ] = _DEFAULTS.method,
    marks: Annotated[bool, typer.Option(help="Keep tone marks, underdots and accents.")] = False,
    variety: Annotated[
        str | None, typer.Option(help="Learn only from this variety. Default for a dump: its commonest.")
    ] = None,
    dimensions: Annotated[int, typer.Option(min=2, max=500, help="Of each vector.")] = _DEFAULTS.dimensions,
    min_count: Annotated[int, typer.Option(min=1, help="Leave out rarer words.")] = _DEFAULTS.min_count,
    epochs: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Default: fewer, the longer the text.")
    ] = None,
    workers: Annotated[
        int, typer.Option(min=1, max=64, help="Threads. With 1, a run can be repeated exactly.")
    ] = _WORKERS,
    save: Annotated[Path | None, typer.Option(help="Write the vectors in word2vec's text format.")] = None,
    load: Annotated[Path | None, typer.Option(help="Use saved vectors, and train nothing.")] = None,
    format: FormatOption = Format.TABLE,
    column: ColumnOption = None,
) -> None:
    """Train word vectors, show nearest neighbours, and score analogy and WordSim files."""
    if reason := why_no_vectors():
        raise Refusal(reason)

    from services.language.embeddings import evaluation
    from services.language.embeddings.trainer import train
    from services.language.embeddings.vectors import Vectors

    # Whatever can be refused is refused before minutes are spent on training.
    if load and (file or save or variety):
        raise Refusal("--load trains nothing. Leave out FILE, --save and --variety, or leave out --load.")
    if save and (save.is_dir() or not os.access(save.parent, os.W_OK)):
        raise Refusal(f"{save} cannot be written. Name a file in a folder that you can write to.")
    if near and (analogies or wordsim) and format == Format.CSV:
        raise Refusal("Neighbours and scores have different columns. Ask for one, or use --format jsonl.")
    questions = analogies and evaluation.read_analogies(analogies, marks)
    pairs = wordsim and evaluation.read_pairs(wordsim, marks)

    if load:
        vectors = Vectors.load(load)
    else:
        corpus = _file_corpus(file, marks, variety, column) if file else _line_corpus(marks, variety)
        if corpus.cut_short:
            typer.echo(f"The text is long, so only its first {corpus.size:,} words are used.", err=True)
        options = EmbeddingOptions(method, dimensions, min_count, epochs, workers)
        vectors = train(
            corpus, options, lambda passages, total: progress(passages, "passages learned", total)
        )
        typer.echo(f"Learned {len(vectors.words):,} vectors from {corpus.size:,} words.", err=True)
    if save:
        vectors.save(save)

    scores = {}
    if questions:
        scores["analogies"] = evaluation.score_analogies(vectors, questions)
    if pairs:
        scores["wordsim"] = evaluation.score_pairs(vectors, pairs)
    if near or not (scores or save):
        print_rows(_neighbour_rows(vectors, near or _sample(vectors), marks, limit, format), format)
    print_rows(({"test": test, **score._asdict()} for test, score in scores.items()), format)


def _file_corpus(file: str, marks: bool, variety: str | None, column: list[str] | None) -> "Corpus":
    from services.language.embeddings.corpus import Corpus, words_of
    from services.language.embeddings.wikipedia import sentences_in
    from services.language.pack import Pack
    from services.language.selection import in_variety

    if is_dump := file.lower().endswith(_DUMP_SUFFIXES):
        texts = sentences_in(Path(file))
    else:
        texts = texts_in(file, column)
    texts = progress(texts, "passages read")
    if is_dump or variety:
        texts = in_variety(texts, Pack.starter(), variety)
    return Corpus(words_of(text, marks) for text in texts)


def _line_corpus(marks: bool, variety: str | None) -> "Corpus":
    from services.analysis.masking import finish_masking
    from services.words.messages import audience_messages, line_corpus, shared_words

    with line_database() as database:
        finish_masking(database)
        listed = shared_words(progress(audience_messages(database), "messages counted"), marks)
        messages = progress(audience_messages(database), "messages read")
        corpus = line_corpus((said for said in messages if variety in (None, said.variety)), listed, marks)
    if not corpus.size:
        which = f"{variety} messages" if variety else "messages"
        raise Refusal(f"The line has no {which} with words that five people have used. Give a FILE instead.")
    return corpus


def _sample(vectors: "Vectors") -> list[str]:
    """Common words, but not only the commonest, which mean little."""
    common = vectors.words[:_SAMPLE_FROM]
    return common[:: -max(1, len(common) // _SAMPLE_WORDS)][:_SAMPLE_WORDS]


def _neighbour_rows(
    vectors: "Vectors", asked: list[str], marks: bool, limit: int, format: Format
) -> Iterator[dict[str, Any]]:
    from services.language.embeddings.corpus import words_of
    from services.language.embeddings.evaluation import covers

    for text in asked:
        phrase = words_of(text, marks)
        found = vectors.neighbours(phrase, limit)
        row = {"word": text, "seen": covers(vectors, [phrase]), "neighbours": [word for word, _ in found]}
        yield row if format == Format.TABLE else row | {"similarities": [cosine for _, cosine in found]}
