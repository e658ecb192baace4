"""Going on learning from a team's labels, without the corpora that the starter pack was built from.

The starter models never change. Fine-tuning adds a linear model of the same features to their answers.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from services.language.analyser import batches
from services.language.dictionary import DictionaryEntry
from services.language.errors import Refusal
from services.language.examples import Example, written_examples
from services.language.ml.features import MAX_TOKENS, Batch, Floats, Indices
from services.language.ml.linear import Features, FineTuning, Linear, Probabilities, log_priors
from services.language.ml.optimisation import DesignMatrix, fit_weights
from services.language.pack import Pack, Part
from services.language.reader import Reader
from services.language.sentiment import model as sentiment_model
from services.language.text.tokens import words
from services.language.varieties import ENGLISH, UNDETERMINED, describe
from services.language.variety import model as variety_model

_BUCKETS = 2**18
_STEP = 0.02
_STEPS = 30
_MESSAGES_AT_ONCE = 1000
_VARIETY_SHRINKAGE = 0.05
_SENTIMENT_SHRINKAGE = 0.5
_REHEARSALS = 600
"""Made-up messages for each starter variety."""
_LONGEST_REHEARSAL = 16
_EASY = 0.98
_EASY_KEPT = 10_000
_MAX_BOOST = 6
"""A new variety's few examples count for more, to stand up to the rehearsal."""
_ALWAYS_BELIEVED = 5
"""This many messages may move to a close relative with no label to stand against them."""
_TUNED_SHARE = 0.02


def retrained(pack: Pack, examples: Sequence[Example], dictionary: Sequence[DictionaryEntry] = ()) -> Pack:
    """A pack that has learned from these labels, in place of any that it learned from before.

    A variety that the pack lacks is added. A model for which no example has a label is left as it is.
    """
    if unknown := {example.sentiment for example in examples} - {"", *sentiment_model.LABELS}:
        raise Refusal(f"{min(unknown)!r} is not a sentiment. Use {', '.join(sentiment_model.LABELS)}.")
    if labelled := [example for example in examples if example.variety]:
        pack = pack.with_parts({variety_model.PART: variety_part(pack, labelled, dictionary)})
    if labelled := [example for example in examples if example.sentiment]:
        pack = pack.with_parts({sentiment_model.PART: sentiment_part(pack, labelled, dictionary)})
    return pack


def variety_part(
    pack: Pack,
    examples: Sequence[Example],
    dictionary: Sequence[DictionaryEntry] = (),
    expected: Collection[str] = (),
) -> Part:
    """`expected` names the varieties that the labels were chosen from, if not all."""
    starter = FineTuning.removed(pack.part(variety_model.PART))
    reader = Reader(pack, dictionary=dictionary, model=starter)
    labels = [*reader.labels, *sorted({example.variety for example in examples} - {*reader.labels})]
    # Punctuation and handles show where a message came from, and the rehearsal has none to set beside them.
    training = [Example(" ".join(words(example.text)), example.variety) for example in examples]
    training += _openings([example for example in training if example.variety not in reader.labels])
    tokens = reader.tokens([example.text for example in training] + _rehearsal(starter)).openings(MAX_TOKENS)
    probabilities = np.vstack([reader.probabilities(some)[0] for some in tokens.in_parts(_MESSAGES_AT_ONCE)])
    before, rehearsed = np.vsplit(probabilities, [len(training)])
    truth = np.array([labels.index(example.variety) for example in training])
    if expected:
        # "None of these" is also said of a variety that the line does not expect, which is no mistake.
        read = before.argmax(axis=1)
        unexpected = ~np.isin(reader.labels, [*expected])[read]
        truth = np.where((truth == labels.index(UNDETERMINED)) & unexpected, read, truth)
    label_map = _label_map(before, truth, len(labels))

    # The rehearsal asks for no change, so it only holds back weights that would spill into other varieties.
    targets = np.vstack([_targets(before, truth, labels), rehearsed @ np.eye(*label_map.shape)])
    boosts = np.where(
        truth < len(reader.labels), 1, (_REHEARSALS / np.bincount(truth)[truth]).clip(1, _MAX_BOOST)
    )
    steadying = np.full(len(rehearsed), max(1, (len(examples) / _REHEARSALS) ** 0.5 / 2))
    sample_weights = np.concatenate([boosts * _thinned(before @ label_map, truth), steadying])
    kept = np.flatnonzero(sample_weights)
    features, _ = variety_model.features(reader.vocabulary, tokens.only(kept))
    offsets = log_priors(probabilities[kept], label_map)
    linear = _fitted(features, targets[kept], sample_weights[kept], offsets, _VARIETY_SHRINKAGE)
    return FineTuning(labels, label_map, linear).added_to(starter)


