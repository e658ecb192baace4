"""Words as hashed features. The space is fixed, so a model can go on learning words it has never met.

Packs and lines keep only the hashes, so changing one makes every trained model forget.
"""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from services.language.text.characters import folded

Arrays = Mapping[str, NDArray[Any]]
Hashes = NDArray[np.uint64]
Indices = NDArray[np.intp]
Ids = NDArray[np.int64]
Floats = NDArray[np.float32]

MAX_TOKENS = 200
"""How much of a message the classifiers read. Six SMS parts hold about this many."""
LONGEST_GRAM = 5
LONGEST_FORM = 30
NOWHERE = 0
"""The bucket of a feature that does not exist, such as a 5-gram of a short word. It weighs nothing."""

_STRETCHED = re.compile(r"(.)\1\1+")
_DIGITS = re.compile(r"\d+")
_PERSONAL = re.compile(r"https?://|www\.|.*@.|<[a-z]+>|[\w.-]+\.[a-z]{2,3}(?:/|$)")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(LONGEST_FORM + 2, _MULTIPLIER))
_EDGE = " "


def form_of(token: str) -> str:
    """What the models see of a token. Handles, links and placeholders are alike, so masking hardly shows."""
    form = token.lower()
    if not (form.isascii() and form.isalpha()):
        form = folded(form)
        form = "<>" if _PERSONAL.match(form) else _DIGITS.sub("0", form)
    if _STRETCHED.search(form):
        form = _STRETCHED.sub(r"\1\1", form)
    return form[:LONGEST_FORM]


def own_forms(tokens: Sequence[str]) -> NDArray[np.bool_]:
    """The tokens that `form_of` is sure to leave alone, found in bulk. Most are."""
    points = code_points(_EDGE + _EDGE.join(tokens))
    lengths = np.fromiter(map(len, tokens), np.intp, len(tokens)) + 1
    starts = np.cumsum(lengths) - lengths
    plain = (points >= ord("a")) & (points <= ord("z"))
    plain[2:] &= (points[2:] != points[1:-1]) | (points[2:] != points[:-2])
    plain[starts] = True
    return np.logical_and.reduceat(plain, starts) & (lengths <= LONGEST_FORM)


def buckets(hashes: Hashes, size: int) -> Indices:
    """Rows of a table whose size is a power of two. A hash of 0 goes NOWHERE."""
    return (hashes >> np.uint64(65 - size.bit_length())).view(np.intp)


def paired(first: Hashes, second: Hashes) -> Hashes:
    return ((first >> np.uint64(7)) + second) * _MULTIPLIER


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def gram_hashes(codes: NDArray[Any], offsets: Indices, longest: int) -> Hashes:
    """Row n - 1 has the n-gram that ends at each character, or 0 where its offset leaves no room for one."""
    grams = np.zeros((longest, len(codes)), np.uint64)
    grams[0] = codes * _MULTIPLIER
    for row in range(1, longest):
        grams[row, 1:] = paired(grams[row - 1, :-1], codes[1:]) * (offsets[1:] >= row)
    return grams


@dataclass(frozen=True)
class Spelt:
    """Some words laid end to end, each between two edge marks, and hashed in bulk."""

    grams: Hashes
    starts: Indices
    lengths: Indices
    words: Hashes
    lettered: NDArray[np.bool_]
    """Whether each begins with a letter."""

    @classmethod
    def of(cls, forms: Sequence[str], longest_gram: int = LONGEST_GRAM) -> Self:
        text = _EDGE + (2 * _EDGE).join(forms) + _EDGE if forms else ""
        points = code_points(text)
        codes = points + np.uint64(1)
        lengths = np.fromiter(map(len, forms), np.intp, len(forms)) + 2
        starts = np.cumsum(lengths) - lengths
        offsets = np.arange(len(codes)) - np.repeat(starts, lengths)
        words = np.add.reduceat(codes * _POWERS[offsets], starts)
        lettered = np.strings.isalpha(points[starts + 1].view("<U1"))
        return cls(gram_hashes(codes, offsets, longest_gram), starts, lengths, paired(words, words), lettered)

    def salted(self, salts: Hashes) -> "Spelt":
        """The same features moved to other buckets, by one odd number for each word."""
        grams = self.grams * np.repeat(salts, self.lengths)
        return Spelt(grams, self.starts, self.lengths, self.words * salts, self.lettered)


def runs(starts: Indices, lengths: Indices) -> Indices:
    """The positions in each of some runs, end to end."""
    ends = np.cumsum(lengths)
    positions: Indices = np.repeat(starts + lengths - ends, lengths) + np.arange(lengths.sum())
    return positions


