"""A message's words in English."""

from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from models.log import Message
from models.private import Original
from services.core.errors import NotFound
from services.language.varieties import UNDETERMINED
from services.packs.live import LiveModels

if TYPE_CHECKING:
    from services.language.glosses.glossary import WordGloss


def message_in_english(
    session: Session, models: LiveModels, message_id: int
) -> tuple[str, list["WordGloss"]]:
    """With the variety that it was read as."""
    if not (message := session.get(Message, message_id)):
        raise NotFound(f"There is no message {message_id}. It may have been erased.")
    variety = message.corrected_variety or message.variety or UNDETERMINED
    return variety, models.glossary(session).gloss(session.get_one(Original, message_id).text, variety)
