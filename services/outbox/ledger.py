"""The database's side of sending: starting a send, and what became of it."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from models.base import now
from models.log import Conversation, Direction, Message, Status
from models.outbox import Reply
from models.private import Original
from services.channels import Channel, Intent, Outcome, Outgoing, Report, SendFailure
from services.contacts import consent
from services.contacts.addresses import address_of
from services.contacts.danger import those_awaiting_second_look
from services.outbox import pauses
from services.outbox.broadcasting import outcomes
from services.outbox.permission import Obstacle, obstacle, reaches_a_person, window_obstacle
from services.outbox.statuses import ABANDONED, locked_replies, reply_with_provider_id, settle

SHELF_LIFE = timedelta(hours=1)  # phones are shared, so a late reply may reach someone else
LONGEST_BACK_OFF_SECONDS = 120
_LONGEST_BACK_OFF_FOR_ONE_SECONDS = 8  # someone is waiting for it
_SWEEP_SIZE = 50
_WAIT_FOR_ANALYSIS = timedelta(seconds=2)


def start_sending(session: Session, channel: Channel, message_id: int) -> Outgoing | None:
    """Once this is committed, the reply is never tried again unless it certainly did not go."""
    reply = session.scalar(locked_replies().where(Reply.message_id == message_id))
    if not reply or reply.message.status != Status.QUEUED or _expired(session, reply):
        return None
    conversation = session.get_one(Conversation, reply.conversation_id)
    text = session.get_one(Original, message_id).text
    # Asked before the obstacles, so that an alarm which is raised in between is seen by one of the two.
    if reply.in_bulk and those_awaiting_second_look(session, [conversation.contact_id]):
        reply.due_at, reply.problem = now() + _WAIT_FOR_ANALYSIS, "Their latest message was not yet analysed."
        return None
    if found := obstacle(session, conversation, reply, text):
        settle(session, reply, Status.CANCELLED, found.explanation)
        return None
    if reply.automatic and not reaches_a_person(session, channel, conversation):
        settle(session, reply, Status.CANCELLED, Obstacle.NOT_A_PERSON.explanation)
        return None
    if reason := window_obstacle(conversation, channel.rules):
        settle(session, reply, Status.FAILED, reason)
        return None
    reply.message.status = Status.SENDING
    reply.attempts += 1
    return Outgoing(
        id=message_id,
        conversation_id=conversation.id,
        to=address_of(session, conversation),
        line=conversation.line,
        in_bulk=reply.in_bulk,
        text=text,
        reply_token=None if reply.in_bulk or conversation.urgent else _unspent_token(session, reply),
        expires_at=reply.message.created_at + SHELF_LIFE,
    )


def record_sent(session: Session, message_id: int, provider_id: str) -> None:
    if reply := session.scalar(locked_replies().where(Reply.message_id == message_id)):
        _name(session, reply, provider_id)
        settle(session, reply, Status.SENT)
        pauses.lift_if_mended(session, reply.channel)


def record_failure(session: Session, message_id: int, failure: SendFailure) -> None:
    if not (reply := session.scalar(locked_replies().where(Reply.message_id == message_id))):
        return
    match failure.outcome:
        case Outcome.RETRY | Outcome.PAUSE if reply.message.status == Status.SENDING:
            reply.message.status, reply.problem = Status.QUEUED, failure.reason
            reply.due_at = now() + _back_off(reply, failure)
            if failure.outcome == Outcome.PAUSE:
                pauses.pause(session, reply.channel, failure.reason, retry=True)
        case Outcome.UNKNOWN:
            settle(session, reply, Status.UNKNOWN, f"{failure.reason} It may or may not have arrived.")
        case _:
            settle(session, reply, Status.FAILED, failure.reason)
            if failure.outcome == Outcome.OPTED_OUT:
                _note_opt_out(session, reply)


def record_report(session: Session, report: Report) -> bool:
    """Return whether the report is about a text that the line knows."""
    reply = reply_with_provider_id(session, report.provider_id)
    if not reply and report.reply_id:
        reply = session.scalar(locked_replies().where(Reply.message_id == report.reply_id))
        if reply and reply.message.provider_id not in (None, report.provider_id):
            reply = None
    if not reply:
        return outcomes.record_report(session, report)
    _name(session, reply, report.provider_id)
    repeated = reply.message.status == report.status
    settle(session, reply, report.status, report.problem)
    if report.outcome == Outcome.OPTED_OUT and not repeated:
        _note_opt_out(session, reply)
    if report.outcome == Outcome.PAUSE and not repeated:
        pauses.pause(session, reply.channel, report.problem or "", retry=True)
    return True


def stragglers(session: Session, channel: str, in_flight: Collection[int]) -> list[int]:
    """Replies that have waited too long, were timed by a fast clock, or whose sender died in the middle."""
    abandoned = Message.status == Status.SENDING
    stale = (Message.status == Status.QUEUED) & (
        (Message.created_at < now() - SHELF_LIFE) | _from_the_future()
    )
    unsent = select(Reply.message_id).join(Message).where(Reply.channel == channel, Reply.due_at.is_not(None))
    return list(
        session.scalars(unsent.where(abandoned | stale, Message.id.not_in(in_flight)).limit(_SWEEP_SIZE))
    )


def tidy(session: Session, message_ids: Collection[int]) -> None:
    for reply in session.scalars(locked_replies().where(Reply.message_id.in_(message_ids))).all():
        if reply.message.status == Status.SENDING:
            settle(session, reply, Status.UNKNOWN, ABANDONED)
        elif reply.message.status == Status.QUEUED and not _expired(session, reply):
            reply.due_at, reply.message.created_at = now(), min(reply.message.created_at, now())


def _unspent_token(session: Session, reply: Reply) -> str | None:
    """A token may bill the person, so each goes with one answer, and none is taken from an earlier text."""
    others = Message.conversation_id == reply.conversation_id, Message.id != reply.message_id
    asked = session.scalar(
        select(Original)
        .join(Message)
        .where(*others, Message.direction == Direction.IN, Message.id < reply.message_id)
        .order_by(Message.id.desc())
        .limit(1)
    )
    if not asked or not asked.reply_token:
        return None
    answers = select(Reply).join(Message).where(*others, Message.id > asked.message_id, ~Reply.in_bulk)
    spent = session.scalar(select(answers.where(Reply.attempts > 0).exists()))
    return None if spent else asked.reply_token


def _from_the_future() -> ColumnElement[bool]:
    latest_retry = now() + timedelta(seconds=LONGEST_BACK_OFF_SECONDS)
    return (Message.created_at > now()) | ((Reply.attempts > 0) & (Reply.due_at > latest_retry))


def _back_off(reply: Reply, failure: SendFailure) -> timedelta:
    """A pause does its own waiting, so the reply keeps its place for when that ends."""
    if failure.outcome == Outcome.PAUSE:
        return timedelta()
    longest = LONGEST_BACK_OFF_SECONDS if reply.in_bulk else _LONGEST_BACK_OFF_FOR_ONE_SECONDS
    asked = min(failure.retry_after, LONGEST_BACK_OFF_SECONDS)
    return timedelta(seconds=max(asked, min(2 ** (reply.attempts - 1), longest)))


def _expired(session: Session, reply: Reply) -> bool:
    if late := reply.message.created_at < now() - SHELF_LIFE:
        reason = f"It could not be sent within an hour, so it was held back. {reply.problem or ''}"
        settle(session, reply, Status.EXPIRED, reason.strip())
    return late


def _name(session: Session, reply: Reply, provider_id: str) -> None:
    if not session.scalar(select(exists().where(Message.provider_id == provider_id))):
        reply.message.provider_id = provider_id


def _note_opt_out(session: Session, reply: Reply) -> None:
    contact_id = session.get_one(Conversation, reply.conversation_id).contact_id
    consent.record(session, contact_id, Intent.BLOCK, reply.channel, f"{reply.channel} refused a reply")
