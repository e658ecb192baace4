"""Strings as numbers, so that whatever is worked out about a word is worked out once, and in bulk.

A message costs one dictionary look-up for each run of text between spaces. The rest is done on arrays.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from services.language.ml.features import Batch, Indices, Spelt, form_of, own_forms, run_sums, runs
from services.language.text.characters import folded
from services.language.text.tokens import joined, pieces, tokens_of

_AT_ONCE = 2048
"""The arrays for this many new words fit in a processor's cache."""


class _Store:
    """An array that grows at its end."""

    def __init__(self) -> None:
        self.array: NDArray[Any] = np.empty(0)
        self.size = 0

    def append(self, more: NDArray[Any]) -> int:
        start, self.size = self.size, self.size + len(more)
        if self.size > len(self.array):
            larger = np.empty((4 * self.size, *more.shape[1:]), more.dtype)
            if start:
                larger[:start] = self.array[:start]
            self.array = larger
        self.array[start : self.size] = more
        return start


class Cached:
    """A function from small numbers to rows, which computes only the rows that it lacks."""

    def __init__(self, compute: Callable[[Indices], NDArray[Any]]) -> None:
        self._compute = compute
        self.forget()

    def forget(self) -> None:
        self._places = np.zeros(0, np.int32)  # counted from 1; 0 is not yet known
        self.rows = _Store()

    def __call__(self, numbers: Indices) -> NDArray[Any]:
        places = self._places_of(numbers)
        return self.rows.array.take(places, axis=0)

    def sums(self, batch: Batch) -> NDArray[Any]:
        """Of each message's rows. Wide rows cost more to copy than to add, so they are added in place."""
        places = self._places_of(batch.rows)
        return run_sums(self.rows.array, batch.starts, batch.lengths, places)

    def _places_of(self, numbers: Indices) -> Indices:
        if (largest := numbers.max()) >= len(self._places):
            known, self._places = self._places, np.zeros(4 * largest + 1, np.int32)
            self._places[: len(known)] = known
        places = self._places.take(numbers)
        if len(unknown := np.flatnonzero(places == 0)):
            missing = np.sort(numbers[unknown])
            missing = missing[np.append(True, missing[1:] != missing[:-1])]
            for start in range(0, len(missing), _AT_ONCE):
                some = missing[start : start + _AT_ONCE]
                self._places[some] = np.arange(1, len(some) + 1) + self.rows.append(self._compute(some))
            places[unknown] = self._places.take(numbers[unknown])
        return np.subtract(places, 1, dtype=np.intp)


class Expansion:
    """Replaces each number of a batch by several. `compute` gives them end to end, and how many each has."""

    def __init__(
        self, vocabulary: "Vocabulary", compute: Callable[[Indices], tuple[Indices, Indices]]
    ) -> None:
        self._compute = compute
        self._spans = vocabulary.cached(self._stored)

    def __call__(self, batch: Batch) -> Batch:
        starts, counts = self._spans(batch.rows).T
        return Batch.sized(self._items.array.take(runs(starts, counts)), batch.sums(counts))

    def _stored(self, numbers: Indices) -> Indices:
        if not self._spans.rows.size:
            self._items = _Store()
        items, counts = self._compute(numbers)
        return np.column_stack([self._items.append(items) + np.cumsum(counts) - counts, counts])


class Vocabulary:
    """Remembers every string that it meets, so its owner calls `forget` now and then.

    The empty string is number 0, and opens every message. `compounds`, such as m-pesaa, stay one token.
    """

    def __init__(self, compounds: Iterable[str] = ()) -> None:
        self._compounds = {folded(word) for word in compounds if len(pieces(word)) > 1}
        self._caches: list[Cached] = []
        self.split = Expansion(self, self._pieces)
        """From runs of text to tokens."""
        self.forms = self.cached(self._forms)
        self.hashes = self.cached(lambda forms: Spelt.of(self.strings(forms), longest_gram=1).words)
        self.forget()

    def cached(self, compute: Callable[[Indices], NDArray[Any]]) -> Cached:
        self._caches.append(Cached(compute))
        return self._caches[-1]

    def forget(self) -> None:
        self._numbers = defaultdict(count(1).__next__, {"": 0})
        self._strings = _Store()
        self._strings.append(np.array([""], object))
        for cache in self._caches:
            cache.forget()

    def remembered(self) -> int:
        return max(self._strings.size, *(cache.rows.size for cache in self._caches))

    def numbers(self, strings: Sequence[str]) -> Indices:
        numbers = np.fromiter(map(self._numbers.__getitem__, strings), np.intp, len(strings))
        if new := len(self._numbers) - self._strings.size:
            self._strings.append(np.fromiter(reversed(self._numbers), object, new)[::-1])
        return numbers

    def strings(self, numbers: Indices) -> list[str]:
        strings: list[str] = self._strings.array.take(numbers).tolist()
        return strings

    def messages(self, batch: Batch) -> list[list[str]]:
        strings = self.strings(batch.rows)
        ends = (batch.starts + batch.lengths).tolist()
        return [strings[start + 1 : end] for start, end in zip(batch.starts.tolist(), ends, strict=True)]

    def batch(self, messages: Iterable[Iterable[str]]) -> Batch:
        strings: list[str] = []
        for message in messages:
            strings.append("")
            strings += message
        rows = self.numbers(strings)
        return Batch.sized(rows, np.diff(np.flatnonzero(rows == 0), append=len(rows)))

    def _forms(self, tokens: Indices) -> Indices:
        forms, others = tokens.copy(), ~own_forms(self.strings(tokens))
        forms[others] = self.numbers([*map(form_of, self.strings(tokens[others]))])
        return forms

    def _pieces(self, numbers: Indices) -> tuple[Indices, Indices]:
        strings = self.strings(numbers)
        plain = np.fromiter(map(str.isalpha, strings), bool, len(strings)) | (numbers == 0)
        found = [
            pieces(text) if " " not in text else tokens_of(text) for text in self.strings(numbers[~plain])
        ]
        if self._compounds:
            found = [joined(tokens, self._compounds) for tokens in found]
        return replaced(numbers, ~plain, self.numbers([*chain.from_iterable(found)]), [*map(len, found)])


def replaced(
    numbers: Indices, which: NDArray[np.bool_], items: Indices, lengths: Sequence[int]
) -> tuple[Indices, Indices]:
    """An `Expansion`'s answer in which these numbers become runs of `items`, and the others stay."""
    counts = np.ones(len(numbers), np.intp)
    counts[which] = lengths
    expanded = np.repeat(numbers, counts)
    expanded[np.repeat(which, counts)] = items
    return expanded, counts
