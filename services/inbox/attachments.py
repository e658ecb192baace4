"""Fetching an attachment from the provider when a moderator opens it. The line keeps no copy."""

import asyncio
from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy.orm import Session

from models.database import Database
from models.log import Message
from models.private import Original
from services.accounts.audit_log import audit_once
from services.accounts.credentials import Actor
from services.channels import Channel
from services.contacts.conversations import conversation_by_id
from services.core.errors import NotFound, Unavailable

FETCH_SECONDS = 60
_ONE_SITTING = timedelta(minutes=5)  # a player asks for one voice note several times


async def fetch(
    database: Database, channels: Mapping[str, Channel], message_id: int, position: int, actor: Actor
) -> tuple[str, bytes]:
    """Its content type, as the sender gave it, and its bytes."""
    name, reference = await database.write(_open, message_id, position, actor)
    if name not in channels:
        raise Unavailable("The line is no longer set up for the channel that holds this. Tell an admin.")
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            return await channels[name].fetch(reference)
    except TimeoutError:
        raise Unavailable("The provider did not hand over the attachment in time. Try again.") from None


def _open(session: Session, message_id: int, position: int, actor: Actor) -> tuple[str, str]:
    original = session.get(Original, message_id)
    attachments = (original and original.attachments) or []
    if position >= len(attachments) or "reference" not in attachments[position]:
        raise NotFound("This message has no such attachment.")
    conversation = conversation_by_id(session, session.get_one(Message, message_id).conversation_id)
    which = f"{conversation.contact.pseudonym}, message {message_id}"
    audit_once(session, actor, "opened an attachment", which, _ONE_SITTING)
    return conversation.channel, attachments[position]["reference"]
