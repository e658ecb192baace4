"""The text that vectors learn from, held as word numbers so that none of it is ever written to disk."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count

import numpy as np

from services.language.text.characters import folded, normal_form
from services.language.text.tokens import is_word, pieces

MAX_WORDS = 100_000_000
_LONGEST_WORD = 40
_LONGEST_PASSAGE = 10_000  # gensim ignores the rest of a longer one


def words_of(text: str, marks: bool) -> list[str]:
    """The words in lower case. Numbers, links, handles and placeholders are left out."""
    words: list[str] = []
    for chunk in text.split():
        if chunk.isascii() and chunk.isalpha() and len(chunk) <= _LONGEST_WORD:
            words.append(chunk.lower())
        else:
            words += _words_in(chunk, marks)
    return words


@lru_cache(maxsize=50_000)
def _words_in(chunk: str, marks: bool) -> tuple[str, ...]:
    return tuple(
        normal_form("NFC", token.lower().replace("’", "'")) if marks else folded(token)
        for token in pieces(chunk)
        if is_word(token) and len(token) <= _LONGEST_WORD and _is_spelt(token)
    )


def _is_spelt(token: str) -> bool:
    """2day and b4 are words; 500, 4:15pm and 0712345678x are not."""
    return 2 * sum(map(str.isdigit, token)) <= min(len(token), 4)


class Corpus:
    """Reads passages once, up to `MAX_WORDS` words, and can then be walked any number of times."""

    def __init__(self, passages: Iterable[list[str]]) -> None:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._stream, self._ends = array("i"), array("q", [0])
        self.cut_short = False
        for words in passages:
            if len(self._stream) + len(words) > MAX_WORDS:
                self.cut_short = True
                break
            for start in range(0, len(words), _LONGEST_PASSAGE):
                self._stream.extend(map(numbers.__getitem__, words[start : start + _LONGEST_PASSAGE]))
                self._ends.append(len(self._stream))
        self._words = list(numbers)
        self.size = len(self._stream)

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __iter__(self) -> Iterator[list[str]]:
        """In an order of its own: a file sorted by source would leave the vectors leaning to the last."""
        word_at = self._words.__getitem__
        for n in np.random.default_rng(0).permutation(len(self)):
            yield list(map(word_at, self._stream[self._ends[n] : self._ends[n + 1]]))

    def counts(self) -> dict[str, int]:
        counts = np.zeros(len(self._words), np.int64)
        np.add.at(counts, np.frombuffer(self._stream, np.intc), 1)
        return dict(zip(self._words, counts.tolist(), strict=True))
