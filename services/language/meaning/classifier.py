"""A classifier for a team's own question, from a few hundred labels.

It is ridge regression on a message's terms, meaning and sentiment. Probabilities are calibrated on examples
that were held out.

`encoded` has the encoder's vector for each text, or a row of zeros. With it, training makes a second model
that reads the vector too. A text that has no vector is answered by the first.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from services.language.errors import Refusal
from services.language.meaning import word_vectors
from services.language.meaning.lexicon import TEXTS_AT_ONCE, Lexicon, in_batches
from services.language.ml.features import Arrays, Floats, Indices, Lookup, owners
from services.language.ml.linear import softmax
from services.language.ml.ridge import Design, fit_ridge
from services.language.ml.terms import Bags, TermKind, Terms, as_hashes, kinds
from services.language.pack import Part

MAX_LABELS = 200
MAX_EXAMPLES = 100_000
MOST_ENCODED = 10_000
"""With more examples than this, vectors add little and take much memory, so they are not used."""
_MOST_CHARACTERS = 30_000_000
_MOST_TERMS = 100_000
# How much each counts for, beside 1 for the letters and words.
_SIGNS, _MEANING, _MOOD = 0.33, 0.55, 0.33
_ENOUGH_ENCODED = 0.9
_LARGEST_WEIGHT = np.iinfo(np.int16).max
_WEIGHT_WITH_SEVERAL = 0.67
_THRESHOLDS = 0.05, 0.5
"""Beyond these lie only accidents of a few examples, such as a label that every one has."""
_STEEPNESS = 1.0, 500.0
_FOLDS = 5
_ENOUGH_FOR_ONE_FOLD = 5000
_USUAL_SCALE = 5.0
_FAIRNESS = 0.5
"""At 0 the likeliest label is given. At 1 a rare label is given as readily as a common one."""
_MOST_SURE = 0.99


def train(
    texts: Sequence[str], labels: Sequence[str], lexicon: Lexicon, encoded: Floats | None = None
) -> Part:
    names, answers, counts = np.unique(np.array(labels, object), return_inverse=True, return_counts=True)
    if len(names) < 2:
        raise Refusal("The examples need at least two different labels. Label some more messages.")
    data = {"labels": names.tolist(), "counts": counts.tolist()}
    return _trained(texts, lexicon, encoded, lambda design: _fitted(design, answers, counts), data)


def train_several(
    texts: Sequence[str], labels: Sequence[Collection[str]], lexicon: Lexicon, encoded: Floats | None = None
) -> Part:
    """For `predict_several`: a text may have any number of labels."""
    names = sorted({name for some in labels for name in some})
    if not names or len(texts) < _FOLDS:
        raise Refusal(f"There must be {_FOLDS} examples or more, and some with a label. Label some more.")

    columns = {name: column for column, name in enumerate(names)}
    targets = np.zeros((len(labels), len(names)), np.float32)
    for row, some in zip(targets, labels, strict=True):
        row[[columns[name] for name in some]] = 1
    data = {"labels": names, "several": True}
    return _trained(texts, lexicon, encoded, lambda design: fitted_apart(design, targets), data)


def design_of(texts: Sequence[str], lexicon: Lexicon) -> tuple[Terms, Design]:
    """The texts' commonest terms, and their features: a column for each of those, then the dense ones."""
    from scipy import sparse

    batches = [(some, lexicon.bags(some)) for some in in_batches(texts)]
    terms, uses = np.unique(np.concatenate([bags.terms for _, bags in batches]), return_counts=True)
    if not len(terms):
        raise Refusal("The examples hold no text. Check that the text column is the right one.")
    terms = terms[np.sort(np.argsort(-uses, kind="stable")[:_MOST_TERMS])]

    def spelt(bags: Bags) -> Any:
        columns = np.searchsorted(terms, bags.terms).clip(max=len(terms) - 1).astype(np.int32)
        ends = np.append(bags.starts, len(columns)).astype(np.int32)
        values = term_values(bags, lexicon) * (terms[columns] == bags.terms)
        return sparse.csr_array((values, columns, ends), (len(bags.lengths), len(terms)))

    return terms, Design(
        sparse.vstack([spelt(bags) for _, bags in batches], format="csr"),
        np.vstack([np.hstack(_dense_features(some, bags, lexicon)) for some, bags in batches]),
    )


