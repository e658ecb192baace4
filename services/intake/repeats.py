"""Which incoming messages the line has had before."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.log import Conversation, Direction, Message, Origin
from models.private import Address, Original, Tombstone
from services.channels import Inbound
from services.contacts.tombstones import message_tombstone, tombstones_at
from services.core.preferences import Identity

_SAME_MOMENT = timedelta(seconds=2)
_LIST_LOCK = 1_819_112_308

_ids = batch_of(Message.provider_id, Tombstone.key)
_KNOWN = select(_ids.c.provider_id).where(
    select(Message.id).where(Message.provider_id == _ids.c.provider_id).scalar_subquery().is_not(None)
    | select(Tombstone.key).where(Tombstone.key == _ids.c.key).scalar_subquery().is_not(None)
)

_senders = batch_of(Address.address, Message.created_at)
_RECENT_FROM_SENDERS = (
    select(Address.address, Original.text, Message.origin, Message.created_at)
    .join_from(_senders, Address, Address.address == _senders.c.address)
    .join(Conversation, Conversation.contact_id == Address.contact_id)
    .join(Message, Message.conversation_id == Conversation.id)
    .join(Original, Original.message_id == Message.id)
    .where(Message.direction == Direction.IN.value, Message.created_at >= _senders.c.created_at)
)


def unseen(session: Session, messages: Sequence[Inbound]) -> list[Inbound]:
    """Leave out repeats, and whatever was erased on purpose."""
    identity = Identity.load(session)
    fresh: dict[str, Inbound] = {}
    for message in messages:
        fresh.setdefault(message.provider_id, message)
    for (known,) in run_batch(session, _KNOWN, [(key, message_tombstone(identity, key)) for key in fresh]):
        del fresh[known]
    for repeat in _seen_under_another_id(session, [m for m in fresh.values() if m.ids_vary]):
        del fresh[repeat.provider_id]
    for erased in _from_before_erasure(session, [m for m in fresh.values() if m.origin != Origin.LIVE]):
        del fresh[erased.provider_id]
    return list(fresh.values())


def _seen_under_another_id(session: Session, messages: list[Inbound]) -> list[Inbound]:
    """The same words from the same sender at the same moment, once by callback and once from the list."""
    dated = [(message, message.sent_at) for message in messages if message.sent_at]
    if dated and session.get_bind().dialect.name == "postgresql":
        # No unique key joins the two, so they must not be stored side by side, each blind to the other.
        only_callbacks = all(message.origin == Origin.LIVE for message in messages)
        lock = func.pg_advisory_xact_lock_shared if only_callbacks else func.pg_advisory_xact_lock
        session.execute(select(lock(_LIST_LOCK)))
    senders = {(message.sender, sent_at - _SAME_MOMENT) for message, sent_at in dated}
    earlier: dict[tuple[str, str], list[tuple[str, datetime]]] = {}
    for address, text, origin, moment in run_batch(session, _RECENT_FROM_SENDERS, senders):
        earlier.setdefault((address, text), []).append((origin, moment))
    repeats = []
    for message, sent_at in dated:
        others = earlier.setdefault((message.sender, message.text), [])
        if any(origin != message.origin and abs(at - sent_at) <= _SAME_MOMENT for origin, at in others):
            repeats.append(message)
        else:
            others.append((message.origin, sent_at))
    return repeats


def _from_before_erasure(session: Session, messages: list[Inbound]) -> list[Inbound]:
    erased = tombstones_at(session, {message.sender for message in messages})
    return [
        message
        for message in messages
        if (tombstone := erased.get(message.sender))
        and (message.sent_at is None or message.sent_at <= tombstone.created_at)
    ]