def _targets(before: Probabilities, truth: Indices, labels: list[str]) -> Probabilities:
    """The labels, but for what one-sided teaching would take from a close relative.

    A file of Sheng holds plain Swahili too, and shows nothing of where Swahili begins. So labels move
    messages out of a relative only as far as the relative's own labels stand against them.
    """
    targets = np.eye(len(labels))[truth]
    for taught, relative in _relatives(labels[: before.shape[1]]):
        rows = truth == taught
        moved, against = before[rows, relative].sum(), (truth == relative).sum() + _ALWAYS_BELIEVED
        if moved > against:
            targets[rows, relative] = before[rows, relative] * (1 - against / moved)
            targets[rows, taught] -= targets[rows, relative]
    return targets


def _relatives(labels: list[str]) -> Iterator[tuple[int, int]]:
    """A variety and its standard, both ways. Labels that set a creole apart from English always count."""
    for n, label in enumerate(labels):
        for standard in sorted({*describe(label).standards} & {*labels} - {ENGLISH}):
            yield from ((n, labels.index(standard)), (labels.index(standard), n))


def _openings(examples: Sequence[Example]) -> list[Example]:
    """The first three words of longer messages, so that a new variety is known in short ones too."""
    split = ((example, example.text.split(maxsplit=6)) for example in examples)
    return [Example(" ".join(found[:3]), example.variety) for example, found in split if len(found) > 6]


def _rehearsal(starter: Part) -> list[str]:
    """Messages in every starter variety, so that those which the line has not met are not forgotten."""
    rng = np.random.default_rng(0)
    texts = [example.text for example in written_examples()]
    for counts in starter.data["common_words"].values():
        common = [*counts]
        shares = np.sqrt([*counts.values()])
        draws = rng.choice(len(common), (_REHEARSALS, 2, _LONGEST_REHEARSAL), p=shares / shares.sum())
        for heads, tails in draws.tolist():
            length = rng.integers(3, _LONGEST_REHEARSAL)
            made = [common[n] for n in heads[:length]]
            # Halves of two words stand in for the rare words that a pack does not hold.
            for n in range(2, length, 3):
                made[n] = made[n][:4] + common[tails[n]][-4:]
            texts.append(" ".join(made))
    return texts


def _label_map(probabilities: Probabilities, truth: Indices, labels: int) -> Floats:
    """A new variety starts with a share of the answers that its examples get today."""
    starters = probabilities.shape[1]
    label_map = np.eye(starters, labels, dtype=np.float32)
    for label in range(starters, labels):
        label_map[:, label] = probabilities[truth == label].mean(axis=0)
    label_map /= label_map.sum(axis=1, keepdims=True)
    return label_map


def _thinned(probabilities: Probabilities, truth: Indices) -> Floats:
    """Sample weights in which a sample stands for all the messages that are answered well already."""
    sample_weights = np.ones(len(truth), np.float32)
    easy = np.flatnonzero(probabilities[np.arange(len(truth)), truth] > _EASY)
    stride = len(easy) // _EASY_KEPT + 1
    sample_weights[easy] = 0
    sample_weights[easy[::stride]] = stride
    return sample_weights


def sentiment_part(pack: Pack, examples: Sequence[Example], dictionary: Sequence[DictionaryEntry]) -> Part:
    """Fine-tuning applies only to the varieties of its examples, so the others answer as before."""
    starter = FineTuning.removed(pack.part(sentiment_model.PART))
    reader = Reader(pack, dictionary=dictionary)
    model = sentiment_model.SentimentModel(starter, reader.vocabulary, reader.labels, dictionary)
    readings = [reader.read(texts) for texts in batches([example.text for example in examples])]
    probabilities = np.vstack([model.predict(reading.standards, reading.likeliest) for reading in readings])
    batch = Batch.joined(
        [model.featuriser.batch(reading.standards, reading.likeliest) for reading in readings]
    )
    truth = np.array([sentiment_model.LABELS.index(example.sentiment) for example in examples])
    label_map = np.eye(len(sentiment_model.LABELS), dtype=np.float32)
    features, _, _ = model.featuriser.features(batch)
    linear = _fitted(
        features,
        np.eye(len(label_map))[truth],
        np.ones(len(truth)),
        log_priors(probabilities, label_map),
        _SENTIMENT_SHRINKAGE,
    )
    sizes = Counter(reader.labels[n] for reading in readings for n in reading.likeliest.tolist())
    tuned = sorted(code for code, size in sizes.items() if size >= _TUNED_SHARE * len(examples))
    return FineTuning(sentiment_model.LABELS, label_map, linear).added_to(starter, taught_varieties=tuned)


def _fitted(
    features: Features,
    targets: Probabilities,
    sample_weights: Probabilities,
    offsets: Probabilities,
    shrinkage: float,
) -> Linear:
    weights = fit_weights(
        DesignMatrix.of(*features, _BUCKETS),
        targets.astype(np.float32),
        sample_weights.astype(np.float32),
        shrinkage=shrinkage,
        steps=_STEPS,
        offsets=offsets.astype(np.float32),
    )
    return Linear.rounded(weights, _STEP)
