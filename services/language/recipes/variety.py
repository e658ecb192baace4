"""The recipe for telling varieties apart."""

import random
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from services.language.ml.features import Batch, Floats, Indices, form_of
from services.language.ml.linear import Linear, length_weights
from services.language.ml.optimisation import DesignMatrix, fit_weights, one_hot
from services.language.ml.vocabulary import Vocabulary
from services.language.pack import Pack, Part
from services.language.recipes.corpora import Corpora, Row, sources_of
from services.language.recipes.stacker import FOLDS, WRITTEN, fit_stacker, written_rows
from services.language.recipes.variety_grammar import REWRITTEN, rewritten_rows
from services.language.recipes.variety_usage import common_words, fit_usage
from services.language.text.memo import Memo
from services.language.text.tokens import pieces
from services.language.varieties import ENGLISH, STARTER_VARIETIES, UNDETERMINED
from services.language.variety.model import PART, Usage, features, opinions

LABELS = [*STARTER_VARIETIES, UNDETERMINED]

_BUCKETS = 2**18
_STEP = 0.06
_SHRINKAGE = 0.1
_FEW_MESSAGES = 4000
_IMPORTANCE = {WRITTEN: 2, REWRITTEN: 0.25}
_ENGLISH_IMPORTANCE = 2.5
"""Taking plain English for a creole offends, and the opposite mistake does not."""
_INVENTED_MESSAGES = 3000
_EVERYDAY_USES = 5
_MIXED = ("sheng", "hinglish")
"""These keep their English words when they are enciphered, as strange languages borrow too."""
_LOOSELY_LABELLED = ("sentimix", "brighter", "tweeteval")
"""Sources whose rows outside the variety file are often in another language, or add only names."""


class Sample(NamedTuple):
    forms: Sequence[str]
    label: str
    fold: int
    importance: float = 1


class Evidence(NamedTuple):
    """The models, and their opinions of samples that they were not trained on."""

    linear: Linear
    usage: Usage
    opinions: Floats
    samples: list[Sample]


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    return {PART: train(*training_rows(corpora))}


def training_rows(corpora: Corpora) -> tuple[list[Row], list[Row]]:
    """Messages to learn from, and more text from which only the use of words is learned."""
    others = [{**row, "variety": UNDETERMINED} for row in corpora.rows("variety/other-languages")]
    messages = corpora.rows("variety/train") + others + written_rows()
    seen = {row["text"] for row in messages}
    more = {row["text"]: row for row in corpora.rows("typing/train") + corpora.rows("sentiment/train")}
    extra = [row for text, row in more.items() if text not in seen and row["source"] not in _LOOSELY_LABELLED]
    return messages + rewritten_rows(extra), extra + corpora.rows("variety/lexicon")


def train(messages: Sequence[Row], extra: Sequence[Row]) -> Part:
    linear, usage, held_out, samples = gather(messages, extra)
    labels = np.array([LABELS.index(sample.label) for sample in samples])
    importance = _importance(samples) * np.where(labels == LABELS.index(ENGLISH), _ENGLISH_IMPORTANCE, 1)
    judge = fit_stacker(held_out, labels, importance, width=64, epochs=18)
    rows = [*messages, *extra]
    return Part(
        {**linear.saved("linear"), **usage.saved(), **judge.saved()},
        {"labels": LABELS, "common_words": common_words([row for row in rows if row["source"] != REWRITTEN])},
        sources_of(rows),
    )


