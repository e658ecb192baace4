"""The recipe for telling varieties apart."""

import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from services.language.ml.features import Batch, Floats, Indices, Lookup, Spelt, buckets, form_of, owners
from services.language.ml.linear import Linear, length_weights
from services.language.ml.optimisation import DesignMatrix, fit_weights, matrix, one_hot
from services.language.ml.vocabulary import Vocabulary
from services.language.pack import Pack, Part
from services.language.recipes.corpora import WRITTEN, Corpora, Row, sources_of
from services.language.recipes.stacker import FOLDS, fit_stacker, written_rows
from services.language.recipes.variety_grammar import REWRITTEN, respelt_rows, rewritten_rows, texted_rows
from services.language.text.memo import Memo
from services.language.text.tokens import pieces, words
from services.language.varieties import ENGLISH, STARTER_VARIETIES, UNDETERMINED
from services.language.variety.model import (
    DISCOUNT,
    LETTER_ORDERS,
    PART,
    UnigramModel,
    features,
    meta_features,
)

LABELS = [*STARTER_VARIETIES, UNDETERMINED]

_BUCKETS = 2**18
_STEP = 0.06
_SHRINKAGE = 0.1
_LETTER_STEP = 0.25
_MIN_GRAM_COUNT = 1.5
_COMMON_WORDS = 1200
_MIN_MESSAGES = 5
_FEW_MESSAGES = 4000
_SAMPLE_WEIGHTS = {WRITTEN: 2, REWRITTEN: 0.25}
_ENGLISH_WEIGHT = 2.5
"""Taking plain English for a creole offends, and the opposite mistake does not."""
_GUYANESE_LOG_PRIOR = -0.4
"""It has the most real text that is spelt by sound, so it draws its neighbours' too."""
_INVENTED_MESSAGES = 3000
_EVERYDAY_USES = 5
_TEXTED = ("swa", "sheng")
"""Their rewritten words are ones that people type, so those are counted too."""
_MIXED = ("sheng", "hinglish")
"""These keep their English words when they are enciphered, as strange languages borrow too."""
_LOOSELY_LABELLED = ("sentimix", "brighter", "tweeteval")
"""Sources whose rows outside the variety file are often in another language, or add only names."""


class Sample(NamedTuple):
    forms: Sequence[str]
    label: str
    fold: int
    weight: float = 1


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    return {PART: train(*training_rows(corpora))}


def training_rows(corpora: Corpora) -> tuple[list[Row], list[Row]]:
    """Messages to learn from, and more text from which only the use of words is learned."""
    others = [{**row, "variety": UNDETERMINED} for row in corpora.rows("variety/other-languages")]
    messages = corpora.rows("variety/train") + others + written_rows()
    seen = {row["text"] for row in messages}
    more = {row["text"]: row for row in corpora.rows("typing/train") + corpora.rows("sentiment/train")}
    extra = [row for text, row in more.items() if text not in seen and row["source"] not in _LOOSELY_LABELLED]
    made = rewritten_rows(extra) + texted_rows(messages) + respelt_rows(messages)
    return messages + made, extra + corpora.rows("variety/lexicon")


def train(messages: Sequence[Row], extra: Sequence[Row]) -> Part:
    linear, unigrams, held_out, samples = _fit_base_models(messages, extra)
    labels = np.array([LABELS.index(sample.label) for sample in samples])
    sample_weights = _sample_weights(samples) * np.where(labels == LABELS.index(ENGLISH), _ENGLISH_WEIGHT, 1)
    stacker = fit_stacker(held_out, labels, sample_weights, width=64, epochs=18)
    stacker.output_bias[LABELS.index("gyn")] += _GUYANESE_LOG_PRIOR
    rows = [*messages, *extra]
    common = _common_words([row for row in rows if row["source"] != REWRITTEN])
    arrays = {**linear.saved("linear"), **unigrams.saved(), **stacker.saved()}
    return Part(arrays, {"labels": LABELS, "common_words": common}, sources_of(rows))


