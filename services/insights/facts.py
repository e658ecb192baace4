"""A few blocks, joined into columns."""

from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from services.insights.blocks import Packed

Numbers = NDArray[Any]


class Facts:
    """One table of the blocks: "incoming" or "replies"."""

    def __init__(self, blocks: Sequence[Packed], table: str) -> None:
        self._blocks, self._table = blocks, table
        self._numbers: dict[str, Numbers] = {}

    def __getitem__(self, column: str) -> Numbers:
        if column not in self._numbers:
            self._numbers[column] = np.concatenate([values for values, _ in self._parts(column)])
        return self._numbers[column]

    def coded(self, column: str, code: Callable[[str], int]) -> Numbers:
        """Each row's value as `code` numbers it, or 0 where it has none."""
        parts = []
        for names, alike in groupby(self._parts(column), key=itemgetter(1)):
            codes = np.array([0 if name is None else code(name) for name in names], np.uint16)
            parts.append(codes.take(np.concatenate([values for values, _ in alike])))
        return np.concatenate(parts)

    def holds(self, column: str, *wanted: str) -> Numbers:
        return self.coded(column, wanted.__contains__).astype(bool)

    def _parts(self, column: str) -> list[tuple[Numbers, list[str | None]]]:
        parts: list[tuple[Numbers, list[str | None]]] = []
        for layout, packed in self._blocks:
            if place := layout.get(f"{self._table} {column}"):
                kind, offset, length, names = place
                parts.append((np.frombuffer(packed, kind, length, offset), names))
            else:  # a question that no message here has an answer to
                parts.append((np.zeros(layout[f"{self._table} at"][2], np.uint8), [None]))
        return parts


class IdSet:
    """Several times quicker than `np.isin`, since ids are dense."""

    def __init__(self, ids: Numbers) -> None:
        self._is_held = np.zeros(int(ids.max(initial=0)) + 2, bool)
        self._is_held[ids] = True

    def holds(self, ids: Numbers) -> Numbers:
        return self._is_held.take(ids, mode="clip")