def _trained(
    texts: Sequence[str],
    lexicon: Lexicon,
    encoded: Floats | None,
    fit: Callable[[Design], tuple[Floats, Floats]],
    data: dict[str, Any],
) -> Part:
    """The second model's weights are further columns of the first's."""
    _check_size(texts, len(data["labels"]))
    terms, design = design_of(texts, lexicon)

    def stored(weights: Floats, bias: Floats) -> Arrays:
        by_term, gist, vectors = np.split(weights[: design.width], [len(terms), -word_vectors.DIMENSIONS])
        step = np.maximum(by_term.max(axis=0), -by_term.min(axis=0)).clip(1e-6) / _LARGEST_WEIGHT
        by_term /= step
        table = Lookup(terms, by_term.round(out=by_term).astype(np.int16)).saved("terms")
        return {**table, "step": step, "gist": gist.copy(), "vectors": vectors.copy(), "bias": bias}

    arrays = stored(*fit(design))
    if encoded is not None and len(texts) <= MOST_ENCODED and encoded.any(axis=1).mean() >= _ENOUGH_ENCODED:
        read = _MEANING * lexicon.space.unwhitened(encoded)
        weights, bias = fit(Design(design.sparse, np.hstack([design.dense, read])))
        arrays = {name: np.hstack([arrays[name], more]) for name, more in stored(weights, bias).items()}
        arrays |= {"terms_keys": terms, "encoder": weights[design.width :].copy()}
    return Part(arrays, data | {"lexicon": lexicon.edition, "vectors": lexicon.vectors_edition})


class Classifier:
    """Safe to share between threads."""

    def __init__(self, part: Part, lexicon: Lexicon) -> None:
        self.labels: list[str] = part.data["labels"]
        self._counts = np.array(part.data.get("counts", ()))
        self.several: bool = part.data.get("several", False)
        terms, self._term_weights = Lookup.load(part.arrays, "terms")
        self._places = Lookup(terms, np.arange(len(terms))[:, None])
        self._step = part.arrays.get("step", 1)
        self._bias = part.arrays["bias"]
        # Weights for one set of word vectors mean nothing for another, so after an upgrade they are unused.
        same_vectors = part.data.get("vectors") == lexicon.vectors_edition
        self._dense_weights = (
            part.arrays["gist"] if part.data["lexicon"] == lexicon.edition else None,
            part.arrays["vectors"] if same_vectors else None,
        )
        self._encoder_weights = part.arrays.get("encoder") if same_vectors else None
        self._lexicon = lexicon

    @property
    def encoder_version(self) -> str | None:
        """That of the vectors which it reads, if it reads any."""
        return None if self._encoder_weights is None else self._lexicon.space.version

    def probabilities(self, texts: Sequence[str], encoded: Floats | None = None) -> NDArray[np.float64]:
        """A row for each text, and a column for each of `labels`."""
        return softmax(self._scores(texts, encoded))

    def predict(self, texts: Sequence[str], encoded: Floats | None = None) -> list[tuple[str, float]]:
        """Each text's label, and the probability that it is right."""
        probabilities = self.probabilities(texts, encoded)
        best = (probabilities / self._counts**_FAIRNESS).argmax(axis=1)
        confidences = probabilities[np.arange(len(best)), best].clip(max=_MOST_SURE).round(3).tolist()
        return list(zip(map(self.labels.__getitem__, best.tolist()), confidences, strict=True))

    def predict_several(
        self, texts: Sequence[str], encoded: Floats | None = None
    ) -> list[tuple[list[str], float]]:
        """Each text's labels, and the probability that just those are right. A blank text has none."""
        scores = self._scores(texts, encoded)
        given = (scores > 0) & np.array([bool(text.strip()) for text in texts], bool)[:, None]
        all_right = np.exp(-np.logaddexp(0, -np.abs(scores)).sum(axis=1, dtype=np.float64))
        confidences = all_right.clip(max=_MOST_SURE).round(3).tolist()
        return [([*compress(self.labels, row)], sure) for row, sure in zip(given, confidences, strict=True)]

    def _scores(self, texts: Sequence[str], encoded: Floats | None) -> NDArray[Any]:
        batches = (slice(start, start + TEXTS_AT_ONCE) for start in range(0, len(texts) or 1, TEXTS_AT_ONCE))
        return np.vstack(
            [self._batch_scores(texts[n], None if encoded is None else encoded[n]) for n in batches]
        )

    def _batch_scores(self, texts: Sequence[str], encoded: Floats | None) -> NDArray[Any]:
        bags = self._lexicon.bags(texts)
        found, places = self._places.find(as_hashes(bags.terms))
        values = term_values(bags, self._lexicon) * found
        scores: NDArray[Any] = np.empty((len(texts), len(self._bias)))
        # Text by text, since a row of 200 weights for each of a batch's terms would take 100 MB.
        for row, start, end in zip(scores, bags.starts, bags.starts + bags.lengths, strict=True):
            row[:] = values[start:end] @ self._term_weights.take(places[start:end, 0], axis=0)
        scores = scores * self._step + self._bias
        for features, weights in zip(
            _dense_features(texts, bags, self._lexicon), self._dense_weights, strict=True
        ):
            if weights is not None:
                scores = scores + features @ weights
        first, second = np.hsplit(scores, [len(self.labels)])
        if encoded is None or self._encoder_weights is None:
            return first
        second += _MEANING * self._lexicon.space.unwhitened(encoded) @ self._encoder_weights
        return np.where(encoded.any(axis=1, keepdims=True), second, first)