def _fit_base_models(
    messages: Sequence[Row], extra: Sequence[Row]
) -> tuple[Linear, UnigramModel, Floats, list[Sample]]:
    """The models, and their scores for samples that they were not trained on."""
    rng = random.Random(0)
    whole = _samples(messages)
    real = list(_with_crops(whole, rng))
    samples = real + list(_with_crops(_invented(whole, rng), rng))
    texts = [sample for sample in whole if sample.weight >= 1 or sample.label in _TEXTED] + _samples(extra)

    vocabulary = Vocabulary()
    (everything, spelt, pairs), forms = features(
        vocabulary, vocabulary.batch(s.forms for s in samples + texts)
    )
    batch, text_batch = everything.only(slice(len(samples))), everything.only(slice(len(samples), None))
    pairs = pairs[: len(batch.rows)]
    design = DesignMatrix.of(batch, spelt, pairs, _BUCKETS)
    targets, sample_weights = one_hot([sample.label for sample in real], LABELS), _sample_weights(real)
    folds, text_folds = (np.array([sample.fold for sample in both]) for both in (samples, texts))
    text_labels = np.array([LABELS.index(text.label) for text in texts])

    def fitted(left_out: int) -> tuple[Linear, UnigramModel]:
        kept = np.flatnonzero(folds[: len(real)] != left_out)
        weights = fit_weights(
            design.only(kept), targets[kept], sample_weights[kept], shrinkage=_SHRINKAGE, steps=60
        )
        counts = _counts(text_batch, text_labels, text_folds != left_out, len(forms))
        return Linear.rounded(weights, _STEP), _fit_unigrams(forms, counts)

    held_out = []
    for fold in range(FOLDS):
        linear, unigrams = fitted(fold)
        held = folds == fold
        scores = design.uses[held] @ linear.of_words(spelt) + design.pairs[held] @ linear.weights()
        uses = design.uses[held] / length_weights(batch)[held]
        held_out.append(meta_features(scores, uses @ unigrams.of_words(spelt)))
    return *fitted(FOLDS), np.vstack(held_out), sorted(samples, key=lambda sample: sample.fold)


def _samples(rows: Sequence[Row]) -> list[Sample]:
    """Messages with the same words share a fold, so that a copy never vouches for its original."""
    forms_of = Memo[str, list[str]](lambda chunk: [form_of(token) for token in pieces(chunk)])

    def read(text: str) -> list[str]:
        return [form for chunk in text.split() for form in forms_of[chunk] if form]

    samples = []
    for row in rows:
        forms = read(row["text"])
        original = read(row["original"]) if "original" in row else forms
        fold = zlib.crc32(" ".join(_words(original)).encode()) % FOLDS
        samples.append(Sample(forms, row["variety"], fold, _SAMPLE_WEIGHTS.get(row["source"], 1)))
    return samples


def _words(forms: Sequence[str]) -> list[str]:
    return [form for form in forms if form[0].isalnum()]


def _with_crops(samples: Sequence[Sample], rng: random.Random) -> Iterator[Sample]:
    """Each message, its opening and a few words from within it: texts are short and unpunctuated."""
    sizes = _sizes(samples)
    for sample in samples:
        if sample.weight == _SAMPLE_WEIGHTS[REWRITTEN]:  # a crop might lose the one word that was changed
            yield sample
        elif words := _words(sample.forms):
            yield sample
            yield sample._replace(forms=words[:3], weight=sample.weight / 2)
            for _ in range(2 if sizes[sample.label] < _FEW_MESSAGES else 1):
                length = rng.randint(2, 7)
                start = rng.randint(0, max(0, len(words) - length))
                yield sample._replace(forms=words[start : start + length], weight=sample.weight / 4)


def _invented(samples: Sequence[Sample], rng: random.Random) -> list[Sample]:
    """Real messages with their letters swapped about, to show the stacker what a strange language is like."""
    english = Counter(form for sample in samples if sample.label == ENGLISH for form in sample.forms)
    borrowed = {form for form, count in english.items() if count >= _EVERYDAY_USES and len(form) > 3}
    invented = []
    for sample in rng.sample(samples, min(_INVENTED_MESSAGES, len(samples))):
        letters = [*"aeiou"], [*"bdfghklmnprstwyz"]
        swapped = [letter for kind in letters for letter in rng.sample(kind, len(kind))]
        cipher = str.maketrans("".join(letters[0] + letters[1]), "".join(swapped))
        kept = borrowed if sample.label in _MIXED else ()
        forms = [form if form in kept else form.translate(cipher) for form in sample.forms]
        invented.append(Sample(forms, UNDETERMINED, sample.fold))
    return invented


