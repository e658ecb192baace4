"""Putting a reply in the outbox."""

from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.auto_replies import AutomaticReply
from models.base import now
from models.log import Conversation, Direction, Kind, MaskingTurn, Message, Origin, Pending, State, Status
from models.outbox import Reply
from models.private import Original
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.channels import Channel
from services.contacts.conversations import conversation_by_id, lock_contact
from services.contacts.danger import in_danger
from services.core.errors import Conflict
from services.core.preferences import Identity
from services.language.errors import Refusal
from services.language.masking.rules import masked
from services.language.text.characters import storable
from services.outbox.permission import automatic_obstacle, channel_obstacle, obstacle


def why_no_reply(session: Session, channels: Mapping[str, Channel], conversation: Conversation) -> str | None:
    """Why a person may not reply here now, if there is a reason."""
    found = obstacle(session, conversation, _unstored(conversation, Origin.PERSON))
    return found.explanation if found else channel_obstacle(conversation, channels)


def queue_reply(
    session: Session,
    channels: Mapping[str, Channel],
    conversation_id: int,
    text: str,
    author: Actor,
    request_key: str | None = None,
) -> Reply:
    """A person's reply. With the same `request_key` again, this returns the reply that it made before."""
    conversation = conversation_by_id(session, conversation_id, lock=True)
    text = storable(text)
    if request_key:
        request_key = Identity.load(session).hashed("request", conversation_id, storable(request_key))
        if earlier := session.scalar(select(Reply).where(Reply.request_key == request_key)):
            if session.get_one(Original, earlier.message_id).text != text:
                raise Conflict("Another reply was already sent with this key. Use a new key for a new text.")
            return earlier
    if not text.strip():
        raise Refusal("The reply is empty.")
    lock_contact(session, conversation)
    if reason := why_no_reply(session, channels, conversation):
        raise Conflict(reason)
    if len(text) > (limit := channels[conversation.channel].rules.max_length):
        raise Conflict(f"The reply is too long: this channel takes {limit:,} characters. Send it in parts.")

    reply = _add(session, conversation, _unstored(conversation, Origin.PERSON), text)
    reply.author_id, reply.request_key = author.id, request_key
    if conversation.contact.opted_out_at:
        reply.past_opt_out = True
        conversation.contact.owed_one_reply = in_danger(session, conversation.contact_id)  # one is too few
        audit(session, author, "replied after opt-out", conversation.contact.pseudonym)
    if conversation.state == State.WAITING:
        reply.waiting_since = conversation.since
    conversation.state, conversation.since = State.ANSWERED, now()
    session.flush()
    return reply


def queue_automatic(session: Session, conversation_id: int, text: str) -> Reply | None:
    """The conversation goes on waiting for a person. Contacts who have opted out get nothing."""
    conversation = conversation_by_id(session, conversation_id, lock=True)
    reply = _unstored(conversation, Origin.AUTOMATIC)
    return None if obstacle(session, conversation, reply) else _add(session, conversation, reply, text)


def queue_for_occasion(session: Session, conversation: Conversation, occasion: str, text: str) -> int | None:
    """An automatic reply that is checked against its occasion, now and as it leaves. Return its id."""
    lock_contact(session, conversation)
    if automatic_obstacle(session, conversation, occasion, now()):
        return None
    reply = _add(session, conversation, _unstored(conversation, Origin.AUTOMATIC), text)
    contact_id = conversation.contact_id
    session.add(AutomaticReply(message_id=reply.message_id, contact_id=contact_id, occasion=occasion))
    session.flush()
    return reply.message_id


def _unstored(conversation: Conversation, origin: Origin) -> Reply:
    return Reply(
        conversation_id=conversation.id,
        channel=conversation.channel,
        automatic=origin == Origin.AUTOMATIC,
        due_at=now(),
    )


def _add(session: Session, conversation: Conversation, reply: Reply, text: str) -> Reply:
    reply.message = message = Message(
        conversation_id=conversation.id,
        direction=Direction.OUT,
        kind=Kind.TEXT,
        origin=Origin.AUTOMATIC if reply.automatic else Origin.PERSON,
        status=Status.QUEUED,
        text=masked(text),
        pending=Pending.LIVE,
        masking=MaskingTurn.LIVE,
    )
    session.add(reply)
    session.flush()
    session.add(Original(message_id=message.id, text=text))
    if not reply.automatic:
        conversation.last_message_id = message.id
    return reply
