"""Where each person would get a broadcast now, or why they would not. A preview asks what a send asks."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import null, select
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.broadcasts import ConsentRecord, RecordedConsent
from models.log import Contact, Conversation
from models.private import Address
from services.channels import Channel
from services.language.varieties import UNDETERMINED
from services.outbox.broadcasting.content import TEMPLATE, BroadcastContent, Wording
from services.outbox.permission import Obstacle, Standing, broadcast_obstacle, window_is_closed

_ids = batch_of(Contact.id)
_CONVERSATIONS = (
    select(
        Conversation.channel, Conversation.line, Address.id, Address.address, Conversation.id,
        Conversation.last_heard_at, Contact.id.label("contact_id"),
        Contact.opted_out_at.is_not(None).label("opted_out"), Contact.opt_out_in_doubt, Contact.withdrawn,
        Contact.shared_phone, Conversation.urgent, Conversation.muted, Conversation.variety,
    )
    .join_from(_ids, Contact, Contact.id == _ids.c.id)
    .outerjoin(Conversation, Conversation.contact_id == Contact.id)
    .outerjoin(Address, Address.id == Conversation.address_id)
    .order_by(Conversation.last_heard_at.desc().nulls_last(), Conversation.id)
)  # fmt: skip
_CONSENTS = (
    select(
        ConsentRecord.channel, ConsentRecord.line, Address.id, Address.address, Conversation.id, null(),
        RecordedConsent.contact_id,
    )
    .join_from(_ids, RecordedConsent, RecordedConsent.contact_id == _ids.c.id)
    .join(ConsentRecord, ConsentRecord.id == RecordedConsent.record_id)
    .join(Address, Address.contact_id == RecordedConsent.contact_id)
    .outerjoin(
        Conversation,
        (Conversation.contact_id == RecordedConsent.contact_id)
        & (Conversation.channel == ConsentRecord.channel)
        & (Conversation.line == ConsentRecord.line),
    )
    .where(ConsentRecord.revoked_at.is_(None))
    .order_by(ConsentRecord.id.desc(), Address.id)
)  # fmt: skip


class Destination(NamedTuple):
    channel: str
    line: str
    address_id: int
    address: str
    conversation_id: int | None  # an imported person has none until their first text
    last_heard_at: datetime | None


class Route(NamedTuple):
    to: Destination
    wording: Wording


_FIELDS = len(Destination._fields)


def routes_to(
    session: Session,
    channels: Mapping[str, Channel],
    content: BroadcastContent,
    contact_ids: Collection[int],
    test_of: str = "",
) -> dict[int, Route | Obstacle]:
    """By contact. Someone who has written gets it where they last wrote, if it can go there."""
    conversations, destinations = defaultdict(list), defaultdict(list)
    for row in run_batch(session, _CONVERSATIONS, zip(contact_ids)):
        # A row's fields are slow to read by name, and a preview reads those of the whole audience.
        to, standing = Destination._make(row[:_FIELDS]), Standing._make(row[_FIELDS:])
        conversations[standing.contact_id].append(standing)
        if to.last_heard_at:
            destinations[standing.contact_id].append(to)
    for row in run_batch(session, _CONSENTS, zip(conversations.keys() - destinations.keys())):
        destinations[row.contact_id].append(Destination(*row[:_FIELDS]))

    routes: dict[int, Route | Obstacle] = {}
    wording_for = cache(content.wording)
    for contact_id, theirs in conversations.items():
        known = (each.variety for each in theirs if each.variety not in (None, UNDETERMINED))
        variety = next(iter(content.wordings)) if test_of == TEMPLATE else test_of
        routes[contact_id] = broadcast_obstacle(theirs) or _route(
            channels,
            content,
            wording_for,
            destinations[contact_id],
            variety or next(known, UNDETERMINED),
            template_only=test_of == TEMPLATE,
        )
    return routes


def _route(
    channels: Mapping[str, Channel],
    content: BroadcastContent,
    wording_for: Callable[..., Wording | None],
    destinations: Sequence[Destination],
    variety: str,
    *,
    template_only: bool,
) -> Route | Obstacle:
    found = Obstacle.NO_CHANNEL if destinations else Obstacle.NO_CONSENT
    for to in destinations:
        if not (channel := channels.get(to.channel)):
            continue
        as_template = template_only or window_is_closed(to.last_heard_at, channel.rules)
        if to.address == to.line or not channel.reaches_a_person(to.address):
            found = Obstacle.NO_NUMBER
        elif as_template and not (content.template and channel.rules.takes_templates):
            found = Obstacle.WINDOW_CLOSED
        elif wording := wording_for(variety, as_template=as_template):
            return Route(to, wording)
        else:
            return Obstacle.NO_WORDING
    return found
