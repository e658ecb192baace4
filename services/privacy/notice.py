"""Telling people how their texts are used, and confirming that they have withdrawn them."""

from pydantic import Field
from sqlalchemy.orm import Session

from services.automation.sending import Wordings, send_once
from services.channels import Wish
from services.contacts.conversations import conversation_by_id
from services.language.varieties import ENGLISH
from services.preferences import Preferences

_NOTICE = (
    "Our team reads your texts to answer you, and does not see your number unless an admin looks it up. "
    "With numbers and links hidden, your texts are also studied and used to train our software. "
    "Send WITHDRAW to end that use, or STOP to get no more texts. Ask us and we will erase them."
)
_WITHDRAWN = "Done. Your texts will not be used for study or training. You can still write to us."


class Notice(Preferences):
    key = "privacy_notice"
    notice: Wordings = Field({ENGLISH: _NOTICE})
    withdrawn: Wordings = Field({ENGLISH: _WITHDRAWN})


def answer(session: Session, conversation_id: int, wish: Wish) -> None:
    """These were asked for, so the daily cap on automatic replies does not hold them back."""
    texts = Notice.load(session)
    if wordings := {Wish.NOTICE: texts.notice, Wish.WITHDRAW: texts.withdrawn}.get(wish):
        send_once(session, conversation_by_id(session, conversation_id, lock=True), wish, wordings)
