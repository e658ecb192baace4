"""LaBSE's tokeniser, WordPiece. The `tokenizers` library does the same in more memory."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import regex

from services.language.ml.features import Ids

_HIDDEN = regex.compile(r"[[\p{Cc}\p{Cf}\p{Co}\p{Cs}\ufffd]--[\t\n\r]]", regex.V1)
_ALONE = r"\p{P}\p{Han}$+<=>^`|~"
_WORD = regex.compile(rf"[{_ALONE}]|[^\s{_ALONE}]+")
_LONGEST_WORD = 100
_REMEMBERED_WORDS = 5000
CONTINUES = "##"
"""Opens a piece that is not the first of its word."""


def pieces_in(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", newline="\n") as lines:
        yield from (line.removesuffix("\n") for line in lines)


def _hashes_of(pieces: Iterable[str]) -> Ids:
    """Of their bytes: as strings, "ab" and "扡" have one hash."""
    return np.fromiter(map(hash, map(str.encode, pieces)), np.int64)


class WordPieces:
    """It holds the pieces' hashes, which take a tenth of the memory that a dictionary of them would."""

    def __init__(self, pieces: Iterable[str]) -> None:
        hashes = _hashes_of(pieces)
        self._numbers = np.argsort(hashes).astype(np.int32)
        self._hashes = hashes[self._numbers]
        self._start, self._end, self._unknown = self._known(["[CLS]", "[SEP]", "[UNK]"]).values()
        self._tokens_of = lru_cache(_REMEMBERED_WORDS)(self._split)

    def tokens(self, text: str, limit: int) -> list[int]:
        """The numbers of the text's first pieces, between the marks for its start and its end."""
        found = (token for word in _WORD.findall(_HIDDEN.sub("", text)) for token in self._tokens_of(word))
        return [self._start, *islice(found, limit - 2), self._end]

    def _split(self, word: str) -> list[int]:
        if len(word) > _LONGEST_WORD:
            return [self._unknown]
        tokens, mark = [], ""
        while word:
            if not (openings := self._known([mark + word[:end] for end in range(1, len(word) + 1)])):
                return [self._unknown]
            longest, number = openings.popitem()
            tokens.append(number)
            word, mark = word[len(longest) - len(mark) :], CONTINUES
        return tokens

    def _known(self, pieces: list[str]) -> dict[str, int]:
        hashes = _hashes_of(pieces)
        places = self._hashes.searchsorted(hashes).clip(max=len(self._hashes) - 1)
        return {
            pieces[n]: int(self._numbers[places[n]]) for n in np.flatnonzero(self._hashes[places] == hashes)
        }
