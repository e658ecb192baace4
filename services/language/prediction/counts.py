"""Counting n-grams, with Kneser-Ney smoothing, and dropping those that too few voices have used.

A voice is whatever must not be read back: a message of a corpus, or a contact of a line.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from services.language.prediction.drafts import MARKERS, MESSAGE, START
from services.language.prediction.ngrams import WORD_BITS, WORD_MASK, Ids, Ngrams, key, levels_of
from services.language.prediction.vocabulary import UNKNOWN_ID, Vocabulary

_DISCOUNT_BY_COUNT = np.array([0, 0.8, 1.2, 1.5])


class Table(NamedTuple):
    voices: Sequence[Sequence[str]]
    """Everything that each voice said, as one stream of keys."""
    least_voices: int
    """For a run of two or three words to be kept."""
    least_word_voices: int = 1
    common_voices: int | None = None
    """Any pair of words that each have this many voices is kept too: it points to no one message."""


def counted(vocabulary: Vocabulary, tables: Sequence[Table]) -> Ngrams:
    ids = {word: n for n, word in enumerate(vocabulary.words)}
    keys, shares = [np.zeros(0, np.int64)], [np.zeros(0)]
    for number, table in enumerate(tables):
        words = np.fromiter(map(ids.get, chain.from_iterable(table.voices), repeat(UNKNOWN_ID)), np.int64)
        for ngrams, their_shares in _smoothed(words, table):
            keys.append(ngrams | key(number, 0, 0, 0))
            shares.append(their_shares)
    every_key = np.concatenate(keys)
    order = every_key.argsort()
    return Ngrams(vocabulary, len(tables), every_key[order], levels_of(np.concatenate(shares)[order]))


def _smoothed(words: Ids, table: Table) -> Iterator[tuple[Ids, NDArray[np.float64]]]:
    voices = np.repeat(np.arange(len(table.voices)), [len(said) for said in table.voices])
    predicted = np.flatnonzero(~np.isin(words, [MARKERS.index(MESSAGE), MARKERS.index(START)]))
    trigrams = key(0, words[predicted - 2], words[predicted - 1], words[predicted])
    word_voices = np.zeros(WORD_MASK, np.int64)
    distinct_words, word_voices[distinct_words] = _voices_of(words, voices)

    counts = np.zeros(0, np.int64)
    for length in (3, 2, 1):
        ngrams, their_voices = _voices_of(_last(length, trigrams), voices[predicted])
        counts = their_voices if length == 3 else counts
        kept = their_voices >= (table.least_voices if length > 1 else table.least_word_voices)
        if length == 2 and table.common_voices:
            rarer = np.minimum(word_voices[ngrams >> WORD_BITS], word_voices[ngrams & WORD_MASK])
            kept |= rarer >= table.common_voices
        yield from _discounted(ngrams, counts, kept)
        # An n-gram that is kept counts once toward the shorter one; one that is dropped hands down all.
        _, shorter = np.unique(_last(length - 1, ngrams), return_inverse=True)
        counts = np.bincount(shorter, np.where(kept, 1, counts)).astype(np.int64)


def _last(length: int, ngrams: Ids) -> Ids:
    return ngrams & (1 << WORD_BITS * length) - 1


def _voices_of(ngrams: Ids, voices: Ids) -> tuple[Ids, Ids]:
    """The distinct n-grams, and how many voices used each."""
    order = ngrams.argsort(kind="stable")
    ngrams, voices = ngrams[order], voices[order]
    fresh = (np.diff(ngrams, prepend=-1) != 0) | (np.diff(voices, prepend=-1) != 0)
    return np.unique(ngrams[fresh], return_counts=True)


def _discounted(
    ngrams: Ids, counts: Ids, kept: NDArray[np.bool_]
) -> Iterator[tuple[Ids, NDArray[np.float64]]]:
    contexts, context_of = np.unique(ngrams & ~WORD_MASK, return_inverse=True)
    discounts = _DISCOUNT_BY_COUNT[np.minimum(counts, len(_DISCOUNT_BY_COUNT) - 1)]
    shares = kept * (counts - discounts) / np.bincount(context_of, counts)[context_of]
    taken = np.asarray(np.bincount(context_of, shares), np.float64)
    yield ngrams[kept], shares[kept]
    yield contexts[taken > 0], 1 - taken[taken > 0]
