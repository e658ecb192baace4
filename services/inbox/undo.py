"""Taking back an action. The page holds how things stood before and after it, and posts both to undo it."""

from pydantic import AwareDatetime, BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.base import RowNumber, now
from models.danger import DangerFlag
from models.log import Conversation, Message, Pending, State
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.contacts.conversations import conversation_by_id
from services.core.errors import Conflict
from services.inbox import actions


class FlagState(BaseModel, from_attributes=True):
    cleared: bool
    is_real: bool | None


class Standing(BaseModel, from_attributes=True):
    state: State
    since: AwareDatetime
    urgent: bool
    muted: bool
    assignee_id: RowNumber | None
    last_message_id: RowNumber | None
    edited_at: AwareDatetime | None
    flags: dict[int, FlagState] = {}  # by message


class Undo(BaseModel):
    before: Standing
    after: Standing
    had_claim: bool


def standing(session: Session, conversation: Conversation) -> Standing:
    flags = {flag.message_id: FlagState.model_validate(flag) for flag in _flags(session, conversation)}
    return Standing.model_validate(conversation).model_copy(update={"flags": flags})


def has_claim(conversation: Conversation, actor: Actor) -> bool:
    return actions.is_held(conversation) and conversation.holder_id == actor.id


def undo(session: Session, conversation_id: int, actor: Actor, change: Undo) -> None:
    """The conversation also gets its old place in the queue. Undoing twice does nothing more."""
    conversation, before = conversation_by_id(session, conversation_id, lock=True), change.before
    if standing(session, conversation) not in (before, change.after):
        raise Conflict("This conversation has changed since then, so nothing was undone. Read it again.")
    if conversation.assignee_id != before.assignee_id:
        actions.check_can_answer(session, before.assignee_id)
    _restore_urgency(session, conversation, actor, before)
    conversation.state, conversation.since = before.state, min(before.since, now())
    conversation.muted, conversation.assignee_id = before.muted, before.assignee_id
    if not change.had_claim:
        actions.release(session, conversation_id, actor)
    elif before == change.after or not actions.is_held_by_another(conversation, actor):
        actions.claim(session, conversation_id, actor)


def _restore_urgency(session: Session, conversation: Conversation, actor: Actor, before: Standing) -> None:
    """With the flags' labels, so that no model learns from a slip of the finger."""
    for flag in _flags(session, conversation):
        if was := before.flags.get(flag.message_id):
            flag.cleared, flag.is_real = was.cleared, was.is_real
            continue
        session.delete(flag)
        if (message := session.get_one(Message, flag.message_id)).pending == Pending.CHECKED:
            message.pending = Pending.LIVE  # the label may have taken the place of the model's look
    if conversation.urgent != before.urgent:
        conversation.urgent = before.urgent
        action = "marked urgent" if before.urgent else "cleared urgent"
        audit(session, actor, f"{action}, by undoing", conversation.contact.pseudonym)


def _flags(session: Session, conversation: Conversation) -> list[DangerFlag]:
    return list(session.scalars(select(DangerFlag).join(Message).filter_by(conversation_id=conversation.id)))
