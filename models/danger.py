"""Why a message was flagged as danger, and what a moderator made of it. No analyst can read this."""

from sqlalchemy import ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base
from models.log import Message


class DangerFlag(Base):
    """Intake only sets `Message.danger`. The row follows with the model's look, or a moderator's."""

    __tablename__ = "danger_flags"

    message_id: Mapped[int] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"), primary_key=True)
    raised_by: Mapped[str | None]  # a person's role, or null for the phrases and the model
    kind: Mapped[str | None]
    words: Mapped[str | None]  # those that raised it, with spaces between. They can hold a name
    together: Mapped[bool] = mapped_column(server_default=false())  # read with the messages before it
    cleared: Mapped[bool] = mapped_column(server_default=false())
    is_real: Mapped[bool | None]  # the label: null until a moderator says
