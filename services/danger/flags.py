"""Raising, clearing and labelling the flags on messages, which make their conversation urgent."""

from collections.abc import Collection, Mapping

from sqlalchemy import ColumnElement, Select, delete, exists, func, insert, select, update
from sqlalchemy.orm import Session

from models.base import now, unindexed
from models.danger import DangerFlag
from models.log import UNCOUNTED_KINDS, Conversation, Direction, Message, Pending, State
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.contacts.conversations import conversation_by_id
from services.core.errors import NotFound
from services.language.danger import Alarm

BY_THE_MODEL = "model"  # in the place of a phrase
_has_a_flag = exists().where(DangerFlag.message_id == Message.id).correlate(Message)
WAS_FLAGGED = Message.danger.is_not(None) | _has_a_flag


def raise_alarms(session: Session, alarms: Mapping[int, Alarm]) -> None:
    """By message. Their conversations must be locked."""
    if not alarms:
        return
    session.execute(delete(DangerFlag).where(DangerFlag.message_id.in_(alarms)))  # from before an edit
    flags = [
        {"message_id": number, "kind": alarm.kind, "words": " ".join(alarm.words), "together": alarm.together}
        for number, alarm in alarms.items()
    ]
    session.execute(insert(DangerFlag), flags)
    causes = [{"id": number, "danger": alarm.phrase or BY_THE_MODEL} for number, alarm in alarms.items()]
    session.execute(update(Message), causes)
    theirs = Conversation.id.in_(select(Message.conversation_id).where(Message.id.in_(alarms)))
    session.execute(update(Conversation).where(theirs).values(urgent=True))
    # A muted thread stays as it was when a message comes, so “answered” there may be from long before.
    put_away = (Conversation.state == State.CLOSED) | (
        Conversation.muted & (Conversation.state != State.WAITING)
    )
    session.execute(update(Conversation).where(theirs, put_away).values(state=State.WAITING, since=now()))


def raise_to_moderators(session: Session, message_id: int, actor: Actor) -> bool:
    """For a labeller or an analyst. Return false, and do nothing, if it has ever been flagged."""
    conversation = conversation_of(session, message_id)
    if is_flagged(session, message_id):
        return False
    session.add(DangerFlag(message_id=message_id, raised_by=actor.role))
    audit(session, actor, "raised a message to the moderators", conversation.contact.pseudonym)
    _make_urgent(conversation)
    return True


def mark_urgent(session: Session, conversation: Conversation, actor: Actor) -> None:
    """It labels the contact's latest message as danger, read with those just before it."""
    if not conversation.urgent:
        audit(session, actor, "marked urgent", conversation.contact.pseudonym)
        latest = select(func.max(Message.id)).where(
            Message.conversation_id == conversation.id,
            Message.direction == Direction.IN,
            Message.kind.not_in(UNCOUNTED_KINDS),
        )
        if message_id := session.scalar(latest):
            flag = session.get(DangerFlag, message_id) or DangerFlag(
                message_id=message_id, raised_by=actor.role, together=True
            )
            flag.cleared, flag.is_real = False, True
            session.add(flag)
            _skip_second_look(session, [message_id])
    _make_urgent(conversation)


def clear_urgent(session: Session, conversation: Conversation, actor: Actor, is_real: bool | None) -> None:
    """With None, as when it is closed, the moderator has not said whether the danger was real."""
    if not conversation.urgent:
        return
    for flag in _flags_on(session, open_flags(session, conversation.id)):
        flag.cleared = True
        if is_real is not None:
            flag.is_real = is_real
    conversation.urgent = False
    action = "cleared a false alarm" if is_real is False else "cleared urgent"
    audit(session, actor, action, conversation.contact.pseudonym)


def label(session: Session, conversation: Conversation, message_id: int, actor: Actor, is_real: bool) -> None:
    """A false alarm is cleared too, and with the last of them the conversation stops being urgent."""
    if not is_flagged(session, message_id):
        raise NotFound("That message is not flagged.")
    if not is_real and conversation.urgent and open_flags(session, conversation.id) == [message_id]:
        clear_urgent(session, conversation, actor, is_real=False)
        return
    [flag] = _flags_on(session, [message_id])
    if flag.is_real != is_real:
        flag.is_real, flag.cleared = is_real, flag.cleared or not is_real
        action = "labelled a flag as real danger" if is_real else "cleared a false alarm"
        audit(session, actor, action, conversation.contact.pseudonym)


def forget_label(session: Session, message_id: int) -> None:
    """After an edit, as it was given to other words."""
    session.execute(update(DangerFlag).filter_by(message_id=message_id).values(is_real=None))


def open_flags(session: Session, conversation_id: int) -> list[int]:
    """The messages whose flags nobody has cleared, oldest first."""
    uncleared = _flagged(Message.conversation_id == conversation_id, DangerFlag.cleared.is_not(True))
    return list(session.scalars(uncleared.order_by(Message.id)))


def is_flagged(session: Session, message_id: int) -> bool:
    return session.scalar(_flagged(Message.id == message_id)) is not None


def conversation_of(session: Session, message_id: int) -> Conversation:
    """Of a message that a contact sent, locked."""
    received = select(Message.conversation_id).filter_by(id=message_id, direction=Direction.IN)
    if conversation_id := session.scalar(received):
        conversation = conversation_by_id(session, conversation_id, lock=True)
        if session.scalar(received):  # an erasure may have held the lock
            return conversation
    raise NotFound("No contact sent that message. It may have been erased.")


def _flagged(*only: ColumnElement[bool]) -> Select[int]:
    return select(Message.id).outerjoin(DangerFlag).where(WAS_FLAGGED, *only)


def _flags_on(session: Session, message_ids: Collection[int]) -> list[DangerFlag]:
    flags = [
        session.get(DangerFlag, number) or DangerFlag(message_id=number, cleared=False)
        for number in message_ids
    ]
    session.add_all(flags)
    _skip_second_look(session, message_ids)
    return flags


def _skip_second_look(session: Session, message_ids: Collection[int]) -> None:
    """A model that is running late must not undo what a moderator has decided."""
    waiting = update(Message).where(Message.id.in_(message_ids), unindexed(Message.pending) == Pending.LIVE)
    session.execute(waiting.values(pending=Pending.CHECKED))


def _make_urgent(conversation: Conversation) -> None:
    conversation.urgent = True
    if conversation.state != State.WAITING:
        conversation.state, conversation.since = State.WAITING, now()
