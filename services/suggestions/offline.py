"""Suggestions from a sheet of saved replies, with no line and no database."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from services.language.analyser import Analyser
from services.language.danger import starter_matcher
from services.language.dictionary import Entry
from services.language.lexicon import Lexicon
from services.language.matching import Matcher
from services.language.pack import Pack
from services.language.varieties import STARTER_VARIETIES
from services.suggestions.content import Content, questions_of
from services.suggestions.wording import FOR_ANYONE, variety_to_write_in, wording_for

_KEPT_MATCHERS = 32


class Offer(NamedTuple):
    text: str
    score: float


class SheetAdviser:
    def __init__(self, replies: Sequence[Content], pack: Pack, dictionary: Sequence[Entry] = ()) -> None:
        self._replies, self._pack, self._dictionary = replies, pack, dictionary
        self._lexicon = Lexicon(pack, dictionary)
        worded_in = {variety for reply in replies for variety in reply.wordings}
        self.varieties = sorted({*STARTER_VARIETIES, *worded_in})
        self._by_variety = worded_in != {FOR_ANYONE}
        self._any_cheerful = any(reply.cheerful for reply in replies)
        self._matcher_among = lru_cache(_KEPT_MATCHERS)(self._new_matcher)
        self._choices_for = lru_cache(_KEPT_MATCHERS)(self._choices)

    def advise(self, text: str, variety: str | None, limit: int) -> list[Offer]:
        """With no variety given, it is judged from the text."""
        distressed = False
        if self._any_cheerful or (self._by_variety and not variety):
            [analysis] = self._analyser.analyse([text])
            variety = variety or variety_to_write_in(analysis.evidence)
            distressed = self._any_cheerful and bool(
                analysis.sentiment == "negative" or starter_matcher().match(text)
            )
        wordings, matcher = self._choices_for(variety or FOR_ANYONE, distressed)
        ranked = sorted(matcher.rank(text, 2 * limit), key=lambda it: (-it[1], wordings[it[0]][0] != variety))
        return [Offer(wordings[number][1], score) for number, score in ranked[:limit]]

    def _choices(self, variety: str, distressed: bool) -> tuple[dict[int, tuple[str, str]], Matcher]:
        """Replies that this person may not be sent take no part, so they crowd out none that they may."""
        wordings = {
            number: wording
            for number, reply in enumerate(self._replies)
            if (wording := wording_for(reply.wordings, variety)) and not (distressed and reply.cheerful)
        }
        return wordings, self._matcher_among(tuple(wordings))

    def _new_matcher(self, numbers: tuple[int, ...]) -> Matcher:
        replies = ((n, self._replies[n].title, self._replies[n].examples) for n in numbers)
        return Matcher(questions_of(replies), self._lexicon)

    @cached_property
    def _analyser(self) -> Analyser:
        return Analyser(self._pack, dictionary=self._dictionary)
