"""Writing a batch of incoming messages, each exactly once."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import and_, case, insert, literal, not_, or_, select, update
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.log import Conversation, Direction, Kind, Message, Origin, Pending, State, Status
from models.private import Original
from services import consent
from services.channels import Inbound, Wish
from services.intake import edits
from services.intake.contacts import Thread, canonical_address, contact_at, lock_conversations, threads_for
from services.intake.repeats import unseen
from services.intake.screening import Screen
from services.language.plain import storable
from services.outbox.queueing import queue_automatic
from services.preferences import Profile
from services.privacy import notice

BATCH_SIZE = 400  # keeps a transaction under about 50 ms

_messages = batch_of(
    Message.conversation_id, Message.provider_id, Message.created_at, Message.dated, Message.kind,
    Message.origin, Message.text, Message.danger, Message.pending,
)  # fmt: skip
_INSERT_MESSAGES = (
    insert(Message)
    .from_select(
        [*_messages.c.keys(), "direction", "status"],
        select(_messages, literal(Direction.IN.value), literal(Status.RECEIVED.value)),
    )
    .returning(Message.provider_id, Message.id)
)

_originals = batch_of(Original.message_id, Original.text, Original.attachments, Original.reply_token)
_INSERT_ORIGINALS = insert(Original).from_select(_originals.c.keys(), select(_originals))

_news = batch_of(
    Conversation.id, Conversation.last_message_id, Conversation.last_heard_at, Conversation.since,
    Conversation.urgent,
)  # fmt: skip
_starts_waiting = and_(
    _news.c.since.is_not(None),
    Conversation.state != State.WAITING.value,
    or_(_news.c.urgent, not_(Conversation.muted)),
)
_UPDATE_CONVERSATIONS = (
    update(Conversation)
    .where(Conversation.id == _news.c.id)
    .values(
        last_message_id=_news.c.last_message_id,
        last_heard_at=case(
            (Conversation.last_heard_at > _news.c.last_heard_at, Conversation.last_heard_at),
            else_=_news.c.last_heard_at,
        ),
        urgent=or_(Conversation.urgent, _news.c.urgent),
        state=case((_starts_waiting, State.WAITING.value), else_=Conversation.state),
        since=case((_starts_waiting, _news.c.since), else_=Conversation.since),
    )
)


@dataclass(slots=True)
class _Arrival:
    message: Inbound
    thread: Thread
    at: datetime
    masked_text: str
    danger: str | None
    id: int = 0


def store(session: Session, messages: Sequence[Inbound]) -> dict[str, int]:
    """Return the id of each message that was new, by provider id. Pass at most `BATCH_SIZE`."""
    profile = Profile.load(session)
    for message in messages:
        message.sender = canonical_address(storable(message.sender), profile.country)
        message.text = storable(message.text)

    arrivals = _read(session, unseen(session, messages))
    ids = _insert(session, arrivals)
    on_the_line = [arrival for arrival in arrivals if arrival.message.origin != Origin.IMPORTED]
    _bring_to_inbox(session, on_the_line)
    _heed(session, on_the_line, profile.welcome)
    for message in messages:
        if message.edited_at:
            edits.apply(session, message)
    return ids


def _read(session: Session, messages: list[Inbound]) -> list[_Arrival]:
    screen, moment = Screen.load(session), now()
    arrivals = []
    for message, thread in zip(messages, threads_for(session, messages), strict=True):
        found = screen.read(message.text, for_danger=message.origin != Origin.IMPORTED)
        message.wish = message.wish or found.wish
        if message.wish and message.kind == Kind.TEXT:
            message.kind = Kind.KEYWORD
        at = min(message.sent_at or moment, moment)
        arrivals.append(_Arrival(message, thread, at, found.masked_text, found.danger))
    return arrivals


def _insert(session: Session, arrivals: list[_Arrival]) -> dict[str, int]:
    rows = []
    for arrival in arrivals:
        message = arrival.message
        imported = message.origin == Origin.IMPORTED
        turn = None if message.kind == Kind.COMMAND else Pending.BACKLOG if imported else Pending.LIVE
        dated = not imported or message.sent_at is not None
        rows.append((
            arrival.thread.conversation_id, message.provider_id, arrival.at, dated, message.kind,
            message.origin, arrival.masked_text, arrival.danger, turn,
        ))  # fmt: skip
    ids = {row.provider_id: row.id for row in run_batch(session, _INSERT_MESSAGES, rows)}
    for arrival in arrivals:
        arrival.id = ids[arrival.message.provider_id]
    originals = ((a.id, a.message.text, a.message.attachments, a.message.reply_token) for a in arrivals)
    run_batch(session, _INSERT_ORIGINALS, originals)
    return ids


def _bring_to_inbox(session: Session, arrivals: list[_Arrival]) -> None:
    news: dict[int, tuple[int, int, datetime, datetime | None, bool]] = {}
    for arrival in arrivals:
        number = arrival.thread.conversation_id
        _, _, heard_at, since, urgent = news.get(number, (0, 0, arrival.at, None, False))
        since = since or (arrival.at if _needs_an_answer(arrival) else None)
        news[number] = (number, arrival.id, max(heard_at, arrival.at), since, urgent or bool(arrival.danger))
    lock_conversations(session, news)
    run_batch(session, _UPDATE_CONVERSATIONS, news.values())


def _needs_an_answer(arrival: _Arrival) -> bool:
    return bool(arrival.danger) or arrival.message.kind not in (Kind.KEYWORD, Kind.COMMAND)


def _heed(session: Session, arrivals: list[_Arrival], welcome: str) -> None:
    changed = set()
    for arrival in arrivals:
        message, contact_id = arrival.message, arrival.thread.contact_id
        if message.wish and message.wish != Wish.NOTICE:
            changed.add(contact_id)
            how = f"wrote “{arrival.masked_text.strip()[:40]}” on {message.channel}"
            consent.record(session, contact_id, message.wish, message.channel, how, message.sent_at)
        elif (arrival.thread.opted_out or contact_id in changed) and _needs_an_answer(arrival):
            consent.note_writing_again(session, contact_id, message.sent_at)
        if message.wish and message.origin == Origin.LIVE:
            notice.answer(session, arrival.thread.conversation_id, message.wish)
        if message.wants_welcome and welcome:
            queue_automatic(session, arrival.thread.conversation_id, welcome)


def store_opt_out(session: Session, channel: str, address: str) -> None:
    """An opt-out that was made at the provider, perhaps by someone who never wrote to the line."""
    contact_id = contact_at(session, canonical_address(address, Profile.load(session).country))
    consent.record(session, contact_id, Wish.BLOCK, channel, f"opted out through {channel}")
