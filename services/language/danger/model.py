"""A second net under the phrases: a linear model that knows danger told of in other words."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from services.language.ml.features import LONGEST_FORM, MAX_TOKENS, Batch, Indices, Spelt, paired
from services.language.ml.linear import Features, Linear, length_weights
from services.language.pack import Part
from services.language.text.characters import folded

PART = "danger"
_WORD = re.compile(rf"[^\W\d_]{{1,{LONGEST_FORM}}}")
_PASSAGE_WORDS = 24  # in a longer one, the rest would drown the sentence that matters


class DangerModel:
    def __init__(self, part: Part) -> None:
        self._linear = Linear.load(part.arrays, PART)
        self._bar: float = part.data["bar"]

    def flags(self, texts: Sequence[str]) -> list[bool]:
        return [score > self._bar for score in scores(self._linear, texts).tolist()] if texts else []


def scores(linear: Linear, texts: Sequence[str]) -> NDArray[np.float32]:
    """That of each text's most alarming passage."""
    (batch, spelt, pairs), firsts = passages(texts)
    sums = batch.sums(linear.of_words(spelt)[batch.rows]) + linear.of_messages(batch, pairs)
    return np.maximum.reduceat((sums * length_weights(batch))[:, 0], firsts)


def passages(texts: Sequence[str]) -> tuple[Features, Indices]:
    """Overlapping runs of words, and the number of each text's first."""
    lengths: list[int] = []
    words, firsts = [], []
    for text in texts:
        found = _WORD.findall(folded(text).replace("'", ""))[:MAX_TOKENS]
        firsts.append(len(lengths))
        for start in range(0, max(1, len(found) - _PASSAGE_WORDS // 2), _PASSAGE_WORDS // 2):
            passage = ["", *found[start : start + _PASSAGE_WORDS]]
            words += passage
            lengths.append(len(passage))
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    batch = Batch.sized(np.fromiter(map(numbers.__getitem__, words), np.intp), np.array(lengths))
    spelt = Spelt.of(list(numbers))
    hashes = spelt.words[batch.rows]
    return Features(batch, spelt, paired(batch.before(hashes), hashes)), np.array(firsts)
