"""Changing keywords and automatic replies, without one getting in the way of another."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy.orm import Session

from models.log import latest_message_id
from services.accounts.audit_log import change
from services.accounts.credentials import Actor
from services.contacts.keywords import Keywords, plain_keyword
from services.core.errors import NotFound
from services.danger.phrase_lists import PhraseLists, alarming_stop_words
from services.language.errors import Refusal
from services.outbox.auto_reply_settings import AutoReplySettings, KeywordAnswer

LONGEST_KEYWORD = 40
INTENT_NAMES = {"stop": "Opt out", "start": "Opt back in", "withdraw": "Withdraw", "notice": "Privacy notice"}


def change_settings(session: Session, by: Actor, /, **changes: Any) -> None:
    if not (settings := AutoReplySettings.load(session)).is_on:
        settings.model_copy(update={"after_message": latest_message_id(session)}).save(session)
    change(session, by, AutoReplySettings, "automatic replies", **changes)


def set_answer(session: Session, by: Actor, replacing: str, answer: KeywordAnswer | None) -> None:
    """Add a keyword answer, or change or remove the one for the keyword `replacing`."""
    if answer and not (answer.keywords and answer.wordings):
        raise Refusal("A keyword answer needs a keyword and at least one wording.")
    settings = AutoReplySettings.load(session)
    replaced = settings.answer_to(replacing)
    if not answer and not replaced:
        raise NotFound("That keyword answer has already been removed.")
    answers = [answer if each is replaced else each for each in settings.answers]
    change_settings(session, by, answers=tuple(filter(None, answers if replaced else [*answers, answer])))
    _check_keywords(session)


def set_keywords(session: Session, by: Actor, /, **changes: Any) -> None:
    change(session, by, Keywords, "keywords", **changes)
    _check_keywords(session)
    if words := alarming_stop_words(Keywords.load(session), PhraseLists.load(session)):
        raise Refusal(f"“{min(words)}” is a danger phrase, so it cannot also opt its sender out.")


def _check_keywords(session: Session) -> None:
    """A refusal undoes the transaction, and the change with it."""
    meanings = {"stop": INTENT_NAMES["stop"]}
    for word, meaning in _every_keyword(session):
        if not 0 < len(plain_keyword(word)) <= len(word) <= LONGEST_KEYWORD:
            raise Refusal(f"“{word[:LONGEST_KEYWORD]}” needs 1 to {LONGEST_KEYWORD} letters or digits.")
        if (earlier := meanings.setdefault(plain_keyword(word), meaning)) != meaning:
            raise Refusal(f"“{word}” cannot be both “{earlier}” and “{meaning}”. Choose another word.")


def _every_keyword(session: Session) -> Iterator[tuple[str, str]]:
    keywords = Keywords.load(session)
    for intent, name in INTENT_NAMES.items():
        yield from ((word, name) for words in getattr(keywords, intent).values() for word in words)
    yield from ((word, "Short code's keyword") for word in keywords.prefixes)
    for number, answer in enumerate(AutoReplySettings.load(session).answers, 1):
        yield from ((word, f"Keyword answer {number}") for word in answer.keywords)
