"""One pass over some messages, which keeps a few numbers for each English word used and none of the text."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import chain, compress, count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from snowballstemmer.english_stemmer import EnglishStemmer

from services.language.pack import Pack
from services.language.spelling import Speller
from services.language.spelling.repairs import FAMILIAR, MAX_WORD_LENGTH
from services.language.spelling.usage import Message
from services.language.text.characters import folded
from services.language.text.memo import Memo
from services.language.text.tokens import tokens_of
from services.language.varieties import ENGLISH
from services.language.word_language.model import OTHER, WordLanguages

_CHARACTERS_AT_ONCE = 100_000
_PURE = 0.9
_MAX_REMEMBERED_TOKENS = 200_000
_NO_WORD = -1


class MessageClass(IntEnum):
    """A message's class, by the share of its words that are English."""

    NO_WORDS = 0
    ENGLISH = 1
    MIXED_ENGLISH = 2
    MIXED_EVENLY = 3
    MIXED_HOST = 4
    HOST = 5


class MessageColumns(NamedTuple):
    kinds: NDArray[Any]
    hosts: NDArray[Any]
    """The number of each message's host language, which means nothing if it has no host words."""
    people: NDArray[Any]


class Uses(NamedTuple):
    """Each use of an English word."""

    messages: NDArray[Any]
    words: NDArray[Any]
    amid_host: NDArray[Any]
    """How many of the words on its two sides are the host's."""
    amid_english: NDArray[Any]
    as_name: NDArray[Any]


class Hashtags(NamedTuple):
    messages: NDArray[Any]
    tags: NDArray[Any]


class Census(NamedTuple):
    hosts: list[str]
    words: list[str]
    is_familiar: list[bool]
    """Whether each word is common in English at large."""
    is_name: list[bool]
    """Whether it is mostly a name there."""
    messages: MessageColumns
    uses: Uses
    hashtags: Hashtags


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return str(EnglishStemmer().stemWord(word))  # a stemmer cannot be shared between threads


def stem_of(word: str) -> str:
    """What a word shares with its inflections."""
    return _stem(folded(word.strip()[:MAX_WORD_LENGTH]))


def take_census(messages: Iterable[Message], pack: Pack) -> Census:
    taker, remaining = _Taker(pack), iter(messages)
    # Arrays grow in place, whereas joining the batches at the end would double the peak of memory.
    tables = [[array(column.dtype.char) for column in table] for table in taker.counted([])]
    while batch := _next_batch(remaining):
        for column, more in zip(chain(*tables), chain(*taker.counted(batch)), strict=True):
            column.frombytes(more.tobytes())
    counted, uses, hashtags = ([np.asarray(column) for column in table] for table in tables)
    words, is_familiar = list(taker.words), [taker.english[word] >= FAMILIAR for word in taker.words]
    is_name = list(map(taker.names.__contains__, words))
    return Census(
        taker.hosts, words, is_familiar, is_name, MessageColumns(*counted), Uses(*uses), Hashtags(*hashtags)
    )


def _next_batch(messages: Iterable[Message]) -> list[Message]:
    batch, size = [], 0
    for message in islice(messages, _CHARACTERS_AT_ONCE // 50):
        batch.append(message)
        if (size := size + len(message[0])) > _CHARACTERS_AT_ONCE:
            break
    return batch


class _Taker:
    def __init__(self, pack: Pack) -> None:
        self._languages, self._speller = WordLanguages(pack), Speller(pack)
        self.hosts, self.english = self._languages.hosts, self._speller.english
        self.names = self._speller.names()
        self._codes = {OTHER: -2, ENGLISH: -1} | {host: n for n, host in enumerate(self.hosts)}
        self.words: defaultdict[str, int] = defaultdict(count().__next__)
        self._people: defaultdict[str, int] = defaultdict(count().__next__)
        self._hashtags: defaultdict[str, int] = defaultdict(count().__next__)
        self._word_numbers = Memo(self._word_number)
        self._done = 0

    def counted(self, batch: Sequence[Message]) -> tuple[MessageColumns, Uses, Hashtags]:
        messages = [tokens_of(text) for text, _ in batch]
        tokens = list(chain.from_iterable(messages))
        owners = np.repeat(np.arange(len(batch), dtype=np.int32), np.fromiter(map(len, messages), np.intp))
        # Told that each message is English, the tagger finds its host from the words alone.
        tags = self._languages.tags_in_a_row(messages, [ENGLISH] * len(batch))
        codes = np.fromiter(map(self._codes.__getitem__, tags), np.int8, len(tags))
        is_host, is_english = codes >= 0, codes == self._codes[ENGLISH]
        hosts = np.zeros(len(batch), np.int8)
        hosts[owners[is_host]] = codes[is_host]
        kinds = _kinds(*(np.bincount(owners[flags], minlength=len(batch)) for flags in (is_english, is_host)))
        people = [self._people[user] if user else -1 for _, user in batch]
        owners += self._done
        self._done += len(batch)
        counted = MessageColumns(kinds, hosts, np.array(people, np.int32))
        return counted, self._uses(tokens, owners, is_host, is_english), self._tags(tokens, owners, codes)

    def _uses(
        self, tokens: list[str], owners: NDArray[Any], is_host: NDArray[Any], is_english: NDArray[Any]
    ) -> Uses:
        if len(self._word_numbers) > _MAX_REMEMBERED_TOKENS:
            self._word_numbers.clear()
        english = list(compress(tokens, is_english.tolist()))
        words = np.fromiter(map(self._word_numbers.__getitem__, english), np.int32, len(english))
        is_title = np.fromiter(map(str.istitle, tokens), bool, len(tokens))
        amid_host, amid_english, amid_plain = (
            _neighbours(flags, owners)[is_english]
            for flags in (is_host, is_english, (is_host | is_english) & ~is_title)
        )
        # A capital shows a name only between two words that lack one.
        as_name = np.where(amid_plain == 2, np.where(is_title[is_english], 1, -1), 0).astype(np.int8)
        columns = owners[is_english], words, amid_host, amid_english, as_name
        return Uses(*(column[words != _NO_WORD] for column in columns))

    def _tags(self, tokens: list[str], owners: NDArray[Any], codes: NDArray[Any]) -> Hashtags:
        signs = np.flatnonzero(codes == self._codes[OTHER]).tolist()
        places = [n for n in signs if tokens[n][0] == "#" and len(tokens[n]) > 1]
        tags = [self._hashtags[tokens[n].lower()] for n in places]
        return Hashtags(owners[places], np.array(tags, np.int32))

    def _word_number(self, token: str) -> int:
        word = self._speller.standard(folded(token), ENGLISH)
        return self.words[word] if word in self.english else _NO_WORD


def _kinds(english: NDArray[Any], host: NDArray[Any]) -> NDArray[Any]:
    pure = _PURE * (english + host)
    rules = {
        MessageClass.ENGLISH: english > pure,
        MessageClass.HOST: host > pure,
        MessageClass.MIXED_ENGLISH: english > host,
        MessageClass.MIXED_HOST: host > english,
        MessageClass.MIXED_EVENLY: host > 0,
    }
    return np.select(list(rules.values()), list(rules), MessageClass.NO_WORDS).astype(np.int8)


def _neighbours(flags: NDArray[Any], owners: NDArray[Any]) -> NDArray[np.int8]:
    """How many of the two tokens beside each one, within its message, are flagged."""
    together = owners[1:] == owners[:-1]
    counts = np.zeros(len(flags), np.int8)
    counts[1:] += flags[:-1] & together
    counts[:-1] += flags[1:] & together
    return counts
