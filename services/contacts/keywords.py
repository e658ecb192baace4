"""Reading what a message asks of the line: by a keyword, or in the person's own words."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import re2
import regex

from services.channels import Intent
from services.core.preferences import Preferences
from services.language.data import written
from services.language.text.characters import folded, normal_form
from services.language.varieties import ENGLISH, UNDETERMINED, describe

Words = dict[str, tuple[str, ...]]

_WRITTEN = written("consent.toml")
_LONGEST_REQUEST = 480  # three SMS parts
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}'’]")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_BARE_ASCII = bytes(ord(sign.lower() if sign.isalnum() else " ") for sign in map(chr, range(128))).ljust(256)


def _starters(name: str) -> Words:
    return {variety: tuple(lists[name]) for variety, lists in _WRITTEN.items() if name in lists}


def _every(name: str) -> list[str]:
    return [entry for entries in _starters(name).values() for entry in entries]


_COURTESIES = frozenset(_every("courtesies"))
_EVERYDAY_ELSEWHERE = frozenset(_every("everyday_elsewhere"))
_REQUEST = re2.compile(f" (?:{'|'.join(_every('requests'))}) ".encode())  # `re` would try each at every word
_HINT = re.compile(f" (?:{'|'.join(_every('hints'))}) ")


def _words(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_BARE_ASCII, b"'").decode().split()
    return _WORD.findall(folded(normal_form("NFKC", _INVISIBLE.sub("", text[:_LONGEST_REQUEST]))))


def plain_keyword(text: str) -> str:
    """Its letters and digits alone, without case or marks."""
    return "".join(_words(text))


class ConsentRequest(NamedTuple):
    intent: Intent
    varieties: Collection[str] = ()  # whose word it is, if it is a local one
    everyday_elsewhere: bool = False

    def meant_by(self, written_in: Collection[str]) -> Intent | None:
        """What it asks, from someone who writes these varieties. Anyone may write English."""
        theirs = {each for v in written_in for each in (v, *describe(v).standards)} - {ENGLISH, UNDETERMINED}
        if not self.varieties or not theirs.isdisjoint(self.varieties):
            return self.intent
        if not theirs and not self.everyday_elsewhere:
            return self.intent
        in_doubt = not theirs or not self.everyday_elsewhere
        return Intent.MAYBE_STOP if self.intent == Intent.STOP and in_doubt else None


class Keywords(Preferences):
    """Words by variety. STOP and START work whatever these hold."""

    key = "keywords"
    stop: Words = _starters("stop")
    start: Words = _starters("start")
    withdraw: Words = _starters("withdraw")
    notice: Words = _starters("notice")
    prefixes: tuple[str, ...] = ()  # what people type first to reach this line on a shared short code

    @cached_property
    def _requests(self) -> dict[str, ConsentRequest]:
        lists = {
            Intent.NOTICE: self.notice,
            Intent.WITHDRAW: self.withdraw,
            Intent.START: self.start,
            Intent.STOP: self.stop,
        }
        requests = {}
        for intent, by_variety in lists.items():
            listed = [
                (plain_keyword(word), variety) for variety, words in by_variety.items() for word in words
            ]
            for word, _ in listed:
                varieties = {variety for other, variety in listed if other == word}
                local = varieties.isdisjoint((ENGLISH, UNDETERMINED))
                requests[word] = ConsentRequest(
                    intent, varieties if local else (), word in _EVERYDAY_ELSEWHERE
                )
        requests.pop("", None)
        return requests | {"stop": ConsentRequest(Intent.STOP), "start": ConsentRequest(Intent.START)}

    @cached_property
    def _prefix(self) -> re.Pattern[str]:
        return re.compile(
            rf"\s*(?:{'|'.join(map(re.escape, self.prefixes))})\b[\s:,.-]*(?=\S)", re.IGNORECASE
        )

    def without_prefix(self, text: str) -> str:
        found = self._prefix.match(text) if self.prefixes else None
        return text[found.end() :] if found else text

    def request_in(self, text: str) -> ConsentRequest | None:
        """A keyword or a plain request must be the whole message. Among other words, it is only a doubt."""
        words = _words(text.strip()[:_LONGEST_REQUEST])
        if request := self._requests.get("".join(words)):
            return request
        words = [word for word in words if word not in _COURTESIES]
        if request := self._requests.get("".join(dict.fromkeys(words))):
            return request
        spaced = f" {' '.join(words)} "
        if _REQUEST.search(encoded := spaced.encode()):
            return ConsentRequest(Intent.STOP if _REQUEST.fullmatch(encoded) else Intent.MAYBE_STOP)
        return ConsentRequest(Intent.MAYBE_STOP) if _HINT.match(spaced) else None