def _sizes(samples: Sequence[Sample]) -> dict[str, float]:
    sizes = dict.fromkeys(LABELS, 0.0)
    for sample in samples:
        sizes[sample.label] += sample.weight
    return sizes


def _sample_weights(samples: Sequence[Sample]) -> Floats:
    """Thin varieties count for more, though not for as much as the others."""
    sizes = _sizes(samples)
    sample_weights = np.array([s.weight / sizes[s.label] ** 0.5 for s in samples], np.float32)
    return sample_weights / np.float32(sample_weights.mean())


def _counts(batch: Batch, labels: Indices, kept: Indices, words: int) -> Floats:
    cells = (batch.rows * len(LABELS) + np.repeat(labels, batch.lengths))[np.repeat(kept, batch.lengths)]
    return np.bincount(cells, minlength=words * len(LABELS)).reshape(words, -1).astype(np.float32)


def _fit_unigrams(forms: Sequence[str], counts: Floats) -> UnigramModel:
    """`counts` has a row for each form and a column for each variety."""
    kept = np.flatnonzero(counts.any(axis=1) & np.array([form[:1].isalpha() for form in forms]))
    spelt, counts = Spelt.of([forms[row] for row in kept.tolist()]), counts[kept]
    totals = counts.sum(axis=0) + 1
    roots = np.sqrt(counts).round().clip(max=255).astype(np.uint8)
    unseen = (DISCOUNT * (counts > 0).sum(axis=0, dtype=np.float32) + 1) / totals
    return UnigramModel(Lookup.of(spelt.words, roots), totals, unseen, _letter_model(spelt, np.log1p(counts)))


def _letter_model(spelt: Spelt, word_weights: Floats) -> Linear:
    """A smoothed n-gram model of letters, in a form that is summed like any linear model.

    An n-gram's weight is what its first letter adds to the log probability of its last.
    """
    weights = np.zeros((_BUCKETS, word_weights.shape[1]), np.float32)
    commonest = np.zeros(_BUCKETS)
    word = owners(spelt.lengths)
    shorter = None
    for grams in spelt.grams[:LETTER_ORDERS]:
        hashes, first, which = np.unique(grams, return_index=True, return_inverse=True)
        counts = matrix(np.ones(len(word)), which, word, (len(hashes), len(word_weights))) @ word_weights
        if shorter is None:
            probabilities = (counts + 0.1) / (counts.sum(axis=0) + 1)
            gain = np.log(probabilities)
        else:
            shorter_which, shorter_counts, shorter_probabilities = shorter
            context = shorter_counts[shorter_which[first - 1]]
            fallback = shorter_probabilities[shorter_which[first]]
            doubt = 3 * np.sqrt(context) + 1
            probabilities = (counts + doubt * fallback) / (context + doubt)
            gain = np.log(probabilities / fallback)
        shorter = which, counts, probabilities

        # Where n-grams share a bucket, the commonest has it.
        uses, places = counts.sum(axis=1), buckets(hashes, _BUCKETS)
        order = np.argsort(uses)
        order = order[(uses > np.maximum(commonest[places], _MIN_GRAM_COUNT))[order] & (hashes[order] != 0)]
        weights[places[order]], commonest[places[order]] = gain[order], uses[order]
    return Linear.rounded(weights, _LETTER_STEP)


def _common_words(rows: Sequence[Row]) -> dict[str, dict[str, int]]:
    """How many messages use each variety's commonest words. Retraining rehearses on these."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        counts[row["variety"]].update(sorted(set(filter(str.isalpha, words(row["text"])))))
    return {
        variety: {word: n for word, n in found.most_common(_COMMON_WORDS) if n >= _MIN_MESSAGES}
        for variety, found in counts.items()
    }
