"""Taking a broadcast's next texts. Each is judged, worded and made a message in the one transaction."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Row, Text, bindparam, exists, insert, literal, null, or_, select, update
from sqlalchemy.orm import Session, aliased

from models.base import now, unindexed
from models.batch import batch_of, run_batch
from models.broadcasts import ENDED, IS_A_TEST, NOT_A_TEST, Broadcast, BroadcastState, Recipient
from models.log import Conversation, Direction, Kind, Message, Origin, State, Status
from models.outbox import Pause, Reply
from models.private import Original
from services.channels import Channel, Outgoing
from services.contacts.danger import those_awaiting_second_look
from services.core.preferences import Identity
from services.language.masking.rules import masked
from services.outbox import pauses
from services.outbox.broadcasting import outcomes
from services.outbox.broadcasting.content import BroadcastContent, Wording
from services.outbox.broadcasting.routes import Route, routes_to
from services.outbox.broadcasting.settings import is_quiet_at
from services.outbox.permission import Obstacle

_VALID_FOR = timedelta(hours=1)  # at a provider, which would otherwise hold it far into the quiet hours
_LOOKED_AT = 50  # in one transaction, while passing over people who are left out

_CHANNEL, _NOW = bindparam("channel", type_=Text), bindparam("now", type_=Recipient.due_at.type)
_QUEUED = (Recipient.status == Status.QUEUED.value, Recipient.channel == _CHANNEL, Recipient.due_at <= _NOW)
_ITS_TIME = (
    (Broadcast.state == BroadcastState.STARTED.value)
    & Broadcast.queued_at.is_not(None)
    & or_(Broadcast.starts_at.is_(None), Broadcast.starts_at <= _NOW)
    & or_(Broadcast.stops_at.is_(None), Broadcast.stops_at > _NOW)
)
_waiting = exists().where(Recipient.broadcast_id == Broadcast.id, *_QUEUED)
_HELD_UP = or_(
    exists().where(Pause.channel.in_((_CHANNEL, pauses.EVERY_CHANNEL))),
    exists().where(
        Reply.channel == _CHANNEL,
        Reply.due_at.is_not(None),
        (Reply.due_at <= _NOW) | (Reply.attempts > 0),
        exists().where(Message.id == Reply.message_id, Message.status == Status.QUEUED.value),
    ),
)
IS_OPEN = or_(*(Broadcast.state == state.value for state in BroadcastState if state not in ENDED))
_DUE = (
    select(Broadcast.id, _waiting.where(IS_A_TEST).label("testing"))
    .where(IS_OPEN, ~_HELD_UP)
    .where(_waiting.where(IS_A_TEST) | (_ITS_TIME & _waiting.where(NOT_A_TEST)))
    .order_by(Broadcast.id)
)
_LOCK = (
    select(Broadcast.content, Broadcast.begun_at, Broadcast.state, _ITS_TIME.label("due"))
    .where(Broadcast.id == bindparam("broadcast"))
    .with_for_update(key_share=True)
)
_twin = aliased(Recipient)
# Merging two contacts leaves a person with two rows.
_HAS_IT = exists().where(
    _twin.contact_id == Recipient.contact_id,
    unindexed(_twin.broadcast_id) == Recipient.broadcast_id,
    _twin.id != Recipient.id,
    _twin.test_of == "",
    unindexed(_twin.message_id) > 0,
    _twin.status != Status.CANCELLED.value,
)
_next = (
    select(
        Recipient.id, Recipient.contact_id, Recipient.message_id, Recipient.test_of, _HAS_IT.label("has_it")
    )
    .where(Recipient.broadcast_id == bindparam("broadcast"), *_QUEUED)
    .order_by(Recipient.due_at)
    .limit(bindparam("most"))
)
_NEXT_TESTS, _NEXT = _next.where(IS_A_TEST), _next.where(NOT_A_TEST)

_moves = batch_of(Recipient.id, Recipient.channel, Recipient.due_at)
_MOVE = (
    update(Recipient)
    .where(Recipient.id == _moves.c.id)
    .values(channel=_moves.c.channel, due_at=_moves.c.due_at)
)
_conversations = batch_of(
    Conversation.contact_id, Conversation.channel, Conversation.line, Conversation.address_id,
    Conversation.variety, Conversation.since,
)  # fmt: skip
_OPEN_CONVERSATIONS = (
    insert(Conversation)
    .from_select([*_conversations.c.keys(), "state"], select(_conversations, literal(State.CLOSED.value)))
    .returning(Conversation.contact_id, Conversation.id)
)
_firsts = batch_of(Conversation.id, Conversation.last_message_id)
_SHOW_FIRST_TEXTS = (
    update(Conversation)
    .where(Conversation.id == _firsts.c.id)
    .values(last_message_id=_firsts.c.last_message_id)
)
_messages = batch_of(Message.conversation_id, Message.created_at, Message.text, Message.variety)
_constants = {
    "direction": Direction.OUT,
    "kind": Kind.TEXT,
    "origin": Origin.BROADCAST,
    "status": Status.SENDING,
}
_ADD_MESSAGES = (
    insert(Message)
    .from_select(
        # Names need no hiding, since no analyst or model reads a broadcast.
        [*_messages.c.keys(), *_constants, "masking"],
        select(_messages, *(literal(c.value) for c in _constants.values()), null()),
    )
    .returning(Message.conversation_id, Message.id)
)
_originals = batch_of(Original.message_id, Original.text)
_ADD_ORIGINALS = insert(Original).from_select(_originals.c.keys(), select(_originals))
_begun = batch_of(Recipient.id, Recipient.message_id)
_BEGIN = (
    update(Recipient)
    .where(Recipient.id == _begun.c.id)
    .values(message_id=_begun.c.message_id, status=Status.SENDING.value, attempts=Recipient.attempts + 1)
)


RecipientRow = Row[*tuple[Any, ...]]
"""A row of `_NEXT`."""


class DueBroadcast(NamedTuple):
    id: int
    testing: bool


def next_due(session: Session, channel: str) -> DueBroadcast | None:
    """Tests, then the oldest broadcast. None while the channel is paused, or any reply waits for it."""
    due = session.connection().execute(_DUE, {"channel": channel, "now": now()})
    found = max((DueBroadcast(*row) for row in due), key=lambda each: each.testing, default=None)
    return found if found and (found.testing or not is_quiet_at(session, now())) else None


def start_sending(
    session: Session, channels: Mapping[str, Channel], channel: str, due: DueBroadcast, most: int
) -> list[Outgoing]:
    """Once this is committed, none of them is tried again unless it certainly did not go."""
    asked = {"broadcast": due.id, "channel": channel, "now": now()}
    # The lock holds off a pause, an edit, and another channel that has the same person.
    broadcast = session.connection().execute(_LOCK, asked).first()
    if not broadcast or broadcast.state in ENDED:
        return []
    if not due.testing and (not broadcast.due or is_quiet_at(session, now())):
        return []
    content = BroadcastContent.model_validate(broadcast.content)
    waiting, most = (_NEXT_TESTS, 1) if due.testing else (_NEXT, most)
    for _ in range(max(1, _LOOKED_AT // (most + 4))):
        rows = session.connection().execute(waiting, asked | {"most": most}).all()
        if (leaving := _judged(session, channels, channel, content, rows)) or not rows:
            break
    if leaving and not due.testing and not broadcast.begun_at:
        session.execute(update(Broadcast).where(Broadcast.id == due.id).values(begun_at=now()))
    return _begin(session, leaving)


def _judged(
    session: Session,
    channels: Mapping[str, Channel],
    channel: str,
    content: BroadcastContent,
    rows: Sequence[RecipientRow],
) -> dict[RecipientRow, Route]:
    """Those whose text leaves now. The others are left out, put back, or passed to another channel."""
    people = {row.contact_id: row for row in rows}  # a second row of the same person waits for its turn
    if not people:
        return {}
    # Asked before the obstacles, so that an alarm which is raised in between is seen by one of the two.
    unchecked = those_awaiting_second_look(session, people)
    leaving, moved, left_out = {}, [], []
    for contact_id, route in routes_to(session, channels, content, people, rows[0].test_of).items():
        row = people[contact_id]
        if row.has_it and not row.test_of:
            route = Obstacle.HAS_IT
        if isinstance(route, Obstacle):
            left_out.append(outcomes.Settlement(row.id, row.message_id, Status.CANCELLED, route.label))
        elif contact_id in unchecked:
            moved.append((row.id, channel, now() + outcomes.RETRY_AFTER))
        elif route.to.channel != channel:
            moved.append((row.id, route.to.channel, now()))
        else:
            leaving[row] = route
    run_batch(session, _MOVE, moved)
    outcomes.settle_all(session, left_out)
    return leaving


def _begin(session: Session, leaving: Mapping[RecipientRow, Route]) -> list[Outgoing]:
    opened = _open_conversations(session, leaving)
    rows = {route.to.conversation_id or opened[row.contact_id]: row for row, route in leaving.items()}
    message_ids = _store_messages(
        session, {thread: (row, leaving[row].wording) for thread, row in rows.items()}
    )
    run_batch(session, _SHOW_FIRST_TEXTS, [(thread, message_ids[thread]) for thread in opened.values()])
    run_batch(session, _BEGIN, [(row.id, message_ids[thread]) for thread, row in rows.items()])
    expires_at = now() + _VALID_FOR
    return [
        Outgoing(
            id=message_ids[thread],
            conversation_id=thread,
            to=leaving[row].to.address,
            line=leaving[row].to.line,
            text=leaving[row].wording.text,
            reply_token=None,
            expires_at=expires_at,
            template=leaving[row].wording.template,
            in_bulk=True,
        )
        for thread, row in rows.items()
    ]


def _store_messages(session: Session, texts: Mapping[int, tuple[RecipientRow, Wording]]) -> dict[int, int]:
    """Return their ids. Both are by conversation."""
    masked_texts = {text: masked(text) for text in {wording.text for _, wording in texts.values()}}
    moment, new, retried = now(), [], {}
    for thread, (row, wording) in texts.items():
        if row.message_id:  # a provider may know a second try by its id
            retried[thread] = row.message_id
            again = {"conversation_id": thread, "text": masked_texts[wording.text], "status": Status.SENDING}
            session.execute(update(Message).filter_by(id=row.message_id).values(again))
            session.execute(update(Original).filter_by(message_id=row.message_id).values(text=wording.text))
        else:
            new.append((thread, moment, masked_texts[wording.text], wording.variety))
    added = {row.conversation_id: row.id for row in run_batch(session, _ADD_MESSAGES, new)}
    run_batch(session, _ADD_ORIGINALS, [(number, texts[thread][1].text) for thread, number in added.items()])
    return retried | added


def _open_conversations(session: Session, leaving: Mapping[RecipientRow, Route]) -> dict[int, int]:
    """For imported people, by contact. Each is closed, and as old as the line, so it stands last."""
    missing = [
        (
            row.contact_id,
            to.channel,
            to.line,
            to.address_id,
            wording.variety,
            Identity.load(session).created_at,
        )
        for row, (to, wording) in leaving.items()
        if not to.conversation_id
    ]
    return {row.contact_id: row.id for row in run_batch(session, _OPEN_CONVERSATIONS, missing)}
