"""How borrowed each word is, from who uses it in which kinds of message, and beside which words."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from services.language.borrowing.census import Census, MessageClass, stem_of, take_census
from services.language.errors import Refusal
from services.language.pack import Pack
from services.language.spelling.sounds import is_cry
from services.language.spelling.usage import Message
from services.language.text.anonymity import FEWEST_PEOPLE
from services.language.text.memo import Memo

HOST_NAMES = {
    "hin": "Hindi",
    "swa": "Swahili",
    "yor": "Yorùbá",
    "hau": "Hausa",
    "ibo": "Igbo",
    "hat": "Haitian",
}

_LEAST_ENGLISH_PEOPLE = 3
_PRIOR_PEOPLE = 10
"""Every word starts with this many imagined users, who behave as its language's users do on average."""


class BorrowingMethod(StrEnum):
    CONTEXT = "context"
    CLASSIC = "classic"


class Loan(NamedTuple):
    word: str
    stem: str
    score: float
    host_people: int
    """How many used it in messages that are wholly or mostly in the host language."""
    english_people: int
    host_messages: int
    english_messages: int


class _Tally(NamedTuple):
    """A number for each stem."""

    people: NDArray[Any]
    messages: NDArray[Any]


class _Counts(NamedTuple):
    in_host: _Tally
    in_english: _Tally
    inserted: _Tally
    """In a mixed message, with host words beside it and no English one."""
    switched: _Tally
    """In a mixed message, within a stretch of English."""


def check_host(host: str) -> None:
    if host not in HOST_NAMES:
        raise Refusal(f"There is no host language named {host}. Choose from: {', '.join(HOST_NAMES)}.")


def measure_borrowing(messages: Iterable[Message], pack: Pack, *, same_topics: bool = False) -> "Borrowing":
    """`same_topics` keeps only messages with a hashtag that the host's messages also use."""
    return Borrowing(take_census(messages, pack), same_topics)


