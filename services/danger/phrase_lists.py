"""Editing the team's danger phrases, and trying them on a message."""

from itertools import chain
from typing import NamedTuple

from sqlalchemy.orm import Session

from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.contacts.keywords import Keywords
from services.core.errors import NotFound
from services.danger.flags import BY_THE_MODEL, Urgency, second_look
from services.language.danger import DangerPhrases
from services.language.errors import Refusal
from services.packs.live import LiveModels
from services.questions.catalogue import variety_codes

MOST_PHRASES = 1000  # for one variety
LONGEST_PHRASE = 1000


class Match(NamedTuple):
    phrase: str
    varieties: list[str]  # whose lists hold it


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


def replace(session: Session, by: Actor, variety: str, phrases: tuple[str, ...] | None) -> None:
    """With None, the variety goes back to the starter phrases."""
    check_variety(session, variety)
    before = Urgency.load(session)
    others = {code: kept for code, kept in before.edited.items() if code != variety}
    # A list that is left as it came goes on getting better with each release.
    as_it_came = phrases in (None, Urgency().phrases.get(variety, ()))
    after = Urgency(edited=others if as_it_came or phrases is None else others | {variety: phrases})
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


def alarming_stop_words(keywords: Keywords, urgency: Urgency) -> set[str]:
    """Each of these would mark its sender as in danger, and forbid the answer."""
    return set(filter(urgency.matcher.match, chain(["stop"], *keywords.stop.values())))


def try_on(session: Session, models: LiveModels, text: str) -> Match | None:
    urgency = Urgency.load(session)
    if phrase := urgency.matcher.match(Keywords.load(session).without_prefix(text)):
        return Match(phrase, [variety for variety, phrases in urgency.phrases.items() if phrase in phrases])
    return Match(BY_THE_MODEL, []) if second_look(session, models, [text])[0] else None
