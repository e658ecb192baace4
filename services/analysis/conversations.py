"""A conversation's variety, which builds up over the contact's messages, and its latest sentiment."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.log import Conversation, Direction, Kind, Message
from services.language.variety import evidence

_LATEST_MESSAGES = 30  # evidence fades, so older ones would hardly count

_ids = batch_of(Conversation.id)
_EVIDENCE = (
    select(Conversation.id, Conversation.evidence)
    .join(_ids, _ids.c.id == Conversation.id)
    .order_by(Conversation.id)
    .with_for_update(of=Conversation, key_share=True)
)
_LATEST = (
    select(Message.text, Message.variety, Message.variety_confidence, Message.corrected_variety)
    .where(Message.conversation_id == bindparam("conversation"))
    .where(Message.direction == Direction.IN, Message.kind != Kind.KEYWORD, Message.kind != Kind.ANSWER)
    .order_by(Message.id.desc())
    .limit(_LATEST_MESSAGES)
)
_totals = batch_of(Conversation.id, Conversation.evidence, Conversation.variety, Conversation.sentiment)
_WRITE = (
    update(Conversation)
    .where(Conversation.id == _totals.c.id)
    .values(
        evidence=_totals.c.evidence,
        variety=_totals.c.variety,
        sentiment=func.coalesce(_totals.c.sentiment, Conversation.sentiment),
    )
)


class MessageEvidence(NamedTuple):
    """What one new message says of its conversation."""

    conversation_id: int
    evidence: dict[str, float]
    sentiment: str | None


def update_conversations(
    session: Session, messages: Sequence[MessageEvidence], stale: Collection[int]
) -> None:
    """The `stale` conversations are summed afresh, as the answer for one of their messages has changed."""
    numbers = {*stale, *(message.conversation_id for message in messages)}
    totals = {number: total or {} for number, total in run_batch(session, _EVIDENCE, zip(numbers))}
    sentiments = {}
    for number, weights, sentiment in messages:
        totals[number] = evidence.added(totals[number], weights)
        if sentiment:
            sentiments[number] = sentiment
    totals |= {number: _from_its_messages(session, number) for number in stale}
    run_batch(
        session,
        _WRITE,
        [(n, total, evidence.likeliest(total), sentiments.get(n)) for n, total in totals.items()],
    )


def _from_its_messages(session: Session, conversation_id: int) -> dict[str, float]:
    """People's corrections keep their weight."""
    total: dict[str, float] = {}
    latest = session.connection().execute(_LATEST, {"conversation": conversation_id}).all()
    for text, variety, confidence, corrected in reversed(latest):
        if variety and confidence:
            total = evidence.added(total, evidence.of_message(variety, confidence, len(text.split())))
        if corrected:
            total = evidence.corrected(total, corrected)
    return total
