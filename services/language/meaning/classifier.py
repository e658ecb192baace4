"""A classifier for a team's own question, from a few hundred labels.

It is ridge regression on a message's terms, meaning and sentiment. Probabilities are calibrated on examples
that were held out.

`encoded` has the encoder's vector for each text, or a row of zeros. With it, training makes a second model
that reads the vector too. A text that has no vector is answered by the first.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import compress, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from services.language.errors import Refusal
from services.language.meaning import space, word_vectors
from services.language.meaning.lexicon import TEXTS_AT_ONCE, Lexicon, in_batches
from services.language.ml.features import Floats, Indices, Lookup, owners
from services.language.ml.linear import softmax
from services.language.ml.terms import Bags, TermKind, as_hashes, kinds
from services.language.pack import Part

MAX_LABELS = 100
MAX_EXAMPLES = 100_000
MOST_ENCODED = 10_000
"""With more examples than this, vectors add little and take much memory, so they are not used."""
_MOST_CHARACTERS = 30_000_000
_MOST_TERMS = 100_000
# How much each counts for, beside 1 for the letters and words.
_SIGNS, _MEANING, _MOOD = 0.33, 0.55, 0.33
_ENOUGH_ENCODED = 0.9
_SHRINKAGE = 2
_TOLERANCE, _MOST_STEPS = 1e-3, 200
_WEIGHT_WITH_SEVERAL = 0.67
_THRESHOLDS = 0.05, 0.5
"""Beyond these lie only accidents of a few examples, such as a label that every one has."""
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

    def fit(design: Any) -> tuple[Floats, Floats]:
        return _fitted_apart(
            design, np.array([[name in some for name in names] for some in labels], np.float32)
        )

    return _trained(texts, lexicon, encoded, fit, {"labels": names})


def _trained(
    texts: Sequence[str],
    lexicon: Lexicon,
    encoded: Floats | None,
    fit: Callable[[Any], tuple[Floats, Floats]],
    data: dict[str, Any],
) -> Part:
    """The second model's weights are further columns of the first's."""
    from scipy import sparse

    _check_size(texts, len(data["labels"]))
    batches = [(some, lexicon.bags(some)) for some in in_batches(texts)]
    terms, uses = np.unique(np.concatenate([bags.terms for _, bags in batches]), return_counts=True)
    if not len(terms):
        raise Refusal("The examples hold no text. Check that the text column is the right one.")
    terms = terms[np.sort(np.argsort(-uses, kind="stable")[:_MOST_TERMS])]

    def rows_of(some: Sequence[str], bags: Bags) -> Any:
        columns = np.searchsorted(terms, bags.terms).clip(max=len(terms) - 1).astype(np.int32)
        ends = np.append(bags.starts, len(columns)).astype(np.int32)
        values = _term_values(bags, lexicon) * (terms[columns] == bags.terms)
        spelt = sparse.csr_array((values, columns, ends), (len(some), len(terms)))
        dense = sparse.csr_array(np.hstack(_dense_features(some, bags, lexicon)))
        return sparse.hstack([spelt, dense], format="csr")

    design = sparse.vstack([*starmap(rows_of, batches)], format="csr")
    weights, bias = fit(design)
    arrays = {}
    if encoded is not None and len(texts) <= MOST_ENCODED and encoded.any(axis=1).mean() >= _ENOUGH_ENCODED:
        read = _MEANING * lexicon.space.unwhitened(encoded)
        second, second_bias = fit(sparse.hstack([design, sparse.csr_array(read)], format="csr"))
        second, arrays["encoder"] = np.split(second, [-space.DIMENSIONS])
        weights, bias = np.hstack([weights, second]), np.append(bias, second_bias)
    by_term, arrays["gist"], arrays["vectors"] = np.split(weights, [len(terms), -word_vectors.DIMENSIONS])
    arrays |= {**Lookup(terms, by_term).saved("terms"), "bias": bias}
    return Part(arrays, data | {"lexicon": lexicon.edition, "vectors": lexicon.vectors_edition})


class Classifier:
    """Safe to share between threads."""

    def __init__(self, part: Part, lexicon: Lexicon) -> None:
        self.labels: list[str] = part.data["labels"]
        self._counts = np.array(part.data.get("counts", ()))
        self._terms = Lookup.load(part.arrays, "terms")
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

    def predict_several(self, texts: Sequence[str], encoded: Floats | None = None) -> list[list[str]]:
        """Each text's labels, from a model that `train_several` made. A blank text has none."""
        given = (self._scores(texts, encoded) > 0) & np.array([bool(t.strip()) for t in texts], bool)[:, None]
        return [[*compress(self.labels, row)] for row in given]

    def _scores(self, texts: Sequence[str], encoded: Floats | None) -> NDArray[Any]:
        batches = (slice(start, start + TEXTS_AT_ONCE) for start in range(0, len(texts) or 1, TEXTS_AT_ONCE))
        return np.vstack(
            [self._batch_scores(texts[n], None if encoded is None else encoded[n]) for n in batches]
        )

    def _batch_scores(self, texts: Sequence[str], encoded: Floats | None) -> NDArray[Any]:
        bags = self._lexicon.bags(texts)
        _, by_term = self._terms.find(as_hashes(bags.terms))
        scores: NDArray[Any] = bags.sums(by_term * _term_values(bags, self._lexicon)[:, None]) + self._bias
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


