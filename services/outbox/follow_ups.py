"""What stops a sequence of follow-up questions, even when one of its texts is already queued."""

from datetime import datetime

from sqlalchemy import ColumnElement, SQLColumnExpression, exists, or_, select
from sqlalchemy.orm import Session, aliased

from models.auto_replies import Occasion
from models.follow_ups import FollowUp, FollowUpSequence, FollowUpState
from models.log import ConsentChange, Contact, Conversation, Message, Origin
from services.channels import Intent

OCCASIONS = (Occasion.FOLLOW_UP, Occasion.THANKS)
_thread, _message = aliased(Conversation), aliased(Message)


def is_stopped(since: datetime | SQLColumnExpression[datetime]) -> ColumnElement[bool]:
    """Of the query's contact. A false alarm, or opting back in, does not start the questions again."""
    theirs = _thread.contact_id == Contact.id
    return or_(
        Contact.opted_out_at.is_not(None),
        Contact.opt_out_in_doubt,
        Contact.withdrawn,
        Contact.shared_phone,
        exists().where(theirs, _thread.urgent | _thread.muted),
        exists().where(
            theirs,
            _message.conversation_id == _thread.id,
            _message.created_at >= since,
            _message.danger.is_not(None) | (_message.origin == Origin.PERSON),
        ),
        exists().where(
            ConsentChange.contact_id == Contact.id,
            ConsentChange.intent.in_((Intent.STOP, Intent.BLOCK)),
            ConsentChange.created_at >= since,
        ),
    )


def is_wanted(session: Session, contact_id: int, occasion: str, made_at: datetime) -> bool:
    wanted = select(Contact.id).where(Contact.id == contact_id, ~is_stopped(made_at))
    if occasion == Occasion.FOLLOW_UP:
        wanted = (
            wanted.join(FollowUp)
            .join(FollowUpSequence, FollowUpSequence.id == FollowUp.sequence_id)
            .where(FollowUp.state == FollowUpState.ASKED, FollowUpSequence.is_on)
        )
    return session.scalar(wanted) is not None
