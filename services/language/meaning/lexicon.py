"""What the matcher and the classifier know of words before they see a team's examples."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from services.language.analyser import Analyser
from services.language.dictionary import DictionaryEntry
from services.language.meaning import word_vectors
from services.language.meaning.space import Space
from services.language.meaning.word_vectors import WordVectors
from services.language.ml.features import Floats, Lookup, unit
from services.language.ml.terms import (
    BREAK,
    CACHED_CHUNKS,
    Bags,
    TermKind,
    Terms,
    as_hashes,
    chunks_of,
    forms_in,
    forms_of,
    kinds,
)
from services.language.pack import Pack
from services.language.spelling import Speller
from services.language.varieties import UNDETERMINED

PART = "meanings"
RARITY_STEP = 0.25
TEXTS_AT_ONCE = 500
_LONGEST_GLOSS = 6


def in_batches(texts: Sequence[str]) -> list[Sequence[str]]:
    """Slices few enough to work on in little memory. There is always one, though it may be empty."""
    return [texts[start : start + TEXTS_AT_ONCE] for start in range(0, len(texts) or 1, TEXTS_AT_ONCE)]


class Meanings(NamedTuple):
    vectors: Floats
    """A row of length one for each message, or of zeros."""
    known: Floats
    """The share of its words that the vector stands for."""


class _ChunkForms(NamedTuple):
    typed: tuple[str, ...]
    standard: list[str]
    implied: list[str]


class Lexicon:
    """Standard spellings, a team's dictionary, word vectors, and how rare each term is. Threads may share it.

    A classifier also reads sentiment. A process that has an `analyser` already saves memory by lending it.
    """

    def __init__(
        self, pack: Pack, dictionary: Sequence[DictionaryEntry] = (), analyser: Analyser | None = None
    ) -> None:
        self._analyser = cache(lambda: analyser or Analyser(pack, dictionary=dictionary))
        holder = pack if word_vectors.PART in pack else Pack.starter()  # a line's own pack may be older
        part, vectors = pack.part(PART), holder.part(word_vectors.PART)
        self.edition: str = pack.entries[PART]["sha256"]
        self.vectors_edition: str = holder.entries[word_vectors.PART]["sha256"]
        self.space = Space(vectors)
        self._vectors = WordVectors(vectors)
        self._english = Lookup.load(part.arrays, "vectors")
        self._rarities = part.arrays["rarities"]
        self._stems = frozenset(part.data["stems"])
        self._speller = Speller(pack, dictionary)
        self._implied: dict[str, list[str]] = {}
        for entry in dictionary:
            role = [f"({entry.part_of_speech.lower()})"] if entry.part_of_speech else []
            if implied := forms_of(entry.gloss)[:_LONGEST_GLOSS] + role:
                for spelling in filter(None, (entry.word, entry.standard)):
                    self._implied[" ".join(forms_of(spelling))] = [BREAK, *implied]
        self._chunk = lru_cache(CACHED_CHUNKS)(self._read)

    def bags(self, texts: Sequence[str]) -> Bags:
        """The terms of each text as typed, of its standard spelling, and of what its words imply."""
        return Bags.joined([Bags.of([*map(self._forms, some)]) for some in in_batches(texts)])

    def rarity(self, terms: Terms) -> Floats:
        """Minus the log of the share of ordinary messages that hold each term."""
        levels = self._rarities.take((terms >> 2) % len(self._rarities))
        return levels.astype(np.float32) * np.float32(RARITY_STEP)

    def meanings(self, bags: Bags) -> Meanings:
        """In any variety."""
        return _summed(bags, self._vectors.find)

    def english_meanings(self, bags: Bags) -> Meanings:
        """These vectors know little but English, and tell its close topics apart better."""
        return _summed(bags, lambda terms: self._english.find(as_hashes(terms)))

    def moods(self, texts: Sequence[str]) -> Floats:
        """For each text, how surely it is positive and how surely negative."""
        moods = [
            [found.sentiment_confidence * (found.sentiment == mood) for mood in ("positive", "negative")]
            for found in self._analyser().analyse(texts)
        ]
        return np.array(moods, np.float32).reshape(len(texts), 2)

    def standard(self, form: str) -> list[str]:
        return forms_of(self._speller.standard(form, UNDETERMINED)) if form[0].isalnum() else [form]

    def _forms(self, text: str) -> list[str]:
        chunks = [*map(self._chunk, chunks_of(text))]
        typed = [*chain.from_iterable(chunk.typed for chunk in chunks)]
        standard = [*chain.from_iterable(chunk.standard for chunk in chunks)]
        implied = chain.from_iterable(chunk.implied for chunk in chunks)
        return [*typed, *([BREAK, *standard] if standard != typed else []), *implied]

    def _read(self, chunk: str) -> _ChunkForms:
        typed = forms_in(chunk)
        standard = [word for form in typed for word in self.standard(form)]
        forms = sorted({*typed, *standard})
        implied = [word for form in forms for word in self._implied.get(form) or self._stem(form)]
        stand_ins = (word for form in standard for word in (BREAK, *self._vectors.stand_in(form)))
        return _ChunkForms(typed, standard, implied or [*stand_ins])

    def _stem(self, form: str) -> list[str]:
        """A Swahili verb has too many forms to list, so it is known by how it ends."""
        if form in self._speller.english:
            return []
        return next(([f"-{form[n:]}"] for n in range(len(form)) if form[n:] in self._stems), [])


def _summed(bags: Bags, find: Callable[[Terms], tuple[NDArray[np.bool_], NDArray[Any]]]) -> Meanings:
    words = bags.of_kinds(TermKind.WORD, TermKind.STEM)
    sums, known = [], []
    for some in words.in_parts(TEXTS_AT_ONCE):
        found, rows = find(some.terms)
        sums.append(some.sums(rows.astype(np.float32)))
        known.append(some.sums(found * 1.0) / some.sums((kinds(some.terms) == TermKind.WORD) * 1.0).clip(1))
    return Meanings(unit(np.concatenate(sums)), np.concatenate(known, dtype=np.float32).clip(max=1))
