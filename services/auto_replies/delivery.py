"""What holds for every automatic reply: who may get one, in which wording, and how often."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from sqlalchemy import Select, SQLColumnExpression, func, select
from sqlalchemy.orm import Session, aliased

from models.auto_replies import AutomaticReply
from models.base import now
from models.log import Conversation, Message, Status
from services.channels import Channel
from services.contacts.wordings import next_best_wording
from services.outbox.auto_reply_settings import Wordings
from services.outbox.permission import automatic_obstacle, reaches_a_person
from services.outbox.queue import queue_for_occasion

DAY = timedelta(days=1)
_NEVER_LEFT = (Status.CANCELLED, Status.EXPIRED)
_reply, _message = aliased(AutomaticReply), aliased(Message)


def may_send(
    session: Session, channels: Mapping[str, Channel], conversation: Conversation, occasion: str
) -> bool:
    """Asked while only reading, so that a refused reply takes no turn at writing."""
    channel = channels.get(conversation.channel)
    return (
        channel is not None
        and reaches_a_person(session, channel, conversation)
        and not automatic_obstacle(session, conversation, occasion, now())
    )


def last_automatic_reply(contact_id: int | SQLColumnExpression[int], *occasions: str) -> Select[datetime]:
    """When the contact last had one for these occasions. One that was dropped does not count."""
    return (
        select(func.max(_reply.created_at))
        .join_from(_reply, _message, _message.id == _reply.message_id)
        .where(_reply.contact_id == contact_id, _reply.occasion.in_(occasions))
        .where(_message.status.not_in(_NEVER_LEFT))
    )


def send_once(session: Session, conversation: Conversation, occasion: str, wordings: Wordings) -> None:
    """At most once a day for each contact and occasion, so two machines cannot keep each other talking."""
    last = session.scalar(last_automatic_reply(conversation.contact_id, occasion))
    if not last or now() - last > DAY:
        send(session, conversation, occasion, wordings)


def send(session: Session, conversation: Conversation, occasion: str, wordings: Wordings) -> int | None:
    return queue_for_occasion(
        session, conversation, occasion, next_best_wording(wordings, conversation.variety)
    )
