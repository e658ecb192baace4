"""The recipe for sentiment."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from services.language.data import written
from services.language.ml.features import Floats, Indices, Lookup, Spelt, form_of, salts_of
from services.language.ml.linear import Linear
from services.language.ml.optimisation import DesignMatrix, fit_weights, one_hot
from services.language.pack import Pack, Part
from services.language.reader import Reader
from services.language.recipes.corpora import WRITTEN, Corpora, Row, sources_of
from services.language.recipes.sentiment_vectors import WordMeanings
from services.language.recipes.stacker import FOLDS, ensemble, fit_stacker, written_rows
from services.language.sentiment.model import LABELS, PART, Featuriser, Polarity, with_groups
from services.language.text.tokens import words
from services.language.varieties import ENGLISH, UNDETERMINED

_BUCKETS = 2**19
_STEP = 0.03
_COUNTED_SCALE = 0.1
_COUNTED_PRIOR = 4
_SHARED_SHRINKAGE = 0.6
_OWN_SHRINKAGE = 0.3
_SAMPLE_WEIGHTS = {WRITTEN: 4}
_STACKERS = 4
_STRONG_RATING = 2.5
_LONGEST_GLOSS = 4
_COMMON_IN_ENGLISH = 3


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    return {PART: train(corpora.rows("sentiment/train"), corpora, pack)}


def train(labelled: Sequence[Row], corpora: Corpora, pack: Pack) -> Part:
    lists = written("sentiment.toml")
    data: dict[str, Any] = {
        "labelled": sorted({ENGLISH, *(row["variety"] for row in labelled)}),
        "negators": [word for file in lists.values() for word in file.get("negators", "").split()],
        "glosses": _glosses(lists),
        "denials": {
            variety: file["denials"]
            for owner, file in lists.items()
            if "denials" in file
            for variety in (owner, *file.get("shared_with", ()))
        },
        "tests": [word for file in lists.values() for word in file.get("tests", "").split()],
        "results": {word: to for file in lists.values() for word, to in file.get("results", {}).items()},
    }
    messages = [*labelled, *(row for row in written_rows() if row["variety"] != UNDETERMINED)]
    word_lists = corpora.rows("sentiment/lexicon") + [
        {"text": word, "variety": variety, "sentiment": label, "source": WRITTEN}
        for owner, file in lists.items()
        for variety in (data["labelled"] if owner == ENGLISH else [owner, *file.get("shared_with", ())])
        for label, listed in file.get("words", {}).items()
        for word in listed.split()
    ]
    word_lists += _rated_words(data["labelled"])
    polarity, held_out, groups = _fit_base_models(messages, word_lists, data, pack)
    labels = np.array([LABELS.index(row["sentiment"]) for row in messages])
    weights = _sample_weights(messages, groups) * _balance(groups, labels)
    inputs = with_groups(held_out, groups, len(data["labelled"]))
    stackers = [fit_stacker(inputs, labels, weights, width=32, epochs=15, seed=n) for n in range(_STACKERS)]

    lexicon = corpora.rows("variety/lexicon")
    borrowed = _borrowed(lexicon, labelled, polarity)
    arrays = {**polarity.saved(), **ensemble(stackers).saved(), **borrowed.saved("borrowed")}
    return Part(arrays, data, sources_of(messages + word_lists + lexicon))


def _fit_base_models(
    rows: Sequence[Row], word_lists: Sequence[Row], data: Mapping[str, Any], pack: Pack
) -> tuple[Polarity, Floats, Indices]:
    """The models, their scores for rows that they were not trained on, and each row's group."""
    # Messages are read as they will be in use: in the variety that the pack takes them for, and normalised.
    reader = Reader(pack)
    reading = reader.read([row["text"] for row in rows])
    featuriser = Featuriser(reader.vocabulary, reader.labels, data, data["glosses"])
    word_batch = featuriser.batch(reading.standards, reading.likeliest)
    (batch, spelt, pairs), negated, salts = featuriser.features(word_batch)
    groups = featuriser.groups[reading.likeliest]
    shared = DesignMatrix.of(batch, spelt, pairs, _BUCKETS)
    own = DesignMatrix.of(batch, spelt.salted(salts), np.zeros_like(pairs), _BUCKETS)
    targets = one_hot([row["sentiment"] for row in rows], LABELS)
    sample_weights = _sample_weights(rows, groups)
    priors = np.array([targets[groups == group].mean(axis=0) for group in range(groups.max() + 1)])[groups]
    folds = np.array([zlib.crc32(" ".join(words(row["text"])[:8]).encode()) % FOLDS for row in rows])

    listed = _listed(word_lists, {word for row in rows for word in words(row["text"])})

    forms = reader.vocabulary.strings(np.unique(word_batch.rows) // len(reader.labels))
    meanings = WordMeanings(pack, forms, shared.uses, groups)

    def fitted(left_out: int) -> Polarity:
        kept = np.flatnonzero(folds != left_out)
        shared_weights, own_weights = (
            fit_weights(
                design.only(kept),
                targets[kept],
                sample_weights[kept],
                shrinkage=shrinkage,
                steps=40,
                contrast=0.6,
                offsets=np.log(priors[kept]),
            )
            for design, shrinkage in ((shared, _SHARED_SHRINKAGE), (own, _OWN_SHRINKAGE))
        )
        counted = _naive_bayes(own.only(kept), targets[kept], priors[kept])
        return Polarity(
            Linear.rounded(shared_weights, _STEP),
            Linear.rounded(np.hstack([own_weights, counted]), _STEP),
            listed,
            meanings.polarities(kept, targets.argmax(axis=1), sample_weights),
        )

    meta_features = [
        polarity.meta_features(batch, polarity.of_words(spelt, salts)[batch.rows], pairs, negated)
        for polarity in map(fitted, range(FOLDS))
    ]
    held_out = np.choose(folds[:, None], meta_features)
    return fitted(FOLDS), held_out, groups


def _glosses(lists: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, str]]:
    return {
        variety: dict(pair.replace("_", " ").split("=") for pair in file["glosses"].split())
        for owner, file in lists.items()
        if "glosses" in file
        for variety in (owner, *file.get("shared_with", ()))
    }


