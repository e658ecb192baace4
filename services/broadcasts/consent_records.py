"""The team's record that imported people agreed to be texted. Without it, no broadcast goes to them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Row, delete, exists, func, insert, select
from sqlalchemy.orm import Session

from models.accounts import User
from models.base import now
from models.batch import batch_of, run_batch
from models.broadcasts import ConsentRecord, RecordedConsent
from models.database import Database
from models.insights import ImportedContact
from models.log import Contact, Conversation, Message, Origin
from models.private import Address
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.broadcasts.preview import PEOPLE_AT_ONCE
from services.broadcasts.segments import Segment, members
from services.channels import Channel
from services.contacts.addresses import canonical_address
from services.contacts.conversations import lock_conversations
from services.core.errors import Conflict, NotFound
from services.core.preferences import Profile
from services.language.errors import Refusal
from services.language.masking.rules import masked

MOST_NUMBERS = 5000
_LATEST_RECORDS = 200

_WITHOUT_CONSENT = (
    # This rules out the most, and SQLite asks in order.
    ~exists().where(Conversation.contact_id == Contact.id, Conversation.last_heard_at.is_not(None)),
    Contact.opted_out_at.is_(None),
    exists().where(Address.contact_id == Contact.id, Address.address.startswith("+")),
    ~exists().where(
        RecordedConsent.contact_id == Contact.id,
        ConsentRecord.id == RecordedConsent.record_id,
        ConsentRecord.revoked_at.is_(None),
    ),
)
_new = batch_of(RecordedConsent.contact_id, RecordedConsent.record_id)
_ADD = insert(RecordedConsent).from_select(
    _new.c.keys(), select(_new).where(exists().where(Contact.id == _new.c.contact_id))
)


class ConsentStatement(BaseModel):
    how: str = Field(min_length=10, max_length=500)
    channel: str
    line: str
    segment: Segment
    numbers: list[str] = Field([], max_length=MOST_NUMBERS)  # with none, the whole segment


class ConsentOverview(NamedTuple):
    without: int  # imported people who have a phone number and no record
    records: Sequence[Row[ConsentRecord, str, int]]
    senders: list[tuple[str, str]]


def overview(session: Session, channels: Mapping[str, Channel]) -> ConsentOverview:
    people = select(func.count()).where(RecordedConsent.record_id == ConsentRecord.id).scalar_subquery()
    records = select(ConsentRecord, User.name, people).join(User).order_by(ConsentRecord.id.desc())
    return ConsentOverview(
        session.scalars(select(func.count(Contact.id)).where(*_WITHOUT_CONSENT)).one(),
        session.execute(records.limit(_LATEST_RECORDS)).all(),
        senders(session, channels),
    )


def senders(session: Session, channels: Mapping[str, Channel]) -> list[tuple[str, str]]:
    """The channels and numbers that can text a phone first. Each has had a text, so an answer will arrive."""
    by_phone = [name for name, c in channels.items() if c.rules.billed_by_sms_part or c.rules.takes_templates]
    place = Conversation.channel, Conversation.line
    heard = select(*place).where(Conversation.channel.in_(by_phone), Conversation.last_heard_at.is_not(None))
    busiest_first = heard.group_by(*place).order_by(func.count().desc(), *place)
    return [(channel, line) for channel, line in session.execute(busiest_first)]


async def record(
    database: Database, channels: Mapping[str, Channel], statement: ConsentStatement, by: Actor
) -> int:
    """Return for how many people. If it is cut short, doing it again covers the rest."""
    ids = await database.read(_covered_by, channels, statement)
    number = await database.write(_open, statement, len(ids), by)
    for start in range(0, len(ids), PEOPLE_AT_ONCE):
        await database.write(
            run_batch, _ADD, [(each, number) for each in ids[start : start + PEOPLE_AT_ONCE]]
        )
    return len(ids)


def revoke(session: Session, number: int, by: Actor) -> None:
    if not (found := session.get(ConsentRecord, number, with_for_update={"key_share": True})):
        raise NotFound(f"There is no record {number}.")
    if not found.revoked_at:
        found.revoked_at = now()
        audit(session, by, "took back a record of consent", found.how)


def forget_unlisted(session: Session, contact_ids: Collection[int]) -> None:
    """Once no import names them, their consent goes, and so does a thread that holds only broadcasts."""
    listed = exists().where(ImportedContact.contact_id == Contact.id)
    unlisted = select(Contact.id).where(Contact.id.in_(contact_ids), ~listed)
    session.connection().execute(delete(RecordedConsent).where(RecordedConsent.contact_id.in_(unlisted)))
    unanswered = (
        Conversation.contact_id.in_(unlisted),
        Conversation.last_heard_at.is_(None),
        ~exists().where(Message.conversation_id == Conversation.id, Message.origin != Origin.BROADCAST),
    )
    # Locked first, so that an answer which is just arriving is seen and keeps its conversation.
    lock_conversations(session, session.scalars(select(Conversation.id).where(*unanswered)).all())
    session.connection().execute(delete(Conversation).where(*unanswered))


def records_of(session: Session, contact_id: int) -> list[dict[str, Any]]:
    """For the download of a person's data."""
    theirs = select(ConsentRecord.created_at.label("at"), User.name.label("recorded_by"), ConsentRecord.how)
    theirs = theirs.add_columns(ConsentRecord.revoked_at).join_from(ConsentRecord, User).join(RecordedConsent)
    return [row._asdict() for row in session.execute(theirs.where(RecordedConsent.contact_id == contact_id))]


def _covered_by(
    session: Session, channels: Mapping[str, Channel], statement: ConsentStatement
) -> Sequence[int]:
    if (statement.channel, statement.line) not in senders(session, channels):
        raise Refusal("Choose one of the line's numbers to text them from.")
    query = members(session, statement.segment).where(*_WITHOUT_CONSENT)
    if statement.numbers:
        country = Profile.load(session).country
        addresses = {canonical_address(number, country) for number in statement.numbers}
        query = query.where(Contact.id.in_(select(Address.contact_id).where(Address.address.in_(addresses))))
    if ids := session.scalars(query).all():
        return ids
    raise Conflict(
        "None of the imported people who have no record match these choices. Nothing was recorded."
    )


def _open(session: Session, statement: ConsentStatement, people: int, by: Actor) -> int:
    """The record outlives an erasure, so a number typed in it is masked."""
    found = ConsentRecord(
        recorder_id=by.id, how=masked(statement.how), channel=statement.channel, line=statement.line
    )
    session.add(found)
    session.flush()
    audit(session, by, "recorded consent to broadcasts", f"{people:,} people: {found.how}")
    return found.id
