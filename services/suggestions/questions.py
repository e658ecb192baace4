"""What a contact has said that no person has answered yet."""

from itertools import dropwhile, takewhile

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.log import UNCOUNTED_KINDS, Direction, Message, Origin

_LOOK_BACK = 20
_MOST_MESSAGES = 5


def unanswered(session: Session, conversation_id: int) -> list[Message]:
    """Oldest first. Just after a reply, these are the messages that it answered."""
    latest = session.scalars(
        select(Message)
        .where(Message.conversation_id == conversation_id, Message.origin != Origin.AUTOMATIC)
        .where(Message.kind.not_in(UNCOUNTED_KINDS))
        .order_by(Message.id.desc())
        .limit(_LOOK_BACK)
    ).all()
    theirs = takewhile(_is_theirs, dropwhile(lambda message: not _is_theirs(message), latest))
    return list(theirs)[:_MOST_MESSAGES][::-1]


def _is_theirs(message: Message) -> bool:
    return message.direction == Direction.IN
