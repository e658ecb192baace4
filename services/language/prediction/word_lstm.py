"""The word LSTM, which weighs the commoner words by the whole message so far."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from services.language.ml.lstm import CellState, Floats, Ids, Network
from services.language.pack import Part
from services.language.prediction.drafts import END, MARKERS, START
from services.language.prediction.vocabulary import Vocabulary

_ENDINGS = 1024
_ENDING_LETTERS = 3


class WordFeatures:
    """A step reads a word, its ending (all that is known of a rare word), a variety and a full stop."""

    def __init__(self, vocabulary: Vocabulary, varieties: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        self.varieties = {name: len(vocabulary) + _ENDINGS + n for n, name in enumerate(varieties)}
        self.rows = len(vocabulary) + _ENDINGS + len(varieties)

    def steps(self, stream: Sequence[str], variety: str) -> Ids:
        steps: list[list[int]] = []
        for word in stream:
            if word == END and steps:
                steps[-1][-1] = MARKERS.index(END)
            elif word not in (START, END):
                ending = len(self.vocabulary) + zlib.crc32(word[-_ENDING_LETTERS:].encode()) % _ENDINGS
                steps.append([self.vocabulary.id_of(word), ending, self.varieties[variety], 0])
        return np.array(steps)


class WordLstm:
    def __init__(self, part: Part) -> None:
        self.features = WordFeatures(Vocabulary(part.data["words"]), part.data["varieties"])
        self._network = Network(part.arrays)
        self._state_after = lru_cache(maxsize=512)(self._read)

    def next_word(self, stream: Sequence[str], variety: str) -> Floats:
        steps = tuple(map(tuple, self.features.steps(stream, variety).tolist()))
        return self._network.probabilities(self._state_after(steps).output)

    def _read(self, steps: tuple[tuple[int, ...], ...]) -> CellState:
        """Typing adds one word at a time, so all but the last step is usually remembered."""
        before = self._state_after(steps[:-1]) if len(steps) > 1 else self._network.at_rest
        return self._network.states(np.array(steps[-1:]), before)[-1]
