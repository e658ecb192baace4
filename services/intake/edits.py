"""An edited message stays one message, and keeps every version of its words."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from models.base import now
from models.log import Conversation, Kind, MaskingTurn, Message, Pending, State
from models.private import Original
from models.search import search_index
from services.channels import Inbound
from services.danger.flags import forget_label
from services.danger.screen import Screen
from services.questions.answers import ask_again


def apply(session: Session, edit: Inbound) -> None:
    found = session.execute(
        select(Message, Original).join(Original).where(Message.provider_id == edit.provider_id)
    ).one_or_none()
    if not found or not edit.edited_at:
        return
    message, original = found
    if original.edited_at and original.edited_at > edit.edited_at:
        return
    if edit.attachments:
        # A live location moves every few seconds, which must not reopen the thread or hold up a reply.
        original.attachments, original.edited_at = edit.attachments, edit.edited_at
    if original.text == edit.text:
        return
    original.earlier = [*(original.earlier or []), original.text]
    original.text, original.edited_at = edit.text, edit.edited_at

    masked_text, _, danger = Screen.load(session).read(edit.text)
    message.text, message.danger = masked_text, danger or message.danger
    if message.kind != Kind.ANSWER or danger:  # a corrected age stays hidden from analysts
        message.kind = edit.kind
    message.pending = None if edit.kind == Kind.COMMAND else Pending.LIVE
    message.masking, message.with_names = MaskingTurn.LIVE, None
    message.normalised = message.variety = message.sentiment = None
    session.execute(delete(search_index).where(search_index.c.rowid == message.id))
    ask_again(session, [message.id])
    forget_label(session, message.id)

    conversation = session.get_one(Conversation, message.conversation_id)
    conversation.edited_at = now()
    conversation.urgent |= bool(danger)
    if conversation.state != State.WAITING and (danger or not conversation.muted):
        conversation.state, conversation.since = State.WAITING, now()
