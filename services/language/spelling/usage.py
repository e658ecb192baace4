"""How a body of messages uses its words: how often, by how many people, and beside which others."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from services.language.spelling.repairs import MAX_WORD_LENGTH
from services.language.text.characters import folded
from services.language.text.memo import Memo
from services.language.text.tokens import is_word, pieces

Message = tuple[str, str | None]
"""A text and who wrote it. A message with no writer counts as a person of its own."""

_GAP = 0
_CONTEXT_WORDS = 600
_SMOOTHING = 30.0
_PAIRS_AT_ONCE = 20_000
_NAME_RATIO = 0.4  # well under 1, because many people type names in lower case


class WordUsage:
    """Words are numbered from 1; 0 stands for punctuation and for the edges of a message."""

    def __init__(self, messages: Iterable[Message]) -> None:
        numbers: defaultdict[str, int] = defaultdict(count(1).__next__, {"": _GAP})
        people: defaultdict[str | int, int] = defaultdict(count().__next__)

        def signed(token: str) -> int:
            number = numbers[folded(token)] if _is_spelt(token) else _GAP
            return -number if token[0].isupper() else number

        of_chunk = Memo[str, tuple[int, ...]](lambda chunk: tuple(map(signed, pieces(chunk))))
        stream, writers, ends = array("i", [_GAP]), array("i", [0]), array("q", [1])
        for position, (text, user) in enumerate(messages):
            stream.extend(chain.from_iterable(map(of_chunk.__getitem__, text.split())))
            stream.append(_GAP)
            writers.append(people[user or position])
            ends.append(len(stream))

        self.numbers = dict(numbers)
        self.words = list(numbers)
        is_capital = np.array(stream) < 0
        self.stream = np.abs(stream)
        self.counts = self._tally(self.stream)
        self.counts[_GAP] = 0
        written_by = np.repeat(writers, np.diff(ends, prepend=0))
        uses = coo_array((np.ones(len(stream), bool), (self.stream, written_by))).tocsr()
        self.people = np.diff(uses.indptr)

        inside = self.stream[:-1] != _GAP
        telling = inside & ~is_capital[:-1]  # after a capital, a capital may be shouting or a title
        self.lower_case = self._tally(self.stream[~is_capital])
        self.capitalised = self._tally(self.stream[1:][telling & is_capital[1:]])
        self._count_neighbours()

    def count(self, word: str) -> int:
        return int(self.counts[self.numbers.get(word, _GAP)])

    def is_name(self, number: int) -> bool:
        return bool(self.capitalised[number] > _NAME_RATIO * self.lower_case[number])

    def fit(self, words: NDArray[np.intp], others: NDArray[np.intp]) -> NDArray[np.float64]:
        """The log-likelihood ratio of each word's neighbours: beside the other word, against at large."""
        runs = (slice(n, n + _PAIRS_AT_ONCE) for n in range(0, len(words), _PAIRS_AT_ONCE))
        shared = [(self._contexts[words[run]] * self._lifts[others[run]]).sum(1) for run in runs]
        dilution = np.log1p(self.evidence[others] / _SMOOTHING)
        return np.asarray(np.concatenate([[], *shared]) - self.evidence[words] * dilution)

    def _tally(self, numbers: NDArray[np.integer]) -> NDArray[np.intp]:
        return np.bincount(numbers, minlength=len(self.words))

    def _count_neighbours(self) -> None:
        column = np.full(len(self.words), -1)
        common = np.argsort(-self.counts, kind="stable")[:_CONTEXT_WORDS]
        column[common] = np.arange(len(common))
        together = (self.stream[:-1] != _GAP) & (self.stream[1:] != _GAP)
        left, right = self.stream[:-1][together], self.stream[1:][together]
        before, after = column[left] >= 0, column[right] >= 0
        rows = np.concatenate([right[before], left[after]])
        columns = np.concatenate([column[left[before]], column[right[after]] + _CONTEXT_WORDS])
        shape = len(self.words), 2 * _CONTEXT_WORDS
        self._contexts = coo_array((np.ones(len(rows)), (rows, columns)), shape=shape).tocsr()
        self.evidence: NDArray[np.float64] = self._contexts.sum(1)
        """How many of each word's neighbours were common enough to count."""

        at_large = self._contexts.sum(0) / max(len(rows), 1)
        self._lifts = self._contexts.copy()
        self._lifts.data = np.log1p(self._lifts.data / (_SMOOTHING * at_large[self._lifts.indices]))
        self.self_fit = self._self_fit(at_large)

    def _self_fit(self, at_large: NDArray[np.float64]) -> NDArray[np.float64]:
        """`fit` of each word to itself, with each neighbour in turn left out."""
        left_out = self._contexts.copy()
        left_out.data *= np.log1p((left_out.data - 1) / (_SMOOTHING * at_large[left_out.indices]))
        dilution = np.log1p(np.maximum(self.evidence - 1, 0) / _SMOOTHING)
        return np.asarray(left_out.sum(1) - self.evidence * dilution)


def _is_spelt(token: str) -> bool:
    return is_word(token) and len(token) <= MAX_WORD_LENGTH
