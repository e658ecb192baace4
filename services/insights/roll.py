"""Counting people in groups. It takes eight bytes for each message, and only until the count is done."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from services.insights.facts import Numbers

_CELL_BITS = 9
_CONTACT_SHIFT = 32
_PLACES = 1 << (_CONTACT_SHIFT - _CELL_BITS)
_KEYS_AT_ONCE = 2**15  # what is worked out from them then fits the processor's cache


class Counts(NamedTuple):
    """Each has an entry for every group."""

    people: Numbers
    rows: Numbers
    votes: Numbers
    """By cell, and scaled to add up to the number of people that the rows are worth."""


class Roll:
    """Each row has a contact, a place and a cell, in one integer, since NumPy sorts those very fast.

    A group is a stretch of places: `firsts` lists where each begins, from 0. Once the rows are sorted, each
    person's rows in a group make one run.
    """

    def __init__(self, most_rows: int) -> None:
        self._keys = np.empty(most_rows, np.int64)
        self._size = 0

    def add(self, contacts: Numbers, places: Numbers, cells: Numbers | int = 0) -> None:
        self._keys[self._size : self._size + len(contacts)] = _key(contacts, places) | cells
        self._size += len(contacts)

    @cached_property
    def _sorted(self) -> Numbers:
        keys = self._keys[: self._size]
        keys.sort()
        return keys

    def count(self, firsts: Sequence[int] = (0,), cells: int = 0, per_person: bool = True) -> Counts:
        size = len(firsts)
        people, rows, squares = np.zeros((3, size))
        votes = np.zeros(size * cells)
        for keys in self._whole_people():
            groups = groups_of((keys >> _CELL_BITS) & (_PLACES - 1), firsts)
            edges = np.ones(len(keys) + 1, bool)
            edges[1:-1] = ((keys[1:] ^ keys[:-1]) >= 1 << _CONTACT_SHIFT) | (groups[1:] != groups[:-1])
            starts = np.flatnonzero(edges)
            lengths, owners = np.diff(starts), groups.take(starts[:-1])
            people += np.bincount(owners, minlength=size)
            rows += np.bincount(owners, lengths, size)
            if cells:
                weights = np.repeat(1 / lengths, lengths) if per_person else None
                votes += np.bincount(groups * cells + (keys & ((1 << _CELL_BITS) - 1)), weights, size * cells)
                squares += np.bincount(owners, lengths**2, size)
        # One person's hundred messages tell less than a hundred people's: Kish's effective size.
        worth = 1 if per_person else (rows / squares.clip(1))[:, None]
        return Counts(people.astype(int), rows.astype(int), votes.reshape(size, cells) * worth)

    def run_lengths(self, contacts: Numbers, groups: Numbers, firsts: Sequence[int]) -> Numbers:
        """How many rows each of these people has in each of these groups."""
        bounds = np.array([*firsts, _PLACES])
        starts, ends = (self._sorted.searchsorted(_key(contacts, bounds[groups + n])) for n in (0, 1))
        lengths: Numbers = ends - starts
        return lengths

    def _whole_people(self) -> Iterator[Numbers]:
        keys, start = self._sorted, 0
        while start < len(keys):
            last_contact = keys[start : start + _KEYS_AT_ONCE][-1] >> _CONTACT_SHIFT
            end = int(keys.searchsorted((last_contact + 1) << _CONTACT_SHIFT))
            yield keys[start:end]
            start = end


def groups_of(places: Numbers, firsts: Sequence[int]) -> Numbers:
    if len(firsts) == 1:
        return np.zeros(len(places), np.intp)
    base = firsts[1] - 1
    group_at = np.repeat(np.arange(len(firsts), dtype=np.int16), np.diff([base, *firsts[1:], firsts[-1] + 1]))
    return group_at.take(places - base, mode="clip").astype(np.intp)


def _key(contacts: Numbers, places: Numbers) -> Numbers:
    return (contacts.astype(np.int64) << _CONTACT_SHIFT) + (places.astype(np.int64) << _CELL_BITS)
