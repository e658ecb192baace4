"""Which messages are on a coder's screen."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from models.accounts import User
from models.base import Base
from models.learning import CustomQuestion
from models.log import Message


class CodingHold(Base):
    """Until it lapses, no colleague is offered the message."""

    __tablename__ = "coding_holds"

    message_id: Mapped[int] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"), primary_key=True)
    question: Mapped[str] = mapped_column(
        ForeignKey(CustomQuestion.key, ondelete="CASCADE"), primary_key=True
    )
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id))
    until: Mapped[datetime]
