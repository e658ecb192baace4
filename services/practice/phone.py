"""The practice phone's side of a conversation."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.log import Conversation, Status
from models.private import Address
from services.channels import Inbound
from services.inbox.thread import ThreadMessage, window

CHANNEL = "practice"
_ON_THE_PHONE = (Status.RECEIVED, Status.SENT, Status.DELIVERED, Status.READ)


class PhoneScreen(NamedTuple):
    conversation_id: int | None
    messages: list[ThreadMessage]


def text_from(sim: str, text: str, key: str) -> Inbound:
    """The same key again is the same message."""
    return Inbound(CHANNEL, f"{CHANNEL}-{sim}-{key}", _address(sim), CHANNEL, text)


def screen(session: Session, sim: str) -> PhoneScreen:
    theirs = select(Conversation.id).join(Address, Address.contact_id == Conversation.contact_id)
    number = session.scalar(theirs.where(Address.address == _address(sim), Conversation.channel == CHANNEL))
    messages = window(session, number)[0] if number else []
    return PhoneScreen(number, [said for said in messages if said.message.status in _ON_THE_PHONE])


def _address(sim: str) -> str:
    return f"{CHANNEL}:{sim}"
