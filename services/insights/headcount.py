"""Counting distinct people in groups. It takes eight bytes for each message, until the count is done."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from services.insights.field_columns import Numbers
from services.language.ml.features import runs
from services.language.text.anonymity import FEWEST_PEOPLE

_CELL_BITS = 10
_CONTACT_SHIFT = 33
_BUCKETS = 1 << (_CONTACT_SHIFT - _CELL_BITS)
_KEYS_AT_ONCE = 2**15  # what is worked out from them then fits the processor's cache


class GroupTotals(NamedTuple):
    """Each has an entry for every group."""

    people: Numbers
    rows: Numbers
    votes: Numbers
    """By cell, and scaled to add up to the effective sample size."""


class Headcount:
    """Each row has a contact, a bucket and a cell, in one integer, since NumPy sorts those very fast.

    A group is a stretch of buckets: `firsts` lists where each begins, from 0. Once the rows are sorted, each
    person's rows in a group make one run. With `odd_cells_repeat`, a key with an odd cell is no row of its
    own, but one more cell of a row.
    """

    def __init__(self, most_rows: int, *, odd_cells_repeat: bool = False) -> None:
        self._odd_cells_repeat = odd_cells_repeat
        self._keys = np.empty(most_rows, np.int64)
        self._size = 0

    def add(self, contacts: Numbers, buckets: Numbers, cells: Numbers | int = 0) -> None:
        start, self._size = self._size, self._size + len(contacts)
        if self._size > len(self._keys):
            self._keys.resize(self._size * 3 // 2, refcheck=False)
        self._keys[start : self._size] = _key(contacts, buckets) | cells

    @cached_property
    def _sorted(self) -> Numbers:
        keys = self._keys[: self._size]
        keys.sort()
        return keys

    def count(self, firsts: Sequence[int] = (0,), cells: int = 0, per_person: bool = True) -> GroupTotals:
        size = len(firsts)
        people, rows, squares = np.zeros((3, size))
        votes = np.zeros(size * cells)
        for keys in self._whole_people():
            groups = groups_of((keys >> _CELL_BITS) & (_BUCKETS - 1), firsts)
            edges = np.ones(len(keys) + 1, bool)
            edges[1:-1] = ((keys[1:] ^ keys[:-1]) >= 1 << _CONTACT_SHIFT) | (groups[1:] != groups[:-1])
            starts = np.flatnonzero(edges)
            spans, owners = np.diff(starts), groups.take(starts[:-1])
            lengths = spans - np.add.reduceat(keys & 1, starts[:-1]) if self._odd_cells_repeat else spans
            people += np.bincount(owners, minlength=size)
            rows += np.bincount(owners, lengths, size)
            if cells:
                weights = np.repeat(1 / lengths, spans) if per_person else 1.0
                np.add.at(votes, groups * cells + (keys & ((1 << _CELL_BITS) - 1)), weights)
                squares += np.bincount(owners, lengths**2, size)
        # One person's hundred messages tell less than a hundred people's: Kish's effective size.
        scale = 1 if per_person else (rows / squares.clip(1))[:, None]
        return GroupTotals(people.astype(int), rows.astype(int), votes.reshape(size, cells) * scale)

    def hidden(
        self, firsts: Sequence[int], people: Numbers, named: Collection[int], others: Collection[int] = ()
    ) -> set[int]:
        """Which of the named groups must be hidden. `others` are never shown, but are part of the total.

        Taking the groups that are shown from the total leaves the rest. So if the rest are too few people,
        the smallest group that could be shown is hidden with them.
        """
        small = {group for group in named if 0 < people[group] < FEWEST_PEOPLE}
        large = [group for group in named if people[group] >= FEWEST_PEOPLE]
        if small and large and not self._are_enough_people(firsts, [*small, *others]):
            small.add(min(large, key=lambda group: (people[group], group)))
        return small

    def _are_enough_people(self, firsts: Sequence[int], groups: Sequence[int]) -> bool:
        """One person may be in several of these groups."""
        found = 0
        for keys in self._whole_people():
            theirs = keys[np.isin(groups_of((keys >> _CELL_BITS) & (_BUCKETS - 1), firsts), groups)]
            if (found := found + len(np.unique(theirs >> _CONTACT_SHIFT))) >= FEWEST_PEOPLE:
                return True
        return False

    def run_lengths(self, contacts: Numbers, groups: Numbers, firsts: Sequence[int]) -> Numbers:
        """How many rows each of these people has in each of these groups."""
        bounds = np.array([*firsts, _BUCKETS])
        starts, ends = (self._sorted.searchsorted(_key(contacts, bounds[groups + n])) for n in (0, 1))
        lengths: Numbers = ends - starts
        if self._odd_cells_repeat and len(lengths):
            lengths -= np.add.reduceat(self._sorted[runs(starts, lengths)] & 1, lengths.cumsum() - lengths)
        return lengths

    def _whole_people(self) -> Iterator[Numbers]:
        keys, start = self._sorted, 0
        while start < len(keys):
            last_contact = keys[start : start + _KEYS_AT_ONCE][-1] >> _CONTACT_SHIFT
            end = int(keys.searchsorted((last_contact + 1) << _CONTACT_SHIFT))
            yield keys[start:end]
            start = end


def groups_of(buckets: Numbers, firsts: Sequence[int]) -> Numbers:
    if len(firsts) == 1:
        return np.zeros(len(buckets), np.intp)
    base = firsts[1] - 1
    group_at = np.repeat(np.arange(len(firsts), dtype=np.int16), np.diff([base, *firsts[1:], firsts[-1] + 1]))
    return group_at.take(buckets - base, mode="clip").astype(np.intp)


def _key(contacts: Numbers, buckets: Numbers) -> Numbers:
    return (contacts.astype(np.int64) << _CONTACT_SHIFT) + (buckets.astype(np.int64) << _CELL_BITS)
