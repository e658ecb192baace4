"""The team's danger phrases: the starter lists, with what the team added and removed."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import chain

from sqlalchemy.orm import Session

from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.contacts.keywords import Keywords
from services.core.errors import NotFound
from services.core.preferences import Preferences
from services.language.danger import DangerPhrases, starter_matcher, starter_phrases
from services.language.errors import Refusal
from services.questions.catalogue import variety_codes

MOST_PHRASES = 1000  # for one variety
LONGEST_PHRASE = 1000


class PhraseLists(Preferences):
    """By variety. Only the changes are kept, so that every list gets better with each release."""

    key = "danger_phrases"
    added: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    removed: dict[str, tuple[str, ...]] = {}  # noqa: RUF012

    @cached_property
    def phrases(self) -> dict[str, tuple[str, ...]]:
        """The team's own come first, where it is easy to find them."""
        starter = starter_phrases()
        return {
            code: _without([*self.added.get(code, ()), *starter.get(code, ())], self.removed.get(code, ()))
            for code in starter | self.added
        }

    @cached_property
    def matcher(self) -> DangerPhrases:
        if not (self.added or self.removed):
            return starter_matcher()
        return DangerPhrases(chain(*self.phrases.values()))

    def is_edited(self, variety: str) -> bool:
        return bool(self.added.get(variety) or self.removed.get(variety))

    def with_list(self, variety: str, phrases: Sequence[str]) -> "PhraseLists":
        starter = starter_phrases().get(variety, ())
        return PhraseLists(
            added=self.added | {variety: _without(phrases, starter)},
            removed=self.removed | {variety: _without(starter, phrases)},
        )


def _without(phrases: Sequence[str], unwanted: Collection[str]) -> tuple[str, ...]:
    return tuple(phrase for phrase in dict.fromkeys(phrases) if phrase not in unwanted)


def checked(lines: str) -> tuple[str, ...]:
    """The phrases in a text that has one on each line. A bad one would fail every incoming message."""
    phrases = tuple(dict.fromkeys(filter(None, map(str.strip, lines.splitlines()))))
    if len(phrases) > MOST_PHRASES or any(len(phrase) > LONGEST_PHRASE for phrase in phrases):
        raise Refusal(
            f"A variety takes {MOST_PHRASES:,} phrases, each of {LONGEST_PHRASE:,} characters at most."
        )
    DangerPhrases(phrases)
    return phrases


def check_variety(session: Session, variety: str) -> None:
    if variety not in variety_codes(session):
        raise NotFound(f"There is no such variety. Choose from: {', '.join(variety_codes(session))}.")


def replace(session: Session, by: Actor, variety: str, phrases: Sequence[str] | None) -> None:
    """With None, the variety goes back to the starter phrases."""
    check_variety(session, variety)
    before = PhraseLists.load(session)
    after = before.with_list(variety, starter_phrases().get(variety, ()) if phrases is None else phrases)
    keywords = Keywords.load(session)
    if words := alarming_stop_words(keywords, after) - alarming_stop_words(keywords, before):
        raise Refusal(
            f"“{min(words)}” opts its sender out, so it cannot also be a danger phrase. "
            "Make the phrase longer, or change the word under Keywords."
        )
    after.save(session)
    old, new = set(before.phrases.get(variety, ())), set(after.phrases.get(variety, ()))
    audit(
        session, by, "changed danger phrases", f"{variety}: {len(new - old)} added, {len(old - new)} removed"
    )


def alarming_stop_words(keywords: Keywords, lists: PhraseLists) -> set[str]:
    """Each of these would mark its sender as in danger, and forbid the answer."""
    return set(filter(lists.matcher.match, chain(["stop"], *keywords.stop.values())))