def _term_values(bags: Bags, lexicon: Lexicon) -> Floats:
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


def _fitted(design: Any, answers: Indices, counts: Indices) -> tuple[Floats, Floats]:
    """Weights and biases, scaled so that their softmax is as sure as held-out examples warrant."""
    targets = np.eye(len(counts), dtype=np.float32)[answers]
    sample_weights = (len(answers) / len(counts) / counts)[answers].astype(np.float32)
    folds = np.argsort(np.argsort(answers, kind="stable")) % _FOLDS
    tested = (folds == 0) | (len(answers) < _ENOUGH_FOR_ONE_FOLD)
    held_out = _held_out(design, targets, sample_weights, folds, np.unique(folds[tested]))
    scale, offsets = _calibrated(held_out[tested], answers[tested], counts)
    weights, bias = _ridge(design, targets, sample_weights)
    return (scale * weights).astype(np.float32), scale * bias + offsets


def _fitted_apart(design: Any, targets: Floats) -> tuple[Floats, Floats]:
    """Weights and biases, such that held-out examples score above 0 as often as people gave each label."""
    sample_weights = np.full(len(targets), _WEIGHT_WITH_SEVERAL, np.float32)
    held_out = _held_out(design, targets, sample_weights, np.arange(len(targets)) % _FOLDS, range(_FOLDS))
    counts = targets.sum(axis=0).astype(int)
    thresholds = np.sort(held_out, axis=0)[-counts, np.arange(len(counts))]
    weights, bias = _ridge(design, targets, sample_weights)
    return weights, bias - thresholds.clip(*_THRESHOLDS)


def _held_out(
    design: Any, targets: Floats, sample_weights: Floats, folds: Indices, tested: Iterable[int]
) -> Floats:
    """The scores of the tested folds, each from a model that did not see it."""
    scores = np.empty_like(targets)
    for fold in tested:
        weights, bias = _ridge(*(rows[folds != fold] for rows in (design, targets, sample_weights)))
        scores[folds == fold] = design[folds == fold] @ weights + bias
    return scores


def _ridge(design: Any, targets: Floats, sample_weights: Floats) -> tuple[Floats, Floats]:
    """scikit-learn's takes 30 to 60 MB more, which puts a line that is training past 700 MB."""
    from scipy.sparse.linalg import LinearOperator, cg

    shares = sample_weights / sample_weights.sum()
    centre, usual, shape = design.T @ shares, shares @ targets, (design.shape[1], targets.shape[1])

    def gathered(errors: Floats) -> Any:
        errors = sample_weights[:, None] * errors
        return (design.T @ errors - np.outer(centre, errors.sum(axis=0))).ravel()

    def applied(flat: Floats) -> Any:
        weights = flat.reshape(shape)
        return gathered(design @ weights - centre @ weights) + _SHRINKAGE * flat

    wanted = gathered(targets - usual)
    equations = LinearOperator((len(wanted), len(wanted)), applied, dtype=np.float32)
    weights = cg(equations, wanted, rtol=_TOLERANCE, maxiter=_MOST_STEPS)[0].reshape(shape)
    return weights, usual - centre @ weights


def _calibrated(scores: Floats, answers: Indices, counts: Indices) -> tuple[float, Floats]:
    """What to multiply scores by and add to them. With few examples these stay near their usual values."""
    from scipy.optimize import minimize

    targets = np.eye(len(counts))[answers]
    learnable = counts[answers] > 1  # a model that never saw a label cannot give it
    usual = np.append(_USUAL_SCALE, np.log(counts))
    penalties = np.append(0.3, np.ones(len(counts)))

    def loss(point: Any) -> tuple[float, Any]:
        probabilities = softmax(point[0] * scores + point[1:])
        errors, pull = (probabilities - targets)[learnable], penalties * (point - usual)
        cross_entropy = -np.log((probabilities * targets).sum(axis=1)[learnable]).sum()
        gradient = np.append((errors * scores[learnable]).sum(), errors.sum(axis=0)) + pull
        return cross_entropy + pull @ (point - usual) / 2, gradient

    best = minimize(loss, usual, jac=True, bounds=[(0.1, 50)] + [(None, None)] * len(counts)).x
    return float(best[0]), best[1:]
