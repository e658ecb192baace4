"""The team's danger phrases, and the model's second look at what they let through."""

from collections.abc import Collection, Sequence
from functools import cached_property

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from models.base import now
from models.log import Conversation, Message, State
from services.core.preferences import Preferences
from services.language.danger import DangerPhrases, starter_phrases
from services.packs.live import LiveModels

BY_THE_MODEL = "model"  # in the place of a phrase


class Urgency(Preferences):
    key = "urgency"
    edited: dict[str, tuple[str, ...]] = {}  # by variety; the others keep the starter phrases  # noqa: RUF012

    @property
    def phrases(self) -> dict[str, tuple[str, ...]]:
        return starter_phrases() | self.edited

    @cached_property
    def matcher(self) -> DangerPhrases:
        return DangerPhrases(phrase for phrases in self.phrases.values() for phrase in phrases)


def second_look(session: Session, models: LiveModels, texts: Sequence[str]) -> list[bool]:
    """Whether the model reads each text as danger. The team overrules it by listing an idiom."""
    phrases, flags = Urgency.load(session).matcher, models.danger(session).flags(texts)
    return [flag and not phrases.has_idiom(text) for flag, text in zip(flags, texts, strict=True)]


def raise_alarm(session: Session, message_ids: Collection[int]) -> None:
    if message_ids:
        chosen = Message.id.in_(message_ids)
        session.execute(update(Message).where(chosen).values(danger=BY_THE_MODEL))
        theirs = Conversation.id.in_(select(Message.conversation_id).where(chosen))
        session.execute(update(Conversation).where(theirs).values(urgent=True))
        # A muted thread stays as it was when a message comes, so “answered” there may be from long before.
        put_away = (Conversation.state == State.CLOSED) | (
            Conversation.muted & (Conversation.state != State.WAITING)
        )
        session.execute(update(Conversation).where(theirs, put_away).values(state=State.WAITING, since=now()))
