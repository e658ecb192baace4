"""What holds for every automatic reply: who may get one, in which wording, and how often."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated

from pydantic import Field
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from models.automation import AutomaticReply
from models.base import now
from models.log import Conversation
from services.contacts.addresses import address_of
from services.outbox.queueing import queue_automatic
from services.suggestions.wording import wording_for

LONGEST_WORDING = 900  # six SMS parts
DAY = timedelta(days=1)

Wordings = dict[str, Annotated[str, Field(min_length=1, max_length=LONGEST_WORDING)]]
"""One text in several varieties."""

# Names such as "Orange" and short codes belong to machines, and a negative chat id to a group.
_A_PERSON = re.compile(r"\+[1-9][0-9]{7,14}|telegram:[0-9]+")


def send_once(
    session: Session, conversation: Conversation, occasion: str, wordings: Mapping[str, str]
) -> bool:
    """At most once a day for each contact and occasion, so two machines cannot keep each other talking."""
    contact_id = conversation.contact_id
    sent_today = exists().where(
        AutomaticReply.contact_id == contact_id,
        AutomaticReply.occasion == occasion,
        AutomaticReply.created_at > now() - DAY,
    )
    wording = wording_for(wordings, conversation.variety)
    if not wording or not _reaches_a_person(session, conversation) or session.scalar(select(sent_today)):
        return False
    if reply := queue_automatic(session, conversation.id, wording[1]):
        session.add(AutomaticReply(message_id=reply.message_id, contact_id=contact_id, occasion=occasion))
        session.flush()
    return reply is not None


def _reaches_a_person(session: Session, conversation: Conversation) -> bool:
    address = address_of(session, conversation)
    return conversation.channel == "practice" or (
        address != conversation.line and _A_PERSON.fullmatch(address) is not None
    )