class Borrowing:
    def __init__(self, census: Census, same_topics: bool) -> None:
        self._census, self._same_topics = census, same_topics
        uses, messages = census.uses, census.messages
        stems = [stem_of(word) for word in census.words]
        self._numbers = {stem: n for n, stem in enumerate(dict.fromkeys(stems))}
        stem_numbers = np.array([self._numbers[stem] for stem in stems], np.int32)
        self._stems = stem_numbers[uses.words]
        self._is_familiar = np.bincount(stem_numbers, census.is_familiar, len(self._numbers)) > 0
        by_use = np.argsort(_sums(uses.words, 1, len(stems)), kind="stable").tolist()
        self._commonest_forms = {stems[n]: census.words[n] for n in by_use}
        # Many people type names in lower case, so the pack's knowledge counts beside the capitals seen here.
        named = np.where(np.array(census.is_name, bool)[uses.words], np.int8(1), np.int8(-1))
        self._is_name = (
            np.maximum(*(_sums(self._stems, n, len(self._numbers)) for n in (uses.as_name, named))) > 0
        )
        anonymous = messages.people.max(initial=0) + 1 + np.arange(len(messages.people), dtype=np.int32)
        self._people = np.where(messages.people < 0, anonymous, messages.people)
        sizes = np.bincount(messages.hosts[messages.kinds >= MessageClass.MIXED_HOST])
        self.hosts = [census.hosts[n] for n in np.argsort(-sizes, kind="stable") if sizes[n]]
        """The hosts that some message is mostly written in, commonest first."""
        self._counts = Memo(self._counted)
        self._scores = Memo[tuple[str, BorrowingMethod], NDArray[Any]](
            lambda key: _SCORES[key[1]](self._counts[key[0]]).round(4)
        )

    def chosen_host(self, wanted: str | None) -> str:
        """The host that was asked for, or else the commonest, provided that there is something to rank."""
        host = wanted or next(iter(self.hosts), None)
        if host is None or host not in self.hosts:
            names = HOST_NAMES[host] if host else " or ".join(HOST_NAMES.values())
            raise Refusal(
                f"No message is mostly in {names}. Give a file with both mixed and English messages."
            )
        if self._same_topics and not self._counts[host].in_host.messages.any():
            raise Refusal(f"No mixed {HOST_NAMES[host]} message has a hashtag. Run without --same-topics.")
        return host

    def ranked(
        self, host: str, method: BorrowingMethod = BorrowingMethod.CONTEXT, min_people: int = FEWEST_PEOPLE
    ) -> list[Loan]:
        """The words that enough people used in the host's messages, without names, most borrowed first."""
        counts = self._counts[host]
        # A rare word that nobody here uses in English is more likely a name, or the host's own.
        is_english = self._is_familiar | (counts.in_english.people >= _LEAST_ENGLISH_PEOPLE)
        listed = (counts.in_host.people >= min_people) & is_english & ~self._is_name
        words = (self._commonest_forms[stem] for stem, n in self._numbers.items() if listed[n])
        loans = (self.of(word, host, method) for word in words if len(word) > 1 and not is_cry(word))
        return sorted(loans, key=lambda one: (-one.score, one.word))

    def of(self, word: str, host: str, method: BorrowingMethod = BorrowingMethod.CONTEXT) -> Loan:
        """Any inflection finds the word. One that nobody used scores 0."""
        stem, counts = stem_of(word), self._counts[host]
        if (n := self._numbers.get(stem)) is None:
            return Loan(word, stem, 0.0, 0, 0, 0, 0)
        people, messages = zip(counts.in_host, counts.in_english, strict=True)
        tallies = (int(tally[n]) for tally in (*people, *messages))
        return Loan(word, stem, float(self._scores[host, method][n]), *tallies)

    def _counted(self, host: str) -> _Counts:
        uses, (kinds, hosts, _) = self._census.uses, self._census.messages
        has_host = (hosts == self._census.hosts.index(host)) & (kinds > MessageClass.ENGLISH)
        mostly_host = has_host & (kinds >= MessageClass.MIXED_HOST)
        kept = self._on_topics_of(mostly_host) if self._same_topics else np.ones(len(kinds), bool)
        mixed = (has_host & kept)[uses.messages]
        return _Counts(
            in_host=self._tally((mostly_host & kept)[uses.messages]),
            in_english=self._tally(((kinds == MessageClass.ENGLISH) & kept)[uses.messages]),
            inserted=self._tally(mixed & (uses.amid_host > 0) & (uses.amid_english == 0)),
            switched=self._tally(mixed & (uses.amid_english > 0) & (uses.amid_host == 0)),
        )

    def _on_topics_of(self, chosen: NDArray[Any]) -> NDArray[np.bool_]:
        messages, tags = self._census.hashtags
        return np.bincount(messages[np.isin(tags, tags[chosen[messages]])], minlength=len(chosen)) > 0

    def _tally(self, chosen: NDArray[Any]) -> _Tally:
        stems, messages = self._stems[chosen], self._census.uses.messages[chosen]

        def distinct(owners: NDArray[Any]) -> NDArray[Any]:
            shape = len(self._numbers), owners.max(initial=0) + 1
            pairs = coo_array((np.ones(len(stems), bool), (stems, owners)), shape).tocsr()
            return np.asarray(np.diff(pairs.indptr))

        return _Tally(distinct(self._people[messages]), distinct(messages))


def _sums(numbers: NDArray[Any], values: NDArray[Any] | int, size: int) -> NDArray[np.int32]:
    """As `np.bincount`, which would first copy both arrays at eight bytes an item."""
    sums = np.zeros(size, np.int32)
    np.add.at(sums, numbers, values)
    return sums


def _classic(counts: _Counts) -> NDArray[Any]:
    """A word that no English message holds is counted as if one did."""
    ratios = [host / english.clip(1) for host, english in zip(counts.in_host, counts.in_english, strict=True)]
    return np.asarray(np.mean(ratios, axis=0))


def _in_context(counts: _Counts) -> NDArray[Any]:
    """From 0 to 1, where 0.5 is a word that stands alone amid the host as often as English words at large.

    Lone uses are compared with English messages, and also with the English stretches of mixed ones,
    which come from the same people on the same topics.
    """
    lifts = [
        _lift(inserted, elsewhere)
        for others in (counts.in_english, counts.switched)
        for inserted, elsewhere in zip(counts.inserted, others, strict=True)
    ]
    seen = counts.in_host.messages + counts.in_english.messages + counts.inserted.messages > 0
    return np.asarray(seen / (1 + np.exp(-np.mean(lifts, axis=0))))


def _lift(inserted: NDArray[Any], elsewhere: NDArray[Any]) -> NDArray[Any]:
    """The log of a word's smoothed odds of being inserted, over the odds of all words."""
    share = (inserted.sum() + 1) / (inserted.sum() + elsewhere.sum() + 2)
    return np.asarray(np.log((inserted / share + _PRIOR_PEOPLE) / (elsewhere / (1 - share) + _PRIOR_PEOPLE)))


_SCORES = {BorrowingMethod.CONTEXT: _in_context, BorrowingMethod.CLASSIC: _classic}
