"""What the team has written lately. Nothing in it surfaces until it has been sent to five contacts."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.log import Contact, Conversation, Message
from models.outbox import Reply
from models.private import Original
from models.saved_replies import SavedReply
from services.language.text.anonymity import FEWEST_PEOPLE
from services.language.text.characters import folded

_LATEST_REPLIES = 5000
_MOST_PROPOSALS = 10


class Sent(NamedTuple):
    text: str
    variety: str | None
    contact_id: int


class ReplyProposal(NamedTuple):
    text: str
    variety: str | None
    contacts: int


def lately_sent(session: Session, *, masked: bool = True) -> list[Sent]:
    """Names stay even when numbers are `masked`: one that five contacts were sent is a clinic's, say."""
    replies = select(Reply.message_id).where(~Reply.automatic).order_by(Reply.message_id.desc())
    latest = replies.limit(_LATEST_REPLIES).subquery()
    rows = session.execute(
        select(Message.screened_text if masked else Original.text, Message.variety, Contact.id)
        .join_from(latest, Message, Message.id == latest.c.message_id)
        .join(Original, Original.message_id == Message.id)
        .join(Conversation, Conversation.id == Message.conversation_id)
        .join(Contact)
        .where(~Contact.withdrawn)
        .order_by(Message.id)
    )
    return [Sent(*row) for row in rows]


def proposals(session: Session) -> list[ReplyProposal]:
    """Replies that moderators keep typing and have not saved. Unmasked, so a helpline keeps its number."""
    alike = defaultdict(list)
    for sent in lately_sent(session, masked=False):
        alike[_gist(sent.text)].append(sent)
    typed = {
        gist: ReplyProposal(same[-1].text, same[-1].variety, contacts)
        for gist, same in alike.items()
        if (contacts := len({sent.contact_id for sent in same})) >= FEWEST_PEOPLE
    }
    for wordings in session.scalars(select(SavedReply.wordings)) if typed else ():
        for text in wordings.values():
            typed.pop(_gist(text), None)
    return sorted(typed.values(), key=lambda proposal: -proposal.contacts)[:_MOST_PROPOSALS]


def _gist(text: str) -> str:
    return " ".join(folded(text).split()).rstrip(".! ")