def gather(messages: Sequence[Row], extra: Sequence[Row]) -> Evidence:
    chance = random.Random(0)
    whole = _samples(messages)
    real = list(_with_crops(whole, chance))
    samples = real + list(_with_crops(_invented(whole, chance), chance))
    texts = [sample for sample in whole if sample.importance >= 1] + _samples(extra)

    vocabulary = Vocabulary()
    (everything, spelt, pairs), forms = features(
        vocabulary, vocabulary.batch(s.forms for s in samples + texts)
    )
    batch, text_batch = everything.only(slice(len(samples))), everything.only(slice(len(samples), None))
    pairs = pairs[: len(batch.rows)]
    design = DesignMatrix.of(batch, spelt, pairs, _BUCKETS)
    targets, importance = one_hot([sample.label for sample in real], LABELS), _importance(real)
    folds, text_folds = (np.array([sample.fold for sample in both]) for both in (samples, texts))
    text_labels = np.array([LABELS.index(text.label) for text in texts])

    def fitted(left_out: int) -> tuple[Linear, Usage]:
        kept = np.flatnonzero(folds[: len(real)] != left_out)
        weights = fit_weights(
            design.only(kept), targets[kept], importance[kept], shrinkage=_SHRINKAGE, steps=60
        )
        counts = _counts(text_batch, text_labels, text_folds != left_out, len(forms))
        return Linear.rounded(weights, _STEP), fit_usage(forms, counts)

    held_out = []
    for fold in range(FOLDS):
        linear, usage = fitted(fold)
        held = folds == fold
        scores = design.uses[held] @ linear.of_words(spelt) + design.pairs[held] @ linear.weights()
        uses = design.uses[held] / length_weights(batch)[held]
        held_out.append(opinions(scores, uses @ usage.of_words(spelt)))
    return Evidence(*fitted(FOLDS), np.vstack(held_out), sorted(samples, key=lambda sample: sample.fold))


def _samples(rows: Sequence[Row]) -> list[Sample]:
    """Messages with the same words share a fold, so that a copy never vouches for its original."""
    forms_of = Memo[str, list[str]](lambda chunk: [form_of(token) for token in pieces(chunk)])
    samples = []
    for row in rows:
        forms = [form for chunk in row["text"].split() for form in forms_of[chunk] if form]
        fold = zlib.crc32(" ".join(_words(forms)).encode()) % FOLDS
        samples.append(Sample(forms, row["variety"], fold, _IMPORTANCE.get(row["source"], 1)))
    return samples


def _words(forms: Sequence[str]) -> list[str]:
    return [form for form in forms if form[0].isalnum()]


def _with_crops(samples: Sequence[Sample], chance: random.Random) -> Iterator[Sample]:
    """Each message, its opening and a few words from within it: texts are short and unpunctuated."""
    sizes = _sizes(samples)
    for sample in samples:
        if sample.importance == _IMPORTANCE[REWRITTEN]:  # a crop might lose the one word that was changed
            yield sample
        elif words := _words(sample.forms):
            yield sample
            yield sample._replace(forms=words[:3], importance=sample.importance / 2)
            for _ in range(2 if sizes[sample.label] < _FEW_MESSAGES else 1):
                length = chance.randint(2, 7)
                start = chance.randint(0, max(0, len(words) - length))
                yield sample._replace(forms=words[start : start + length], importance=sample.importance / 4)


def _invented(samples: Sequence[Sample], chance: random.Random) -> list[Sample]:
    """Real messages with their letters swapped about, to show the judge what a strange language is like."""
    english = Counter(form for sample in samples if sample.label == ENGLISH for form in sample.forms)
    borrowed = {form for form, count in english.items() if count >= _EVERYDAY_USES and len(form) > 3}
    invented = []
    for sample in chance.sample(samples, min(_INVENTED_MESSAGES, len(samples))):
        letters = [*"aeiou"], [*"bdfghklmnprstwyz"]
        swapped = [letter for kind in letters for letter in chance.sample(kind, len(kind))]
        cipher = str.maketrans("".join(letters[0] + letters[1]), "".join(swapped))
        kept = borrowed if sample.label in _MIXED else ()
        forms = [form if form in kept else form.translate(cipher) for form in sample.forms]
        invented.append(Sample(forms, UNDETERMINED, sample.fold))
    return invented


def _sizes(samples: Sequence[Sample]) -> dict[str, float]:
    sizes = dict.fromkeys(LABELS, 0.0)
    for sample in samples:
        sizes[sample.label] += sample.importance
    return sizes


def _importance(samples: Sequence[Sample]) -> Floats:
    """Thin varieties count for more, though not for as much as the others."""
    sizes = _sizes(samples)
    importance = np.array([s.importance / sizes[s.label] ** 0.5 for s in samples], np.float32)
    return importance / np.float32(importance.mean())


def _counts(batch: Batch, labels: Indices, kept: Indices, words: int) -> Floats:
    cells = (batch.rows * len(LABELS) + np.repeat(labels, batch.lengths))[np.repeat(kept, batch.lengths)]
    return np.bincount(cells, minlength=words * len(LABELS)).reshape(words, -1).astype(np.float32)
