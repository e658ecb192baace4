"""Cross-validating a model on labelled messages."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from services.language.analyser import Analyser
from services.language.errors import Refusal
from services.language.ml.features import MAX_TOKENS, Indices
from services.language.ml.optimisation import DesignMatrix, fit_weights, one_hot
from services.language.ml.vocabulary import Vocabulary
from services.language.pack import Pack
from services.language.sentiment import model as sentiment_model
from services.language.text.tokens import words
from services.language.variety import model as variety_model

MAX_LABELS = 50
_BUCKETS = 2**18
_SHRINKAGE = 0.1
_CONTRAST = 0.3
_STEPS = 30


class LabelEvaluation(NamedTuple):
    precision: float
    recall: float
    f1: float
    messages: int


class Evaluation(NamedTuple):
    """Percentages. Precision, recall and F1 are means over the labels."""

    accuracy: float
    precision: float
    recall: float
    f1: float
    labels: dict[str, LabelEvaluation]
    confusion: dict[str, dict[str, int]]
    """For each true label, how often each answer was given."""


def split_into_folds(texts: Sequence[str], labels: Sequence[str], count: int) -> Indices:
    """Each fold has its share of each label. Copies of a message stay together, or they would flatter."""
    sizes = Counter(labels)
    if not 2 <= len(sizes) <= MAX_LABELS:
        raise Refusal(
            f"The file needs 2 to {MAX_LABELS} different labels, and has {len(sizes)}. "
            "Choose the column that holds them with --column label=NAME."
        )
    keys = [" ".join(words(text)) or text for text in texts]
    fold_of: dict[str, int] = {}
    distinct: Counter[str] = Counter()
    for n in sorted(np.random.default_rng(0).permutation(len(texts)).tolist(), key=labels.__getitem__):
        if keys[n] not in fold_of:
            fold_of[keys[n]] = len(fold_of) % count
            distinct[labels[n]] += 1
    if distinct[rarest := min(sizes, key=distinct.__getitem__)] < count:
        raise Refusal(
            f"{count} folds need {count} different messages for each label, and {rarest!r} has "
            f"{distinct[rarest]}. Label more, remove that label, or lower --folds."
        )
    return np.array([fold_of[key] for key in keys])


Answers = Iterator[tuple[Indices, Sequence[str]]]
"""For each fold in turn, its rows and the answers of a model that has not seen them."""


def _each_fold(folds: Indices) -> Iterator[tuple[Indices, Indices]]:
    for fold in range(folds.max() + 1):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def _linear(texts: Sequence[str], labels: Sequence[str], folds: Indices) -> Answers:
    """The variety model's features: words, their letter n-grams, and pairs of words."""
    vocabulary = Vocabulary()
    tokens = vocabulary.split(vocabulary.batch(map(str.split, texts))).openings(MAX_TOKENS)
    design = DesignMatrix.of(*variety_model.features(vocabulary, tokens)[0], _BUCKETS)
    names = sorted(set(labels))
    targets = one_hot(labels, names)
    sample_weights = targets @ (len(labels) / len(names) / targets.sum(axis=0))
    for training, held_out in _each_fold(folds):
        weights = fit_weights(
            design.only(training),
            targets[training],
            sample_weights[training],
            shrinkage=_SHRINKAGE,
            steps=_STEPS,
            contrast=_CONTRAST,
        )
        yield held_out, [names[n] for n in design.only(held_out).scores(weights).argmax(axis=1)]


def _cnn(texts: Sequence[str], labels: Sequence[str], folds: Indices) -> Answers:
    from services.language.experiments.cnn import cnn_answers, train_cnn

    for training, held_out in _each_fold(folds):
        nlp = train_cnn([texts[n] for n in training], [labels[n] for n in training])
        yield held_out, cnn_answers(nlp, [texts[n] for n in held_out])


def _starter(texts: Sequence[str], labels: Sequence[str], folds: Indices) -> Answers:
    """The starter pack as it is, which learns nothing from the file."""
    analyser = Analyser(Pack.starter())
    question = "sentiment" if set(labels) <= set(sentiment_model.LABELS) else "variety"
    if question == "variety" and set(labels).isdisjoint(analyser.varieties):
        raise Refusal(
            f"The starter pack answers only with {', '.join(sentiment_model.LABELS)} "
            "or with a variety's code. Use --model linear for other labels."
        )
    for _, held_out in _each_fold(folds):
        yield (
            held_out,
            [getattr(answer, question) for answer in analyser.analyse([texts[n] for n in held_out])],
        )


MODELS: dict[str, Callable[[Sequence[str], Sequence[str], Indices], Answers]] = {
    "linear": _linear,
    "cnn": _cnn,
    "starter": _starter,
}


def cross_validated(model: str, texts: Sequence[str], labels: Sequence[str], folds: Indices) -> Evaluation:
    outcomes = Counter(
        (labels[n], answer)
        for rows, answers in MODELS[model](texts, labels, folds)
        for n, answer in zip(rows, answers, strict=True)
    )
    names = sorted(set(labels))
    columns = names + sorted({answer for _, answer in outcomes} - set(names))
    counts = np.array([[outcomes[label, answer] for answer in columns] for label in names])
    right, true, given = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)[: len(names)]
    figures = 100 * np.column_stack([right / given.clip(1), right / true, 2 * right / (true + given)])
    precision, recall, f1 = figures.mean(axis=0).round(1).tolist()
    by_label = map(LabelEvaluation, *figures.round(1).T.tolist(), true.tolist())
    return Evaluation(
        round(100 * int(right.sum()) / len(labels), 1),
        precision,
        recall,
        f1,
        dict(zip(names, by_label, strict=True)),
        {label: {answer: outcomes[label, answer] for answer in columns} for label in names},
    )
