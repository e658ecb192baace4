"""Who may be sent what. Every text passes here when it is queued, and again as it leaves."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from enum import Enum
from typing import NamedTuple

from sqlalchemy import Select, SQLColumnExpression, func, select
from sqlalchemy.orm import Session, aliased

from models.auto_replies import AutomaticReply, Occasion
from models.base import now
from models.log import ConsentChange, Contact, Conversation, Message, Origin, Status
from models.outbox import Reply
from models.private import Original
from services.channels import CHANNEL_NAMES, IMPORTED_LINE, Channel, Intent, Rules
from services.contacts.addresses import address_of
from services.contacts.danger import last_message_of_danger, those_in_danger
from services.outbox import follow_ups
from services.outbox.auto_reply_settings import AutoReplySettings, is_open_at
from services.outbox.statuses import NEVER_ARRIVED

ONCE_IN = timedelta(days=1)  # a team may well send the same thanks after each week's programme
_IN_A_MODERATOR_S_PLACE = (Occasion.HELPLINE, Occasion.ACKNOWLEDGEMENT, Occasion.OUT_OF_HOURS)
_NEVER_IN_DANGER = (Occasion.ACKNOWLEDGEMENT, Occasion.INTRODUCTION)
_reply, _thread = aliased(Message), aliased(Conversation)


class Obstacle(Enum):
    """Each has a few words for a count of people, and a sentence for one."""

    OPTED_OUT = "opted out", "This contact has opted out. Nothing can be sent unless they write again."
    BLOCKED = (
        "opted out",
        "This contact has opted out, and the provider blocks replies until they send START.",
    )
    IN_DOUBT = "may have asked to stop", "This contact may have asked to stop, and nobody has decided yet."
    IN_DANGER = "urgent", "It was a text to many, and this person has an urgent conversation."
    HAS_IT = "sent these words already", "This person was already sent these words."
    MAY_HAVE_IT = "may have had the last text to many", "This person may already have had these words."
    ANSWERED = "answered", "A moderator replied before it was sent."
    DECIDED = "decided", "The withdrawal was confirmed or cancelled before it was sent."
    QUESTIONS_OVER = "questions stopped", "The follow-up questions had stopped, or it was already answered."
    OPENED = "open", "The line opened before it was sent."
    NOW_IN_DANGER = "urgent", "This person had an urgent conversation by the time it was to be sent."
    OUT_OF_DANGER = "no longer urgent", "The conversation was no longer urgent."
    NOT_A_PERSON = "not a person", "Nothing automatic goes to a short code, a sender name or a group."
    SHARED_PHONE = "on a shared phone", "No broadcast goes to a shared phone."
    WITHDRAWN = "withdrew their texts", "This person asked not to be studied, so they are not invited."
    MUTED = "muted", "No broadcast goes to someone whose conversation is muted."
    NO_CONSENT = "imported, with no consent recorded", "They never wrote here, and no consent is recorded."
    NO_CHANNEL = "on a channel that is not set up", "The line is not set up to send on their channel."
    NO_NUMBER = "with no number that can be texted", "They have no address that leads to one person."
    WINDOW_CLOSED = (
        "outside WhatsApp's 24-hour window, with no template",
        "Only a template can reach them, and only on WhatsApp.",
    )
    NO_WORDING = "with no wording that they read", "There is no wording in their variety or its standard."

    def __init__(self, label: str, explanation: str) -> None:
        self.label, self.explanation = label, explanation


def obstacle(session: Session, conversation: Conversation, reply: Reply, text: str = "") -> Obstacle | None:
    if reply.automatic and reply.message_id and (made := session.get(AutomaticReply, reply.message_id)):
        return automatic_obstacle(session, conversation, made.occasion, made.created_at)
    return obstacles(session, [conversation.contact], reply, text).get(conversation.contact_id)


def automatic_obstacle(
    session: Session, conversation: Conversation, occasion: str, made_at: datetime
) -> Obstacle | None:
    """It must be wanted, and still true."""
    contact, is_helpline = conversation.contact, occasion == Occasion.HELPLINE
    if contact.opted_out_at and not (is_helpline and _in_danger_since_opting_out(session, contact)):
        return Obstacle.OPTED_OUT
    if occasion in follow_ups.OCCASIONS and not follow_ups.is_wanted(session, contact.id, occasion, made_at):
        return Obstacle.QUESTIONS_OVER
    if occasion in _IN_A_MODERATOR_S_PLACE:
        replied_at = session.scalar(last_reply_by_a_person(contact.id))
        if replied_at and replied_at >= made_at:
            return Obstacle.ANSWERED
    if occasion == Intent.WITHDRAW and not contact.withdrawal_asked_at:
        return Obstacle.DECIDED
    if occasion == Occasion.OUT_OF_HOURS and is_open_at(session, now()):
        return Obstacle.OPENED
    if not those_in_danger(session, [contact.id]):
        return Obstacle.OUT_OF_DANGER if is_helpline else None
    # Until there is a helpline text, the out-of-hours text is the only one that can say whom to call.
    replaced = occasion == Occasion.OUT_OF_HOURS and AutoReplySettings.load(session).helpline
    return Obstacle.NOW_IN_DANGER if replaced or occasion in _NEVER_IN_DANGER else None


def reaches_a_person(session: Session, channel: Channel, conversation: Conversation) -> bool:
    address = address_of(session, conversation)
    return address != conversation.line and channel.reaches_a_person(address)


def last_reply_by_a_person(contact_id: int | SQLColumnExpression[int]) -> Select[datetime]:
    """Its time, in any of the contact's conversations. One that may not have arrived does not count."""
    return (
        select(func.max(_reply.created_at))
        .join_from(_thread, _reply, _reply.conversation_id == _thread.id)
        .where(_thread.contact_id == contact_id, _reply.origin == Origin.PERSON)
        .where(_reply.status.not_in((*NEVER_ARRIVED, Status.UNKNOWN)))
    )


