"""The messages that word languages are learned from, as numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from services.language.ml.features import Floats, Indices, form_of
from services.language.recipes.corpora import Row
from services.language.recipes.spelling_texts import english_word_list
from services.language.spelling.sounds import HINDI
from services.language.text.memo import Memo
from services.language.text.tokens import pieces
from services.language.varieties import ENGLISH
from services.language.word_language.model import Words, has_language

Flags = NDArray[np.bool_]

_RARE_IN_ENGLISH = 1e-7
_HOST_RATIO = 25
_WELL_ATTESTED = 4


@dataclass(frozen=True)
class Texts:
    """Each language's untagged messages as one stream of rows of `forms`. Row 0 ends a message."""

    forms: list[str]
    streams: Mapping[str, Indices]
    in_books: Floats
    """Each form's share of English books."""

    def counts(self, language: str) -> Indices:
        counts = np.bincount(self.streams[language], minlength=len(self.forms))
        counts[0] = 0
        return counts

    def shares(self, language: str) -> Floats:
        return (self.counts(language) / len(self.streams[language])).astype(np.float32)

    def commonness(self, language: str) -> Floats:
        return np.asarray(np.log1p(self.shares(language) * 1e5))

    def log_ratios(self, host: str) -> Floats:
        """How much commoner each form is in a host's messages than in English."""
        english = (self.shares(ENGLISH) + self.in_books) / 2
        ratios: Floats = np.log(self.shares(host) + 1e-9) - np.log(english + _RARE_IN_ENGLISH)
        return ratios

    def sure_words(self, language: str) -> Flags:
        uses = self.counts(language)
        if language == ENGLISH:
            return uses >= np.where(self.in_books > 0, 1, _WELL_ATTESTED)
        unheard_of = (self.counts(ENGLISH) == 0) & (self.in_books == 0) & (uses > 0)
        far_commoner = (uses >= _WELL_ATTESTED) & (self.log_ratios(language) > np.log(_HOST_RATIO))
        return np.asarray(unheard_of | far_commoner)

    def company(self, host: str) -> Floats:
        """How much less English each form's neighbours are than the host's words at large."""
        stream, uses = self.streams[host], self.counts(host)
        leanings = np.tanh((self.log_ratios(host) - 1.5) / 2)[stream] * (stream > 0)
        sums = np.bincount(stream, np.roll(leanings, 1) + np.roll(leanings, -1), len(uses)) * (uses > 0)
        return np.asarray((sums - 2 * uses * leanings.mean()) / (2 * uses + _WELL_ATTESTED), np.float32)


@dataclass(frozen=True)
class Tagged:
    words: Words
    rows: Indices
    is_hindi: Flags
    is_english: Flags


def numbered(untagged: Mapping[str, Sequence[Row]], tagged: Sequence[Row]) -> tuple[Texts, Tagged]:
    """Tagged messages are kept out of the streams, so that their words are as novel as a new message's."""
    numbers = {"": 0}

    def number(token: str) -> int:
        return numbers.setdefault(form_of(token), len(numbers))

    words = Memo[str, list[int]](lambda chunk: [*map(number, filter(has_language, pieces(chunk)))])
    kept_out = {row["text"] for row in tagged}

    def stream(rows: Sequence[Row]) -> Indices:
        texts = (row["text"] for row in rows if row["text"] not in kept_out)
        messages = (chain(*map(words.__getitem__, text.split()), [0]) for text in texts)
        return np.fromiter(chain.from_iterable(messages), np.intp)

    streams = {language: stream(rows) for language, rows in untagged.items()}
    tokens = (
        (message, token, tag)
        for message, row in enumerate(tagged)
        for typed, tag in zip(row["tokens"], row["tags"], strict=True)
        for token in pieces(typed)
    )
    found = (
        (place, message, token.istitle(), number(token), tag)
        for place, (message, token, tag) in enumerate(tokens)
        if has_language(token)
    )
    places, messages, capitalised, rows, tags = map(np.array, zip(*found, strict=True))
    books = english_word_list()
    texts = Texts(list(numbers), streams, np.array([books.get(form, 0) for form in numbers], np.float32))
    return texts, Tagged(Words(places, messages, capitalised), rows, tags == HINDI, tags == ENGLISH)
