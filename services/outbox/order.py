"""Which reply goes next."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, ScalarSelect, Select, bindparam, exists, func, select
from sqlalchemy.orm import Session, aliased

from models.base import now
from models.log import Conversation, InboxRank
from models.outbox import Reply
from services.outbox import pauses

_DUE = (Reply.channel == bindparam("channel")) & (Reply.due_at <= bindparam("now"))
_ANY_DUE = select(exists().where(_DUE))
_other = aliased(Reply)
_EARLIER = _other.message_id < Reply.message_id
_PERSONAL = ~_other.automatic & ~_other.in_bulk
_IN_AN_URGENT_THREAD = Reply.conversation_id.in_(
    select(Conversation.id).where(Conversation.place == InboxRank.URGENT)
)


def _due(kind: ColumnElement[bool], waits_for: ColumnElement[bool]) -> Select[int]:
    """`waits_for` picks the unsent replies of the same conversation that must go before it."""
    behind = exists().where(
        _other.conversation_id == Reply.conversation_id, _other.due_at.is_not(None), waits_for
    )
    return select(Reply.message_id).where(
        _DUE, Reply.conversation_id.not_in(bindparam("busy", expanding=True)), kind, ~behind
    )


def _first(due: Select[int]) -> ScalarSelect[int]:
    return due.order_by(Reply.message_id).limit(1).correlate(None).scalar_subquery()


# A reply never waits for one of a later kind, so nothing can hold it at the back of a long queue.
_PRESSING = (
    # By `due_at`, so that one which the provider keeps refusing lets the others have a turn.
    _first(_due(~Reply.automatic & ~Reply.in_bulk, _PERSONAL & _EARLIER).order_by(Reply.due_at)),
    _first(_due(Reply.automatic & _IN_AN_URGENT_THREAD, ~_other.in_bulk & _EARLIER)),
)
_ROUTINE = (
    _first(_due(Reply.automatic.expression, _PERSONAL | _EARLIER)),
    _first(_due(~Reply.automatic & Reply.in_bulk, _PERSONAL | _EARLIER)),
)
_reply = select(Reply.message_id, Reply.conversation_id)
_NEXT_PRESSING = _reply.where(Reply.message_id == func.coalesce(*_PRESSING))
_NEXT = _reply.where(Reply.message_id == func.coalesce(*_PRESSING, *_ROUTINE))


class Due(NamedTuple):
    message_id: int
    conversation_id: int
    ends_a_pause: bool


def next_due(session: Session, channel: str, busy: Collection[int], *, pressing_only: bool) -> Due | None:
    """Moderators' own replies, then automatic ones in urgent threads. After those pressing ones come
    the other automatic replies, and last the replies to many. `busy` conversations are passed over.
    """
    asked = {"channel": channel, "now": now(), "busy": list(busy)}
    # The cheap questions first, as an idle or paused line asks ten times a second.
    if not session.scalar(_ANY_DUE, asked) or pauses.holds(session, channel):
        return None
    found = session.execute(_NEXT_PRESSING if pressing_only else _NEXT, asked).first()
    if not found:
        return None
    return Due(found.message_id, found.conversation_id, pauses.is_due_a_retry(session, channel))
