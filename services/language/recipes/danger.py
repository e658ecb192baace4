"""Training the danger model on model-written messages, against public text that is mostly harmless."""

import random
import tomllib
import zlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from services.language.danger import starter_matcher
from services.language.danger.model import PART, passages, scores
from services.language.data import written_files
from services.language.ml.linear import Linear
from services.language.ml.optimisation import DesignMatrix, fit_weights
from services.language.pack import Pack, Part
from services.language.recipes.corpora import Corpora, Row, sources_of

_TEXTS_OF_A_VARIETY = 5000
_HELD_OUT_SHARE = 0.2
_FALSE_ALARMS = 0.002  # of public text, on top of the phrases' own
_BUCKETS = 2**19
_DANGER_WEIGHT = 4
_ORDINARY_WEIGHT = 8  # a line's ordinary messages are the hard ones to tell from danger
_MOST_PUBLIC_WEIGHT = 12
_PRIOR = np.array([0, 4], np.float32)  # words that say nothing either way are not danger

Group = tuple[Sequence[str], bool, float]
"""Some texts, whether they tell of danger, and what each counts for."""


def is_kept_for_measuring(text: str) -> bool:
    """Half of the public text is never trained on, so that false alarms can be counted on it."""
    return zlib.crc32(text.encode()) % 2 == 1


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    groups: list[Group] = []
    for path in written_files("danger_examples.toml").values():
        written = tomllib.loads(path.read_text("utf-8"))
        groups.append((written["danger"].splitlines(), True, _DANGER_WEIGHT))
        groups.append((written["ordinary"].splitlines(), False, _ORDINARY_WEIGHT))
    rows = [row for task in ("variety", "sentiment", "typing") for row in corpora.rows(f"{task}/train")]
    held_out = []
    for texts in _harmless(rows):
        split = int(_HELD_OUT_SHARE * len(texts))
        held_out += texts[:split]
        # Otherwise a variety with little public text would itself look like danger.
        groups.append((texts[split:], False, min(_TEXTS_OF_A_VARIETY / len(texts), _MOST_PUBLIC_WEIGHT)))
    linear = _fitted(groups)
    bar = float(np.quantile(scores(linear, held_out), 1 - _FALSE_ALARMS))
    return {PART: Part(linear.saved(PART), {"bar": bar}, ["model-written", *sources_of(rows)])}


def _harmless(rows: list[Row]) -> list[list[str]]:
    """A sample of each variety's texts."""
    by_variety = defaultdict(set)
    for row in rows:
        if not is_kept_for_measuring(row["text"]):
            by_variety[row["variety"]].add(row["text"])
    sample = random.Random(1).sample
    samples = (sample(sorted(texts), min(len(texts), _TEXTS_OF_A_VARIETY)) for texts in by_variety.values())
    return [[text for text in texts if not starter_matcher().match(text)] for texts in samples]


def _fitted(groups: list[Group]) -> Linear:
    texts, labels, weights = zip(*groups, strict=True)
    features, firsts = passages([text for group in texts for text in group])
    group_of = np.repeat(np.arange(len(groups)), [*map(len, texts)])
    group_of = np.repeat(group_of, np.diff(firsts, append=len(features.batch.starts)))
    fitted = fit_weights(
        DesignMatrix.of(*features, _BUCKETS),
        np.array([[label, not label] for label in labels], np.float32)[group_of],
        np.array(weights)[group_of],
        shrinkage=0.1,
        steps=40,
        contrast=0.5,
        offsets=_PRIOR,
    )
    return Linear.rounded(fitted[:, :1] - fitted[:, 1:], 0.05)
