"""Replying to, or closing, everything that a filter finds. People in danger are always left out."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from models.base import now
from models.database import Database
from models.log import Conversation, State, latest_message_id
from models.outbox import Reply
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.channels import Channel
from services.contacts.conversations import lock_contact, lock_conversations
from services.contacts.danger import those_in_danger
from services.core.errors import Conflict
from services.inbox.actions import is_held_by_another
from services.inbox.composer import is_late_for_a_shared_phone
from services.inbox.conversation_list import Filters, ids_in_order
from services.inbox.seen import Seen
from services.language.errors import Refusal
from services.outbox.ledger import SHELF_LIFE
from services.outbox.permission import channel_obstacle, obstacles
from services.outbox.queue import queue_reply

MOST_AT_ONCE = 5000
_REPLIES_PER_TRANSACTION = 10
_CLOSINGS_PER_TRANSACTION = 250
_LONGEST_SENDING = 0.6 * SHELF_LIFE  # leaves time for every other reply, as those go first

Channels = Mapping[str, Channel]


@dataclass(frozen=True)
class BulkSelection:
    """The conversations that a moderator was shown a count of, as they stood at `mark`."""

    ids: Sequence[int]
    mark: Seen
    despite_doubt: bool = False  # people whose last text to many was never confirmed get this one too


@dataclass(frozen=True)
class BulkPlan:
    selection: BulkSelection
    by_sms: int  # how many of the replies are billed by the part
    left_out: Mapping[str, int]  # by reason
    has_more: bool


def plan(
    session: Session,
    channels: Channels,
    filters: Filters,
    actor: Actor,
    text: str | None,
    despite_doubt: bool = False,
) -> BulkPlan:
    """What replying with `text` would do or, if that is None, what closing would."""
    if text is not None and not text.strip():
        raise Refusal("The reply is empty.")
    latest = latest_message_id(session)
    ids = ids_in_order(session, filters, [~Conversation.urgent], MOST_AT_ONCE + 1)
    urgent = session.scalar(select(func.count()).where(filters.matches, Conversation.urgent)) or 0
    left_out, taken = Counter({"urgent": urgent}), Counter[str]()
    conversations, chosen = _conversations(session, ids[:MOST_AT_ONCE]), []
    mark = Seen(latest, max((each.edited_at for each in conversations if each.edited_at), default=None))
    people: set[int] = set()
    for conversation, reason in _judged(
        session, conversations, BulkSelection((), mark, despite_doubt), channels, actor, text
    ):
        if text and not reason and conversation.contact_id in people:
            reason = "will get it in another conversation"
        if text and not reason and taken[conversation.channel] >= _most(channels[conversation.channel]):
            reason = "more than the channel can send before replies expire"
        if reason:
            left_out[reason] += 1
        else:
            chosen.append(conversation.id)
            people.add(conversation.contact_id)
            taken[conversation.channel] += 1
    by_sms = sum(taken[name] for name, channel in channels.items() if channel.rules.billed_by_sms_part)
    return BulkPlan(BulkSelection(chosen, mark, despite_doubt), by_sms, +left_out, len(ids) > MOST_AT_ONCE)


async def reply_to_all(
    database: Database, channels: Channels, selection: BulkSelection, actor: Actor, text: str
) -> int:
    """Return how many were queued. Doing it again sends nothing more."""
    reply = partial(_reply, channels=channels, actor=actor, text=text)
    return await _in_steps(database, reply, selection, _REPLIES_PER_TRANSACTION, actor, "replied to a filter")


async def close_all(database: Database, selection: BulkSelection, actor: Actor) -> int:
    close = partial(_close, actor=actor)
    return await _in_steps(database, close, selection, _CLOSINGS_PER_TRANSACTION, actor, "closed a filter")


async def _in_steps(
    database: Database,
    step: Callable[[Session, BulkSelection], int],
    selection: BulkSelection,
    size: int,
    actor: Actor,
    action: str,
) -> int:
    """Short transactions, so that incoming messages are stored in between."""
    await database.write(audit, actor, action, f"{len(selection.ids)} conversations")
    done = 0
    for start in range(0, len(selection.ids), size):
        done += await database.write(step, replace(selection, ids=selection.ids[start : start + size]))
    return done


def _reply(session: Session, selection: BulkSelection, channels: Channels, actor: Actor, text: str) -> int:
    people = {each.contact_id: each for each in _still_eligible(session, selection, channels, actor, text)}
    for conversation in people.values():
        reply = queue_reply(session, channels, conversation.id, text, actor)
        reply.in_bulk, reply.despite_doubt = True, selection.despite_doubt
    return len(people)


def _close(session: Session, selection: BulkSelection, actor: Actor) -> int:
    ids = [conversation.id for conversation in _still_eligible(session, selection, {}, actor, None)]
    closed = update(Conversation).values(state=State.CLOSED, since=now(), holder_id=None, held_until=None)
    session.connection().execute(closed.where(Conversation.id.in_(ids)))
    return len(ids)


def _still_eligible(
    session: Session, selection: BulkSelection, channels: Channels, actor: Actor, text: str | None
) -> list[Conversation]:
    lock_conversations(session, selection.ids)
    conversations = _conversations(session, selection.ids)
    if text:
        for conversation in sorted(conversations, key=attrgetter("contact_id")):
            lock_contact(session, conversation)
    return [
        each
        for each, reason in _judged(session, conversations, selection, channels, actor, text)
        if not reason
    ]


def _judged(
    session: Session,
    conversations: Sequence[Conversation],
    selection: BulkSelection,
    channels: Channels,
    actor: Actor,
    text: str | None,
) -> Iterator[tuple[Conversation, str | None]]:
    """Each with the reason to leave it out, if there is one."""
    if text is None:
        reasons = dict.fromkeys(
            those_in_danger(session, [each.contact_id for each in conversations]), "urgent"
        )
    else:
        like = Reply(in_bulk=True, despite_doubt=selection.despite_doubt)
        found = obstacles(session, [each.contact for each in conversations], like, text)
        reasons = {contact_id: obstacle.label for contact_id, obstacle in found.items()}
    for each in conversations:
        yield each, reasons.get(each.contact_id) or _hindrance(each, channels, actor, selection.mark, text)


def _conversations(session: Session, ids: Sequence[int]) -> list[Conversation]:
    found = {each.id: each for each in session.scalars(select(Conversation).where(Conversation.id.in_(ids)))}
    return [found[number] for number in dict.fromkeys(ids) if number in found]


def _hindrance(
    conversation: Conversation, channels: Channels, actor: Actor, mark: Seen, text: str | None
) -> str | None:
    if is_held_by_another(conversation, actor):
        return "claimed by someone else"
    if (conversation.last_message_id or 0) > mark.message or mark.misses(conversation.edited_at):
        return "written to just now"
    if text is None:
        return "closed already" if conversation.state == State.CLOSED else None
    if conversation.muted:
        return "muted"
    if channel_obstacle(conversation, channels):
        return "cannot be reached on their channel now"
    if is_late_for_a_shared_phone(conversation):
        return "on a shared phone, and it is too late"
    if len(text) > (limit := channels[conversation.channel].rules.max_length):
        raise Conflict(f"The reply is too long: one of the channels takes {limit:,} characters.")
    return None


def _most(channel: Channel) -> int:
    return int(_LONGEST_SENDING.total_seconds() * channel.rules.per_second)
