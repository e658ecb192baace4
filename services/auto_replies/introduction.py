"""Telling each person who writes by SMS, once, that their texts are studied."""

from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import ColumnElement, Select, exists, select
from sqlalchemy.orm import Session

from models.auto_replies import AutomaticReply, Occasion
from models.base import now
from models.database import Database
from models.log import Contact, Conversation, Message, Origin, Status
from services.auto_replies.delivery import last_automatic_reply, may_send, send
from services.channels import Channel, Intent
from services.contacts.conversations import conversation_by_id
from services.contacts.danger import last_message_of_danger
from services.outbox.auto_reply_settings import Introduction
from services.outbox.ledger import SHELF_LIFE

PAUSE = timedelta(seconds=20)  # so that the reply itself arrives, and is read, first
_HAS_LEFT = Message.status.in_((Status.SENT, Status.DELIVERED, Status.READ, Status.UNKNOWN))
_TRIED = exists().where(
    AutomaticReply.contact_id == Contact.id, AutomaticReply.occasion == Occasion.INTRODUCTION
)
_TOLD_AT = last_automatic_reply(Contact.id, Occasion.INTRODUCTION, Intent.NOTICE).scalar_subquery()
# Retention deletes the text itself, and leaves the mark. A try that was dropped leaves both.
_UNTOLD = (~Contact.introduced | _TRIED) & _TOLD_AT.is_(None)


async def send_owed(database: Database, channels: Mapping[str, Channel]) -> None:
    for conversation_id in await database.read(_owed, channels):
        await database.write(_send, channels, conversation_id)


def _send(session: Session, channels: Mapping[str, Channel], conversation_id: int) -> None:
    conversation = conversation_by_id(session, conversation_id, lock=True)
    if _owed(session, channels, Conversation.id == conversation_id):
        _introduce(session, conversation)


def send_first(session: Session, channel: Channel, conversation: Conversation) -> bool:
    """Before the line asks someone about themselves. Return whether it was owed."""
    if not (Introduction.load(session).on and channel.rules.billed_by_sms_part):
        return False
    if owed := bool(session.scalar(select(Contact.id).where(Contact.id == conversation.contact_id, _UNTOLD))):
        _introduce(session, conversation)
    return owed


def _introduce(session: Session, conversation: Conversation) -> None:
    send(session, conversation, Occasion.INTRODUCTION, Introduction.load(session).wordings)
    conversation.contact.introduced = True


def _owed(session: Session, channels: Mapping[str, Channel], *only: ColumnElement[bool]) -> list[int]:
    if not Introduction.load(session).on:
        return []
    by_sms = [name for name, channel in channels.items() if channel.rules.billed_by_sms_part]
    found = session.scalars(_just_answered().where(Conversation.channel.in_(by_sms), *only)).unique()
    return [each.id for each in found if may_send(session, channels, each, Occasion.INTRODUCTION)]


def _just_answered() -> Select[Conversation]:
    """Where a reply has just left for someone who has not been told, and is not just out of danger."""
    moment = now()
    danger_at = last_message_of_danger(Contact.id).scalar_subquery()
    return (
        select(Conversation)
        .join(Message)
        .join(Contact, Contact.id == Conversation.contact_id)
        .where(Message.created_at.between(moment - SHELF_LIFE, moment - PAUSE), _HAS_LEFT)
        .where(Message.origin.in_((Origin.PERSON, Origin.AUTOMATIC)))
        .where(_UNTOLD, ~_TRIED.where(AutomaticReply.message_id > Message.id))
        .where(~Contact.withdrawn, ~Conversation.muted, danger_at.is_(None))
    )