def run_sums(
    rows: NDArray[Any], starts: Indices, lengths: Indices, places: Indices | None = None
) -> NDArray[Any]:
    """The sum of each run of wide rows, or of `rows[places]`, four times as fast as by `np.add.reduceat`."""

    def at(positions: Indices) -> NDArray[Any]:
        return rows.take(positions if places is None else places.take(positions), axis=0)

    longest_first = np.argsort(-lengths)
    firsts, longer_than = starts[longest_first], len(lengths) - np.bincount(lengths).cumsum()
    sums = at(firsts)
    for step, count in enumerate(longer_than[1:-1].tolist(), 1):
        sums[:count] += at(firsts[:count] + step)
    return sums.take(np.argsort(longest_first), axis=0)


def unit(vectors: Floats) -> Floats:
    """Each row at length one. A row of zeros stays so."""
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled


def owners(lengths: Indices) -> Indices:
    """For things laid end to end in runs of these lengths, the run that each belongs to."""
    return np.repeat(np.arange(len(lengths)), lengths)


@dataclass(frozen=True)
class Ragged:
    """Messages laid end to end as numbers."""

    rows: NDArray[Any]
    starts: Indices
    lengths: Indices

    @classmethod
    def sized(cls, rows: NDArray[Any], lengths: Indices) -> Self:
        return cls(rows, np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def joined(cls, several: Sequence[Self]) -> Self:
        rows, lengths = zip(*((one.rows, one.lengths) for one in several), strict=True)
        return cls.sized(np.concatenate(rows), np.concatenate(lengths))

    def only(self, messages: NDArray[Any] | slice) -> Self:
        lengths = self.lengths[messages]
        return self.sized(self.rows[runs(self.starts[messages], lengths)], lengths)

    def in_parts(self, size: int) -> Iterator[Self]:
        """A few messages at a time, so that their scores take little memory. There is always one part."""
        for start in range(0, len(self.starts) or 1, size):
            yield self.only(slice(start, start + size))


class Batch(Ragged):
    """Messages' tokens. Each message opens with a mark, so none is empty."""

    def with_rows(self, rows: Indices) -> "Batch":
        return Batch(rows, self.starts, self.lengths)

    def openings(self, tokens: int) -> Self:
        if self.lengths.max() <= tokens:
            return self
        lengths = np.minimum(self.lengths, tokens + 1)
        return self.sized(self.rows[runs(self.starts, lengths)], lengths)

    def without_repeats(self) -> Self:
        """Eight of one emoji say little more than one."""
        kept = np.append(True, self.rows[1:] != self.rows[:-1])
        kept[self.starts] = True
        return self.sized(self.rows[kept], self.sums(kept.astype(np.intp)))

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each message's value, for each of its tokens."""
        return np.repeat(values, self.lengths)

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.starts)

    def before(self, hashes: Hashes) -> Hashes:
        """The hash of the token before each token."""
        previous = np.roll(hashes, 1)
        previous[self.starts] = 0
        return previous


class Lookup(NamedTuple):
    """A row of numbers for each of some words, found by hash."""

    keys: NDArray[np.uint32]
    values: NDArray[Any]

    @classmethod
    def of(cls, hashes: Hashes, values: NDArray[Any]) -> Self:
        keys, first = np.unique(_key(hashes), return_index=True)
        return cls(keys, values[first])

    @classmethod
    def load(cls, arrays: Arrays, name: str) -> Self:
        return cls(arrays[f"{name}_keys"], arrays[f"{name}_values"])

    def saved(self, name: str) -> Arrays:
        return {f"{name}_keys": self.keys, f"{name}_values": self.values}

    def find(self, hashes: Hashes) -> tuple[NDArray[np.bool_], NDArray[Any]]:
        """Which words are here, and their rows; zeros for the others."""
        keys = _key(hashes)
        order, places = np.argsort(keys), np.empty(len(keys), np.intp)  # keys in order are found sooner
        places[order] = np.minimum(np.searchsorted(self.keys, keys[order]), len(self.keys) - 1)
        found = self.keys[places] == keys
        return found, self.values.take(places, axis=0) * found[:, None]


def _key(hashes: Hashes) -> NDArray[np.uint32]:
    return (hashes >> np.uint64(32)).astype(np.uint32)


def among(hashes: NDArray[Any], ordered: NDArray[Any]) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = ordered.take(np.searchsorted(ordered, hashes), mode="clip") == hashes
    return found


def salt_of(name: str) -> int:
    return zlib.crc32(name.encode()) * 2 + 1


def salts_of(names: Sequence[str]) -> Hashes:
    return np.array([*map(salt_of, names)], np.uint64)