def _listed(word_lists: Sequence[Row], forms: Collection[str]) -> Lookup:
    @cache
    def inflected(word: str) -> list[str]:
        return (
            [form_of(form) for form in forms if word[1:] in form] if word.startswith("-") else [form_of(word)]
        )

    found: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for row in word_lists:
        for form in inflected(row["text"]):
            found[form, row["variety"]].setdefault(row["sentiment"], row.get("strength", 1))
    listed, varieties = zip(*found, strict=True)
    marks = [[strengths.get("negative", 0), strengths.get("positive", 0)] for strengths in found.values()]
    return Lookup.of(Spelt.of(listed).words * salts_of(varieties), np.array(marks, np.float16))


def _rated_words(varieties: Sequence[str]) -> list[Row]:
    """VADER's English words. Short ones are left to English, as they often spell something else."""
    lexicon = files("vaderSentiment").joinpath("vader_lexicon.txt").read_text(encoding="utf-8")
    ratings = {
        word: float(rating) for word, rating, *_ in (line.split("\t") for line in lexicon.splitlines())
    }
    return [
        {
            "text": word,
            "variety": variety,
            "sentiment": "positive" if rating > 0 else "negative",
            "strength": abs(rating) / _STRONG_RATING,
            "source": "vader",
        }
        for word, rating in ratings.items()
        if word.isalpha() and len(word) > 2
        for variety in (varieties if len(word) > 4 else [ENGLISH])
    ]


def _sample_weights(rows: Sequence[Row], groups: Indices) -> Floats:
    """Varieties with few labels count for more, though not for as much as the others."""
    sample_weights = np.bincount(groups)[groups] ** -0.5
    sample_weights *= [_SAMPLE_WEIGHTS.get(row["source"], 1) for row in rows] / sample_weights.mean()
    return sample_weights.astype(np.float32)


def _balance(groups: Indices, labels: Indices) -> Floats:
    """A line's mix of sentiments is not the corpus's, so the stacker is told part of that mix."""
    cells = groups * len(LABELS) + labels
    balance: Floats = (np.bincount(groups)[groups] / np.bincount(cells)[cells]) ** 0.3
    return balance


def _naive_bayes(design: DesignMatrix, targets: Floats, priors: Floats) -> Floats:
    """The log of how much more often each bucket has each label than its variety at large does."""
    expected = design.counts(priors) + 1e-9
    expected /= expected.sum(axis=1, keepdims=True)
    ratios = np.log(design.counts(targets) / expected + _COUNTED_PRIOR)
    weights: Floats = (ratios - ratios.mean(axis=1, keepdims=True)) * _COUNTED_SCALE
    return weights


def _borrowed(lexicon: Sequence[Row], labelled: Sequence[Row], polarity: Polarity) -> Lookup:
    """Each dialect word takes the scores of its English gloss. The gloss itself is not kept."""
    english = Counter(word for row in labelled if row["variety"] == ENGLISH for word in words(row["text"]))
    entries = [
        (form_of(row["text"]), row["variety"], gloss)
        for row in lexicon
        if row["text"].isalpha() and english[form_of(row["text"])] < _COMMON_IN_ENGLISH
        if 0 < len(gloss := words(row["english"].partition(".")[0])) <= _LONGEST_GLOSS
    ]
    forms, varieties, glosses = zip(*entries, strict=True)
    spelt = Spelt.of([form_of(word) for gloss in glosses for word in gloss])
    scores = polarity.of_words(spelt, salts_of([ENGLISH] * len(spelt.words)))
    lengths = np.array([len(gloss) for gloss in glosses])
    sums = np.add.reduceat(scores, np.cumsum(lengths) - lengths)
    return Lookup.of(Spelt.of(forms).words * salts_of(varieties), sums.astype(np.float16))
