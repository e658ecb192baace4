"""The encoder's vectors. A vector can betray its text, so analysts cannot read this table."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base
from models.log import Message


class MessageVector(Base):
    """A trigger deletes it when the message's text changes."""

    __tablename__ = "message_vectors"

    message_id: Mapped[int] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"), primary_key=True)
    version: Mapped[str]  # of the space that it lies in
    vector: Mapped[bytes]
