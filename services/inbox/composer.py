"""A moderator's reply: help while it is typed, and a stop if they may not have the whole picture."""

from collections.abc import Collection, Mapping
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.base import RowNumber, now
from models.log import Conversation
from models.outbox import Reply
from models.private import Original
from services.accounts.credentials import Actor
from services.channels import Channel
from services.contacts.conversations import conversation_by_id
from services.core.errors import Conflict, NotFound
from services.inbox.actions import check_not_held
from services.inbox.seen import PostedSeen, check_not_moved_on
from services.language.text.sms import Cost, cheaper, sms_cost
from services.outbox.ledger import SHELF_LIFE
from services.outbox.queue import queue_reply
from services.outbox.statuses import NEEDS_A_PERSON
from services.saved_replies.adviser import Adviser
from services.saved_replies.lessons import record_use

_MOST_SUGGESTIONS = 20


class Viewpoint(BaseModel):
    """What the moderator knew when they acted."""

    seen: PostedSeen
    late: bool = False  # they have accepted that someone else may read a late reply


class ReplyDraft(Viewpoint):
    text: str = ""
    key: str = Field(max_length=100)  # the same for each try at sending one draft
    shown: Annotated[list[RowNumber], Field(max_length=_MOST_SUGGESTIONS)] = []
    taken: RowNumber | None = None


def is_late_for_a_shared_phone(conversation: Conversation) -> bool:
    heard = conversation.last_heard_at
    return conversation.contact.shared_phone and (not heard or now() - heard > SHELF_LIFE)


def send(
    session: Session, channels: Mapping[str, Channel], conversation_id: int, actor: Actor, draft: ReplyDraft
) -> None:
    if reply := _queue(session, channels, conversation_id, actor, draft):
        record_use(session, reply, draft.shown, draft.taken)


def resend(
    session: Session, channels: Mapping[str, Channel], message_id: int, actor: Actor, viewpoint: Viewpoint
) -> None:
    """The first try stays in the log. However many people press the button, one new reply is made."""
    if not (earlier := session.get(Reply, message_id)):
        raise NotFound(f"There is no reply {message_id}.")
    if earlier.message.status not in NEEDS_A_PERSON:
        raise Conflict(f"This reply is {earlier.message.status}, so it is not sent again.")
    text = session.get_one(Original, message_id).text
    draft = ReplyDraft(text=text, key=f"resend {message_id}", **dict(viewpoint))
    _queue(session, channels, earlier.conversation_id, actor, draft)


def _queue(
    session: Session, channels: Mapping[str, Channel], conversation_id: int, actor: Actor, draft: ReplyDraft
) -> Reply | None:
    """None for a repeat of a reply that is already queued: that succeeds, whatever has happened since."""
    conversation = conversation_by_id(session, conversation_id, lock=True)
    latest = conversation.last_message_id or 0
    reply = queue_reply(session, channels, conversation_id, draft.text, actor, f"{draft.key} {draft.text}")
    if reply.message_id <= latest:
        return None
    # A refusal undoes the transaction, and the reply with it.
    check_not_held(session, conversation, actor)
    check_not_moved_on(session, conversation, actor, draft.seen)
    if is_late_for_a_shared_phone(conversation) and not draft.late:
        raise Conflict(
            "This phone is shared, and someone else may have it by now. Tick “Send anyway” to go on."
        )
    conversation.holder_id = conversation.held_until = None
    return reply


class Hints(NamedTuple):
    words: list[str]
    unfinished: str  # the end of the text, which any of the words would replace
    continuation: str
    cost: Cost
    cheaper: str | None


def hints(
    session: Session, adviser: Adviser, text: str, variety: str | None, conversation_id: int | None
) -> Hints:
    from services.language.prediction.drafts import split_draft  # its package loads NumPy

    # The practice phone asks with no conversation.
    completion = adviser.complete(session, text, variety, conversation_id, answering=bool(conversation_id))
    unfinished = split_draft(text)[1] or ""
    return Hints(completion.words, unfinished, completion.continuation, sms_cost(text), in_fewer_parts(text))


def in_fewer_parts(text: str) -> str | None:
    """The text with plain quotes and dashes, if that would save an SMS part."""
    plain = cheaper(text)
    return plain if plain and sms_cost(plain).parts < sms_cost(text).parts else None


def deleted_conversations(session: Session, ids: Collection[int]) -> list[int]:
    """Drafts are kept in each moderator's browser, so an erasure reaches them only when the browser asks."""
    return sorted(set(ids) - set(session.scalars(select(Conversation.id).where(Conversation.id.in_(ids)))))
