"""Telling people how their texts are used, and confirming that they have withdrawn them."""

from pydantic import Field, field_validator
from sqlalchemy.orm import Session

from models.log import Contact
from services.auto_replies.delivery import last_automatic_reply, send, send_once
from services.channels import Intent
from services.contacts.conversations import conversation_by_id
from services.core.preferences import Preferences
from services.language.varieties import ENGLISH
from services.outbox.auto_reply_settings import Wordings

_NOTICE = (
    "Our team reads your texts to answer you, and does not see your number unless an admin looks it up. "
    "With numbers and links hidden, your texts are also studied and used to train our software. "
    "Send WITHDRAW to end that use, or STOP to get no more texts. Ask us and we will erase them."
)
_CONFIRM = (
    "WITHDRAW is our keyword to stop your texts being studied. To confirm, send WITHDRAW again. "
    "If you meant something else, send START and nothing changes."
)
_WITHDRAWN = "Done. Your texts will not be used for study or training. You can still write to us."


class Notice(Preferences):
    key = "privacy_notice"
    notice: Wordings = Field({ENGLISH: _NOTICE})
    confirm: Wordings = Field({ENGLISH: _CONFIRM})
    withdrawn: Wordings = Field({ENGLISH: _WITHDRAWN})

    @field_validator("confirm")
    @classmethod
    def _never_empty(cls, wordings: Wordings) -> Wordings:
        """Without the question, a person would not know that their texts are on hold."""
        return wordings or {ENGLISH: _CONFIRM}


def answer(session: Session, conversation_id: int, intent: Intent) -> None:
    """These were asked for, so the daily cap on automatic replies does not hold them back."""
    texts = Notice.load(session)
    answers = {
        Intent.NOTICE: texts.notice,
        Intent.WITHDRAW: texts.confirm,
        Intent.CONFIRM_WITHDRAWAL: texts.withdrawn,
    }
    if not (wordings := answers.get(intent)):
        return
    conversation = conversation_by_id(session, conversation_id, lock=True)
    if intent != Intent.WITHDRAW:
        send_once(session, conversation, intent, wordings)
    elif _awaits_the_question(session, conversation.contact_id):
        send(session, conversation, intent, wordings)


def _awaits_the_question(session: Session, contact_id: int) -> bool:
    """Each hold is asked about once, even a second on the same day, since it cannot be confirmed unasked."""
    held_at = session.get_one(Contact, contact_id).withdrawal_asked_at
    asked_at = session.scalar(last_automatic_reply(contact_id, Intent.WITHDRAW))
    return held_at is not None and (not asked_at or asked_at < held_at)
