"""The language of each word in a mixed message: English, or the host language that it is mixed with.

A word's own logit comes from a table or, if it is rare, from its letters. A stacker then weighs it
against those of its neighbours, which is what tells Hindi "to" from English "to".
"""

from collections.abc import Sequence
from itertools import chain, islice, repeat
from typing import Any, NamedTuple, Self

import numpy as np
import regex
from numpy.typing import NDArray

from services.language.ml.features import Arrays, Floats, Hashes, Indices, Lookup, Spelt, form_of, salt_of
from services.language.ml.linear import Linear, Stacker, gram_weights
from services.language.pack import Pack
from services.language.spelling.sounds import CREOLES, host_of
from services.language.text.tokens import is_word
from services.language.varieties import ENGLISH, UNDETERMINED

PART = "word_language"
OTHER = "other"
STEP = np.float32(0.1)
"""The table holds multiples of this, to fit a byte."""

_LATIN = regex.compile(r"\p{Latin}")
_REACH = 2
_CLEARLY_FOREIGN = 1.5
_HOMOGRAPH_PENALTY = 2.5
_TRUST_IN_VARIETY = 5.0


class Ratings(NamedTuple):
    """What is known of some words out of context."""

    logits: Floats
    """The log odds of the host against English."""
    in_host: Floats
    """Commonness, on a log scale, in the host's messages."""
    in_english: Floats

    def at(self, places: Any) -> "Ratings":
        return Ratings(*(values[places] for values in self))


class RatingTable(NamedTuple):
    hosts: list[str]
    letters: Linear
    """A column of logits for each host."""
    listed: Lookup
    """Logit and commonness, by word and language."""

    @classmethod
    def load(cls, hosts: list[str], arrays: Arrays) -> Self:
        return cls(hosts, Linear.load(arrays, "letters"), Lookup.load(arrays, "listed"))

    def saved(self) -> Arrays:
        return {**self.letters.saved("letters"), **self.listed.saved("listed")}

    def ratings(self, spelt: Spelt) -> Ratings:
        """A row for each word and a column for each host."""
        keys = np.column_stack([listed_keys(spelt, language) for language in (*self.hosts, ENGLISH)])
        found, steps = self.listed.find(keys.ravel())
        logits, commonness = steps.T.reshape(2, *keys.shape) * STEP
        guessed = self.letters.of_grams(spelt, slice(1, None)) * gram_weights(spelt)[:, None]
        logits = np.where(found.reshape(keys.shape)[:, :-1], logits[:, :-1], guessed)
        return Ratings(logits, commonness[:, :-1], np.broadcast_to(commonness[:, -1:], logits.shape))


def listed_keys(spelt: Spelt, language: str) -> Hashes:
    return spelt.words * np.uint64(salt_of(language))


def has_language(token: str) -> bool:
    """Numbers, signs, links, tags and other scripts belong to none of the languages."""
    if not token.isascii() and not _LATIN.search(token):
        return False
    return token.isalpha() or (is_word(token) and sum(map(str.isalpha, token)) > sum(map(str.isdigit, token)))


class Words(NamedTuple):
    """The words of some messages laid end to end, without the tokens that have no language."""

    places: Indices
    """Where each stands among all the tokens."""
    messages: Indices
    capitalised: NDArray[np.bool_]


def stacker_inputs(words: Words, ratings: Ratings) -> Floats:
    """What the stacker sees of each word: its own ratings, its neighbours', and the rest of the message."""
    logits, in_host, in_english = ratings
    leanings = np.tanh(logits / 3)
    totals, lengths = (np.bincount(words.messages, weights)[words.messages] for weights in (leanings, None))
    rest = (totals - leanings) / lengths
    columns = [logits.clip(-12, 12) / 4, leanings, in_host / 4, in_english / 4, words.capitalised, rest]
    positions = np.arange(len(logits))
    for step in chain(range(-_REACH, 0), range(1, _REACH + 1)):
        near = (positions + step).clip(0, len(logits) - 1)
        present = (near == positions + step) & (words.messages[near] == words.messages)
        adjoining = present & (words.places[near] - words.places == step)
        columns += [leanings[near] * present, leanings[near] * adjoining]
    return np.column_stack(columns).astype(np.float32)


class WordLanguages:
    """A message gets the same tags alone as in any batch, though batches are far quicker."""

    def __init__(self, pack: Pack) -> None:
        part = pack.part(PART)
        self._table = RatingTable.load(part.data["hosts"], part.arrays)
        self._stacker = Stacker.load(part.arrays)
        self.hosts = self._table.hosts
        self._hosts = np.array(self.hosts, object)
        self._is_creole = np.array([host in CREOLES for host in self._hosts])

    def tag(self, messages: Sequence[Sequence[str]], varieties: Sequence[str]) -> list[list[str]]:
        """A tag for each token: `eng`, a host such as `hin` or `swa`, or `other`."""
        tags = iter(self.tags_in_a_row(messages, varieties).tolist())
        return [list(islice(tags, len(message))) for message in messages]

    def tags_in_a_row(self, messages: Sequence[Sequence[str]], varieties: Sequence[str]) -> NDArray[Any]:
        tokens = list(chain.from_iterable(messages))
        distinct = list(filter(has_language, dict.fromkeys(tokens)))
        numbers = {token: n for n, token in enumerate(distinct)}
        rows = np.fromiter(map(numbers.get, tokens, repeat(-1)), np.intp, len(tokens))
        lengths = np.fromiter(map(len, messages), np.intp, len(messages))
        tags = np.full(len(tokens), OTHER, object)
        if distinct:
            places = np.flatnonzero(rows >= 0)
            capitalised = np.fromiter(map(str.istitle, distinct), bool)[rows[places]]
            words = Words(places, np.repeat(np.arange(len(messages)), lengths)[places], capitalised)
            ratings = self._table.ratings(Spelt.of(list(map(form_of, distinct))))
            tags[places] = self._tags(words, rows[places], ratings, varieties)
        return tags

    def _tags(self, words: Words, rows: Indices, ratings: Ratings, varieties: Sequence[str]) -> NDArray[Any]:
        expected = np.array([host_of(variety) for variety in varieties], object)
        is_expected = expected[:, None] == self._hosts
        evidence = self._evidence(words, rows, ratings, len(varieties))
        # A creole shares too many words with casual English to be recognised by words alone.
        evidence = np.where(is_expected, evidence + _TRUST_IN_VARIETY, evidence * ~self._is_creole)
        columns = evidence.argmax(axis=1)
        is_teams_own = ~is_expected.any(axis=1) & (expected != ENGLISH) & (expected != UNDETERMINED)
        fallback = np.where(expected == UNDETERMINED, OTHER, expected)
        names = np.where((evidence.max(axis=1) > 0) & ~is_teams_own, self._hosts[columns], fallback)
        probabilities = self._stacker.predict(
            stacker_inputs(words, ratings.at((rows, columns[words.messages])))
        )
        return np.where(probabilities[:, 1] > probabilities[:, 0], names[words.messages], ENGLISH)

    def _evidence(self, words: Words, rows: Indices, ratings: Ratings, messages: int) -> NDArray[Any]:
        """For each message and host, the weight of the words that are known to be that host's."""
        lead = ratings.in_host - ratings.in_english - _HOMOGRAPH_PENALTY * (ratings.in_english > 0)
        weights = (ratings.logits > _CLEARLY_FOREIGN) * np.maximum(lead, 0)
        return np.column_stack([np.bincount(words.messages, column[rows], messages) for column in weights.T])