def obstacles(session: Session, contacts: Sequence[Contact], reply: Reply, text: str) -> dict[int, Obstacle]:
    """By contact, for a reply like this one. It need not be stored yet."""
    ids = [contact.id for contact in contacts]
    in_danger = those_in_danger(session, ids)
    found = _repeats(session, ids, reply, text) if reply.in_bulk else {}
    for contact in contacts:
        if reason := _personal(contact, reply, contact.id in in_danger):
            found[contact.id] = reason
    return found


class Standing(NamedTuple):
    """A contact's marks, beside those of one of their conversations if they have any."""

    contact_id: int
    opted_out: bool
    opt_out_in_doubt: bool
    withdrawn: bool
    shared_phone: bool
    urgent: bool | None
    muted: bool | None
    variety: str | None


def broadcast_obstacle(conversations: Sequence[Standing]) -> Obstacle | None:
    """For one person."""
    person = conversations[0]
    if any(each.urgent for each in conversations):
        return Obstacle.IN_DANGER
    if person.opted_out:
        return Obstacle.OPTED_OUT
    if person.opt_out_in_doubt:
        return Obstacle.IN_DOUBT
    if person.shared_phone:
        return Obstacle.SHARED_PHONE
    if person.withdrawn:
        return Obstacle.WITHDRAWN
    return Obstacle.MUTED if any(each.muted for each in conversations) else None


def channel_obstacle(conversation: Conversation, channels: Mapping[str, Channel]) -> str | None:
    if conversation.line == IMPORTED_LINE:
        return "This is imported history, so there is nowhere to send a reply."
    if conversation.channel not in channels:
        name = CHANNEL_NAMES.get(conversation.channel, conversation.channel)
        return f"This line is not set up to send on the channel “{name}”."
    return window_obstacle(conversation, channels[conversation.channel].rules)


def window_obstacle(conversation: Conversation, rules: Rules) -> str | None:
    if rules.window and window_is_closed(conversation.last_heard_at, rules):
        hours = rules.window // timedelta(hours=1)
        return f"The {hours}-hour window for replies on this channel has closed. It reopens when they write."
    return None


def window_is_closed(last_heard_at: datetime | None, rules: Rules) -> bool:
    return rules.window is not None and (not last_heard_at or now() - last_heard_at > rules.window)


def _personal(contact: Contact, reply: Reply, in_danger: bool) -> Obstacle | None:
    if reply.in_bulk and in_danger:
        return Obstacle.IN_DANGER
    if reply.in_bulk and contact.opt_out_in_doubt:
        return Obstacle.IN_DOUBT
    if not contact.opted_out_at or reply.past_opt_out:
        return None
    if reply.in_bulk or reply.automatic:
        return Obstacle.OPTED_OUT
    # The line only infers a provider's block. For someone in danger it tries, and lets the provider refuse.
    if contact.blocked_on == reply.channel and not (in_danger and contact.owed_one_reply):
        return Obstacle.BLOCKED
    return None if contact.owed_one_reply else Obstacle.OPTED_OUT


def _in_danger_since_opting_out(session: Session, contact: Contact) -> bool:
    """They have written again. If a colleague raised the alarm, no one message is marked as its cause."""
    stops = ConsentChange.contact_id == contact.id, ConsentChange.intent.in_((Intent.STOP, Intent.BLOCK))
    stopped_at = session.scalar(select(func.max(ConsentChange.created_at)).where(*stops))
    danger_at = session.scalar(last_message_of_danger(contact.id))
    return contact.owed_one_reply and not (danger_at and stopped_at and danger_at <= stopped_at)


def _repeats(session: Session, contact_ids: Sequence[int], reply: Reply, text: str) -> dict[int, Obstacle]:
    """An unconfirmed text counts whatever its words, since a second try is often typed afresh."""
    recent = (
        select(Conversation.contact_id, Message.id, Message.status, Original.text)
        .join_from(Conversation, Message, Message.conversation_id == Conversation.id)
        .join(Reply, Reply.message_id == Message.id)
        .join(Original, Original.message_id == Message.id)
        .where(Conversation.contact_id.in_(contact_ids), Reply.in_bulk, Message.status.not_in(NEVER_ARRIVED))
        .where(Message.created_at > now() - ONCE_IN)
    )
    found: dict[int, Obstacle] = {}
    for contact_id, number, status, words in session.execute(recent):
        if reply.message_id and number >= reply.message_id and status == Status.QUEUED:
            continue  # of two that are waiting, the first goes
        if status == Status.UNKNOWN:
            if not reply.despite_doubt:
                found.setdefault(contact_id, Obstacle.MAY_HAVE_IT)
        elif words.casefold().split() == text.casefold().split():
            found[contact_id] = Obstacle.HAS_IT
    return found
