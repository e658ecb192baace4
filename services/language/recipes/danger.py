"""Training the danger model on model-written messages and real posts, against mostly harmless public text."""

import random
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from services.language.danger import KINDS, starter_matcher
from services.language.danger.examples import DangerExample, danger_examples
from services.language.danger.fine_tuning import fitted
from services.language.danger.model import CUTTERS, PART
from services.language.danger.passages import passages_of
from services.language.ml.linear import Linear
from services.language.ml.optimisation import DesignMatrix, fit_weights, one_hot
from services.language.pack import Pack, Part
from services.language.recipes.corpora import WRITTEN, Corpora, Row, sources_of
from services.language.varieties import ENGLISH

_TEXTS_OF_A_VARIETY = 8000
_ENGLISH_TEXTS = 24_000
_HELD_OUT_SHARE = 0.2
_MOST_PUBLIC_WEIGHT = 8
_PRIOR = -4  # words that say nothing either way are not danger
_FALSE_ALARMS = {"emergency": 0.002, "despair": 0.0012}  # of public text, on top of the phrases' own
_SHRINKAGE = {"emergency": 0.1, "despair": 3.0}
_KIND_BUCKETS = 2**16


class WeightedTexts(NamedTuple):
    texts: Sequence[str]
    urgent: bool
    weight: float


def is_kept_for_measuring(text: str) -> bool:
    """Half of the public text is never trained on, so that false alarms can be counted on it."""
    return zlib.crc32(text.encode()) % 2 == 1


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    real = corpora.rows("danger/train")
    rows = [row for task in ("variety", "sentiment", "typing") for row in corpora.rows(f"{task}/train")]
    written = danger_examples()
    posts, calm = ([row["text"] for row in real if row["urgent"] == urgent] for urgent in (True, False))
    danger, ordinary = ([one.text for one in written if one.urgent == urgent] for urgent in (True, False))
    of_rarer_kinds = [one.text for one in written if one.kind]
    public, held_out = _public(rows)
    # A line's ordinary messages are the hard ones to tell from danger.
    harmless = [*public, WeightedTexts(ordinary, False, 8), WeightedTexts(calm, False, 10)]
    groups = {
        "emergency": [WeightedTexts(danger, True, 4), WeightedTexts(of_rarer_kinds, True, 4), *harmless],
        "despair": [WeightedTexts(posts, True, 10), *harmless],
    }
    arrays, thresholds = dict(_kind_model(written, posts).saved("kind")), {}
    for name, cut in CUTTERS.items():
        linear = _detector(name, groups[name])
        scores = passages_of(held_out, cut).highest(linear)
        thresholds[name] = float(np.quantile(scores, 1 - _FALSE_ALARMS[name]))
        arrays |= linear.saved(name)
    data = {"bars": thresholds, "kinds": [*KINDS]}
    return {PART: Part(arrays, data, [WRITTEN, *sources_of(real + rows)])}


def _public(rows: list[Row]) -> tuple[list[WeightedTexts], list[str]]:
    """A sample of each variety's texts to train on, and another to set the thresholds by."""
    by_variety = defaultdict(set)
    for row in rows:
        if not is_kept_for_measuring(row["text"]):
            by_variety[row["variety"]].add(row["text"])
    groups, held_out = [], []
    for variety, all_texts in by_variety.items():
        size = _ENGLISH_TEXTS if variety == ENGLISH else _TEXTS_OF_A_VARIETY
        sample = random.Random(1).sample(sorted(all_texts), min(len(all_texts), size))
        texts = [text for text in sample if not starter_matcher().match(text)]
        split = int(_HELD_OUT_SHARE * len(texts))
        held_out += texts[:split]
        # Otherwise a variety with little public text would itself look like danger.
        groups.append(WeightedTexts(texts[split:], False, min(size / len(texts), _MOST_PUBLIC_WEIGHT)))
    return groups, held_out


def _detector(name: str, groups: list[WeightedTexts]) -> Linear:
    texts, labels, weights = zip(*groups, strict=True)
    sizes = [*map(len, texts)]
    passages = passages_of((text for group in texts for text in group), CUTTERS[name])
    targets, prior = np.repeat(labels, sizes).astype(np.float32), np.full(sum(sizes), _PRIOR, np.float32)
    return fitted(passages, targets, np.repeat(weights, sizes), prior, _SHRINKAGE[name])


def _kind_model(written: list[DangerExample], posts: list[str]) -> Linear:
    kinds = dict.fromkeys(posts, "suicide")
    for text, _, urgent, kind in written:
        alarm = starter_matcher().alarm(text)
        if urgent and (kind := kind or (alarm.kind if alarm else None)):
            kinds[text] = kind
    passages = passages_of(kinds)
    owners = passages.owners()
    targets = one_hot([*kinds.values()], [*KINDS])
    rarity = targets @ np.sqrt(len(kinds) / targets.sum(axis=0))
    design = DesignMatrix.of(*passages.features(), _KIND_BUCKETS)
    importance = (rarity / np.bincount(owners))[owners]
    return Linear.rounded(fit_weights(design, targets[owners], importance, shrinkage=0.03, steps=40), 0.15)
