"""A reply's status, which only moves forward."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from models.log import Conversation, Message, State, Status
from models.outbox import Reply

NEEDS_A_PERSON = (Status.UNKNOWN, Status.FAILED, Status.EXPIRED)
NEVER_ARRIVED = (Status.FAILED, Status.EXPIRED, Status.CANCELLED)
ABANDONED = "The line stopped while sending it. It may or may not have arrived."

IN_DOUBT = {Status.SENDING, Status.UNKNOWN}
MAY_FOLLOW = {
    Status.CANCELLED: {Status.QUEUED},
    Status.EXPIRED: {Status.QUEUED},
    Status.UNKNOWN: {Status.QUEUED, Status.SENDING},
    Status.SENT: IN_DOUBT,
    Status.FAILED: {*IN_DOUBT, Status.QUEUED, Status.SENT},
    Status.DELIVERED: {*IN_DOUBT, Status.SENT},
    Status.READ: {*IN_DOUBT, Status.SENT, Status.DELIVERED},
}


def locked_replies() -> Select[Reply]:
    return select(Reply).with_for_update(key_share=True).execution_options(populate_existing=True)


def settle(session: Session, reply: Reply, status: Status, problem: str | None = None) -> None:
    """Take the reply out of the outbox. One that may not have arrived goes back to the moderators."""
    if reply.message.status not in MAY_FOLLOW[status]:
        return
    reply.message.status, reply.problem, reply.due_at = status, problem, None
    if status in NEEDS_A_PERSON and not reply.automatic:
        conversation = session.get_one(Conversation, reply.conversation_id)
        if conversation.state != State.WAITING:
            conversation.state = State.WAITING
            conversation.since = reply.waiting_since or reply.message.created_at


def reply_with_provider_id(session: Session, provider_id: str) -> Reply | None:
    message_id = select(Message.id).where(Message.provider_id == provider_id).scalar_subquery()
    return session.scalar(locked_replies().where(Reply.message_id == message_id))
