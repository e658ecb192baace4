"""What a team and its audience write, kept once it is saved, or used with five different contacts."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Self

import numpy as np

from services.language.ml.ngrams import (
    FIRST_WORD,
    MAX_TABLES,
    MAX_WORDS,
    Ngrams,
    NgramTable,
    SortedVocabulary,
    counted,
)
from services.language.pack import Pack, Part
from services.language.prediction.distributions import Distribution
from services.language.prediction.drafts import key_of, typed_message, usual_forms
from services.language.text.anonymity import FEWEST_PEOPLE
from services.language.varieties import UNDETERMINED, describe

PART = "prediction"
_LINE = "line"
_ANY_VARIETY = 0.3
_MOST_LETTERS = 2000

Said = tuple[str, str | None, Hashable]
"""A message's text, its variety, and the contact who wrote or was sent it."""


class TeamWords:
    def __init__(self, replies: Iterable[Said], saved: Iterable[Mapping[str, str]] = ()) -> None:
        """`saved` has each saved reply's wordings, by variety. They were written for everyone."""
        typed: dict[str, list[list[str]]] = defaultdict(list)
        said: dict[str, dict[Hashable, list[str]]] = defaultdict(lambda: defaultdict(list))
        for text, variety, contact in chain(replies, _as_if_sent(saved)):
            message = typed_message(text[:_MOST_LETTERS])
            typed[variety or UNDETERMINED].append(message)
            said[variety or UNDETERMINED][contact] += map(key_of, message)
        tables = {name: list(by_contact.values()) for name, by_contact in said.items()}
        largest = sorted(tables, key=lambda name: (-len(tables[name]), name))[:MAX_TABLES]
        shared = {name: _shared_words(tables[name]) for name in largest}
        self.varieties = [name for name in largest if shared[name]]
        words = Counter(word for name in largest for word in shared[name])
        vocabulary = SortedVocabulary(word for word, _ in words.most_common(MAX_WORDS - FIRST_WORD - 1))
        self._ngrams = counted(
            vocabulary, [NgramTable(tables[name], FEWEST_PEOPLE, FEWEST_PEOPLE) for name in self.varieties]
        )
        self._forms = {
            name: {key: form for key, form in usual_forms(typed[name]).items() if key in shared[name]}
            for name in self.varieties
        }

    @classmethod
    def of_line(cls, part: Part) -> Self:
        """What `with_line_words` left in a prediction part."""
        words = cls(())
        if _LINE in part.data:
            words._ngrams = Ngrams.from_arrays(part.arrays, _LINE)
            words._forms = part.data[_LINE]
            words.varieties = list(words._forms)
        return words

    def distribution(self, first: str, second: str, variety: str, weight: float) -> Distribution:
        """Words used in this variety, its standard languages or no clear one. Never another creole's."""
        related = {*describe(variety).standards, UNDETERMINED}
        weights = np.array(
            [
                1 if name == variety else _ANY_VARIETY * (name in related or variety == UNDETERMINED)
                for name in self.varieties
            ]
        )
        vocabulary = self._ngrams.vocabulary
        probabilities = self._ngrams.next_word(
            weight * weights / max(1, weights.sum()), vocabulary.id_of(first), vocabulary.id_of(second)
        )
        return Distribution(vocabulary, probabilities, self._forms.get(variety, {}))

    def added_to(self, part: Part) -> Part:
        arrays = {**part.arrays, **self._ngrams.to_arrays(_LINE)}
        return replace(part, arrays=arrays, data={**part.data, _LINE: self._forms})


def with_line_words(pack: Pack, rows: Iterable[Said]) -> Part:
    """The pack's prediction part, having learned a line's messages. A new variety needs only its rows.

    They replace what was learned from the line before, so an erased contact's words do not linger.
    """
    return TeamWords(rows).added_to(pack.part(PART))


def _as_if_sent(saved: Iterable[Mapping[str, str]]) -> Iterator[Said]:
    for number, wordings in enumerate(saved):
        for variety, text in wordings.items():
            yield from ((text, variety, (number, contact)) for contact in range(FEWEST_PEOPLE))


def _shared_words(documents: list[list[str]]) -> dict[str, int]:
    contacts = Counter(word for said in documents for word in dict.fromkeys(said))
    return {word: count for word, count in contacts.items() if count >= FEWEST_PEOPLE}
