"""How much a moderator had in view when they acted, so that nothing is done over what they have not read."""

from datetime import datetime
from typing import Annotated, NamedTuple

from pydantic import AwareDatetime, BeforeValidator
from sqlalchemy import and_, or_, select
from sqlalchemy.orm import Session

from models.accounts import User
from models.base import RowNumber
from models.log import Conversation, Direction, Message, Origin
from models.outbox import Reply
from services.accounts.credentials import Actor
from services.core.errors import Conflict


class Seen(NamedTuple):
    """The latest message, and the latest edit. A page is given it as text, and posts that back."""

    message: RowNumber = 0
    edit: AwareDatetime | None = None

    def __str__(self) -> str:
        return f"{self.message} {self.edit.isoformat()}" if self.edit else str(self.message)

    def misses(self, edit: datetime | None) -> bool:
        return bool(edit and (not self.edit or edit > self.edit))


PostedSeen = Annotated[Seen, BeforeValidator(lambda given: str(given).split())]


def check_not_moved_on(session: Session, conversation: Conversation, actor: Actor, seen: Seen) -> None:
    """A moderator's own replies are no surprise to them."""
    by_another = and_(Message.origin == Origin.PERSON, Reply.author_id != actor.id)
    unseen = session.execute(
        select(Message.direction, User.name)
        .outerjoin(Reply, Reply.message_id == Message.id)
        .outerjoin(User, User.id == Reply.author_id)
        .where(Message.conversation_id == conversation.id, Message.id > seen.message)
        .where(or_(Message.direction == Direction.IN, by_another))
        .order_by(Message.id.desc())
        .limit(1)
    ).first()
    if unseen and unseen.direction == Direction.IN:
        news = "The contact has written again"
    elif unseen:
        news = f"{unseen.name} has replied"
    elif seen.misses(conversation.edited_at):
        news = "The contact has edited a message"
    else:
        return
    raise Conflict(f"{news} in the meantime. Read that first, then try again.")