def _check_size(texts: Sequence[str], labels: int) -> None:
    if labels > MAX_LABELS:
        raise Refusal(
            f"The examples hold {labels:,} different labels, and the limit is {MAX_LABELS}. "
            "Check that the label column is the right one."
        )
    if len(texts) > MAX_EXAMPLES or sum(map(len, texts)) > _MOST_CHARACTERS:
        raise Refusal(
            f"The limit is {MAX_EXAMPLES:,} examples or {_MOST_CHARACTERS:,} characters. Use a sample."
        )


def term_values(bags: Bags, lexicon: Lexicon) -> Floats:
    """Signs are scaled apart from the letters, or one emoji would be lost among a hundred other terms."""
    is_sign = kinds(bags.terms) == TermKind.SIGN
    groups = 2 * owners(bags.lengths) + is_sign
    rarities = np.where(is_sign, 1, lexicon.rarity(bags.terms))
    shares = rarities / np.bincount(groups, rarities)[groups]
    values: Floats = (np.sqrt(shares) * np.where(is_sign, _SIGNS, 1)).astype(np.float32)
    return values


def _dense_features(texts: Sequence[str], bags: Bags, lexicon: Lexicon) -> tuple[Floats, Floats]:
    """English meaning with sentiment, and meaning in any variety, which adds only noise to English."""
    english, anywhere = lexicon.english_meanings(bags), lexicon.meanings(bags)
    return (
        np.hstack([english.vectors * (_MEANING * english.known)[:, None], _MOOD * lexicon.moods(texts)]),
        anywhere.vectors * (_MEANING * anywhere.known * (1 - english.known**2))[:, None],
    )


def _fitted(design: Design, answers: Indices, counts: Indices) -> tuple[Floats, Floats]:
    """Weights and biases, scaled so that their softmax is as sure as held-out examples warrant."""
    targets = np.eye(len(counts), dtype=np.float32)[answers]
    sample_weights = (len(answers) / len(counts) / counts)[answers].astype(np.float32)
    folds = np.argsort(np.argsort(answers, kind="stable")) % _FOLDS
    tested = (folds == 0) | (len(answers) <= _ENOUGH_FOR_ONE_FOLD)
    weights, bias, held_out = fit_ridge(design, targets, sample_weights, folds, np.unique(folds[tested]))
    scale, offsets = _calibrated(held_out[tested], answers[tested], counts)
    weights *= scale
    return weights, scale * bias + offsets


def fitted_apart(design: Design, targets: Floats) -> tuple[Floats, Floats]:
    """Weights and biases that give each label's log-odds. `targets` has a column of 0 and 1 for each.

    Held-out examples score above 0 as often as people gave the label.
    """
    sample_weights = np.full(len(targets), _WEIGHT_WITH_SEVERAL, np.float32)
    folds = np.arange(len(targets)) % _FOLDS
    tested = (folds == 0) | (len(targets) <= _ENOUGH_FOR_ONE_FOLD)
    weights, bias, held_out = fit_ridge(design, targets, sample_weights, folds, np.unique(folds[tested]))
    held_out, truths = held_out[tested], targets[tested] > 0
    ranks = -truths.sum(axis=0).clip(1)
    thresholds = np.sort(held_out, axis=0)[ranks, np.arange(len(ranks))].clip(*_THRESHOLDS)
    scale = _steepness(held_out - thresholds, truths)
    weights *= scale
    return weights, scale * (bias - thresholds)


def _steepness(scores: Floats, truths: NDArray[np.bool_]) -> float:
    """The scale at which the confidence in whole answers is, on average, the share that are right."""
    from scipy.optimize import brentq

    margins = np.abs(scores[:_ENOUGH_FOR_ONE_FOLD])
    right = (((scores > 0) == truths).all(axis=1).sum() + 0.5) / (len(scores) + 1)

    def excess(scale: float) -> float:
        return float(np.exp(-np.log1p(np.exp(-scale * margins)).sum(axis=1)).mean() - right)

    least, most = _STEEPNESS
    if excess(least) >= 0:
        return least
    return most if excess(most) <= 0 else float(brentq(excess, least, most, rtol=0.01))


def _calibrated(scores: Floats, answers: Indices, counts: Indices) -> tuple[float, Floats]:
    """What to multiply scores by and add to them. With few examples these stay near their usual values."""
    from scipy.optimize import minimize

    learnable = counts[answers] > 1  # a model that never saw a label cannot give it
    scores, truths = scores[learnable], (np.arange(learnable.sum()), answers[learnable])
    usual = np.append(_USUAL_SCALE, np.log(counts))
    penalties = np.append(0.3, np.ones(len(counts)))

    def loss(point: Any) -> tuple[float, Any]:
        errors, pull = softmax(point[0] * scores + point[1:]), penalties * (point - usual)
        cross_entropy = -np.log(errors[truths]).sum()
        errors[truths] -= 1
        gradient = np.append(np.vdot(errors, scores), errors.sum(axis=0)) + pull
        return cross_entropy + pull @ (point - usual) / 2, gradient

    best = minimize(loss, usual, jac=True, bounds=[(0.1, 50)] + [(None, None)] * len(counts), tol=1e-7).x
    return float(best[0]), best[1:]
