"""Knowing a file and its rows again, so that importing is safe to repeat.

A row is known by its file, what it says, and how many rows above it say the same. So 300 rows of "ndio" stay
300, and mending or sorting a file moves no row.
"""

from array import array
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import numpy as np

from services.core.preferences import Identity
from services.transfer.entries import ImportEntry

_SAMPLE_SIZE = 64
_ENOUGH_TO_TELL = 20
_SHARE_KEPT = 0.8  # of its rows, in a file that has been mended or added to
_TELLING_LENGTH = 25  # a shorter text with no date could as well be in any other file


class Fingerprint:
    def __init__(self, identity: Identity) -> None:
        self._key = identity.hashed("imports").encode()
        self._hashes = array("Q")
        self._telling = array("B")

    def add(self, entry: ImportEntry) -> None:
        minute = entry.sent_at and int(entry.sent_at.timestamp() // 60)  # spreadsheets drop the seconds
        said = f"{minute}\0{entry.sender}\0{entry.text}".encode()
        self._hashes.append(int.from_bytes(blake2b(said, digest_size=8, key=self._key).digest()))
        self._telling.append(bool(minute) or len(entry.text) >= _TELLING_LENGTH)

    def digest(self, rows: int | None = None) -> str:
        return blake2b(np.sort(np.asarray(self._hashes)[:rows]).tobytes(), digest_size=8).hexdigest()

    def summary(self) -> dict[str, Any]:
        telling = np.unique(np.asarray(self._hashes)[np.asarray(self._telling, dtype=bool)])
        enough = len(telling) >= min(_ENOUGH_TO_TELL, len(self._hashes) / 2)
        sample = [f"{value:x}" for value in telling[:_SAMPLE_SIZE]] if enough else []
        return {"rows": len(self._hashes), "digest": self.digest(), "sample": sample}

    def continues(self, earlier: dict[str, Any], *, same_name: bool) -> bool:
        """Whether this is the file that had that summary, as it was or as it has become."""
        if earlier["sample"]:
            sample = np.array([int(value, 16) for value in earlier["sample"]], dtype=np.uint64)
            hashes = np.asarray(self._hashes)
            return len(np.unique(hashes[np.isin(hashes, sample)])) >= _SHARE_KEPT * len(sample)
        comparable = same_name or earlier["rows"] == len(self._hashes)
        return bool(comparable and self.digest(earlier["rows"]) == earlier["digest"])

    def row_keys(self) -> Iterator[str]:
        hashes = np.asarray(self._hashes)
        order = np.argsort(hashes, kind="stable")
        in_order = hashes[order]
        above = np.empty(len(hashes), dtype=np.int64)
        above[order] = np.arange(len(hashes)) - np.searchsorted(in_order, in_order)
        return (f"{value:016x}-{count}" for value, count in zip(self._hashes, above, strict=True))
