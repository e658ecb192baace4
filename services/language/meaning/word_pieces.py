"""LaBSE's tokeniser, WordPiece. The `tokenizers` library does the same in more memory."""

from collections.abc import Sequence
from pathlib import Path

import regex

_HIDDEN = regex.compile(r"[[\p{Cc}\p{Cf}\p{Co}\p{Cs}\ufffd]--[\t\n\r]]", regex.V1)
_ALONE = r"\p{P}\p{Han}$+<=>^`|~"
_WORD = regex.compile(rf"[{_ALONE}]|[^\s{_ALONE}]+")
_LONGEST_WORD = 100
CONTINUES = "##"
"""Opens a piece that is not the first of its word."""


def pieces_in(path: Path) -> list[str]:
    return path.read_bytes().decode().split("\n")[:-1]


class WordPieces:
    def __init__(self, pieces: Sequence[str]) -> None:
        self.numbers = {piece: number for number, piece in enumerate(pieces)}
        self._start, self._end, self._unknown = (self.numbers[f"[{mark}]"] for mark in ("CLS", "SEP", "UNK"))

    def tokens(self, text: str, limit: int) -> list[int]:
        """The numbers of the text's first pieces, between the marks for its start and its end."""
        found = [token for word in _WORD.findall(_HIDDEN.sub("", text)) for token in self._split(word)]
        return [self._start, *found[: limit - 2], self._end]

    def _split(self, word: str) -> list[int]:
        if len(word) > _LONGEST_WORD:
            return [self._unknown]
        tokens, mark = [], ""
        while word:
            size = next((n for n in range(len(word), 0, -1) if mark + word[:n] in self.numbers), 0)
            if not size:
                return [self._unknown]
            tokens.append(self.numbers[mark + word[:size]])
            word, mark = word[size:], CONTINUES
        return tokens
