"""Giving an imported message the date, the person or the direction that a corrected file has for it."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import delete, exists, insert, select, update
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.desk import Note, Tag
from models.insights import ImportedContact
from models.log import ConsentChange, Contact, Conversation, Direction, Message, Origin, Status
from models.private import Address
from services.channels import IMPORTED_LINE, Inbound
from services.contacts.aliases import KEPT_APART
from services.contacts.conversations import lock_conversations
from services.contacts.directory import senders_of
from services.contacts.tombstones import tombstones_at
from services.core.erasures import note_erasure
from services.transfer.entries import PSEUDONYM, UNNAMED
from services.transfer.staging import StagedRow

TIME, CONVERSATION, DIRECTION = "time", "conversation", "way"  # keys of `ImportedMessage.replaced`
_MINUTE = timedelta(minutes=1)

_ids = batch_of(Message.id)
_STORED = (
    select(
        Message.id, Message.provider_id, Message.created_at, Message.dated, Message.conversation_id,
        Message.direction, Message.status, Conversation.channel, Address.address, Contact.withdrawn,
    )
    .join_from(_ids, Message, Message.id == _ids.c.id)
    .join(Conversation, Conversation.id == Message.conversation_id)
    .join(Contact, Contact.id == Conversation.contact_id)
    .join(Address, Address.id == Conversation.address_id)
    .where(Message.origin == Origin.IMPORTED)
)  # fmt: skip
_times = batch_of(Message.id, Message.created_at, Message.dated)
_SET_TIMES = (
    update(Message)
    .where(Message.id == _times.c.id)
    .values(created_at=_times.c.created_at, dated=_times.c.dated)
)
_directions = batch_of(Message.id, Message.direction, Message.status)
_SET_DIRECTIONS = (
    update(Message)
    .where(Message.id == _directions.c.id)
    .values(direction=_directions.c.direction, status=_directions.c.status)
)
_moves = batch_of(Message.id, Message.conversation_id)
_MOVE = update(Message).where(Message.id == _moves.c.id).values(conversation_id=_moves.c.conversation_id)
_own = Tag.__table__.alias("own")
_CARRY_TAGS = insert(Tag).from_select(
    ["conversation_id", "name", "key"],
    select(_moves.c.conversation_id, Tag.name, Tag.key)
    .join_from(_moves, Message, Message.id == _moves.c.id)
    .join(Tag, Tag.conversation_id == Message.conversation_id)
    .where(~exists().where(_own.c.conversation_id == _moves.c.conversation_id, _own.c.key == Tag.key))
    .distinct(),
)
_CARRY_NOTES = (
    update(Note)
    .where(Message.id == _moves.c.id, Note.conversation_id == Message.conversation_id)
    .values(conversation_id=_moves.c.conversation_id)
)


class Amendment(NamedTuple):
    stored: Any  # a row of `_STORED`
    sent_at: datetime | None
    sender: Inbound | None
    way: tuple[str, str] | None  # its direction and status


def amendments_for(session: Session, rows: Mapping[int, StagedRow]) -> list[Amendment]:
    """Any file fills in what is missing. Only the very same file, read another way, changes what is there."""
    amendments = []
    for stored in run_batch(session, _STORED, zip(rows)):
        entry, _, correctable, _ = rows[stored.id]
        sent_at, sender, way = entry.sent_at, None, None
        if entry.sender.startswith(KEPT_APART) and not stored.address.startswith((KEPT_APART, UNNAMED)):
            correctable = False  # an analyst's copy of a file that an admin imported
        if correctable and bool(entry.reply_status) != (stored.direction == Direction.OUT):
            way = (
                (Direction.OUT, entry.reply_status) if entry.reply_status else (Direction.IN, Status.RECEIVED)
            )
        if stored.dated and not (correctable and sent_at and abs(sent_at - stored.created_at) >= _MINUTE):
            sent_at = None
        is_named = not entry.sender.startswith(UNNAMED) and not PSEUDONYM.fullmatch(entry.sender)
        is_other = is_named and entry.sender != stored.address
        if is_other and (stored.address.startswith(UNNAMED) or correctable) and not stored.withdrawn:
            sender = Inbound(entry.channel, "", entry.sender, IMPORTED_LINE, "", origin=Origin.IMPORTED)
        if sent_at or sender or way:
            amendments.append(Amendment(stored, sent_at, sender, way))
    return amendments


def amend(session: Session, amendments: Collection[Amendment]) -> dict[int, dict[str, Any]]:
    """Return what each message had before."""
    replaced: dict[int, dict[str, Any]] = {}
    lock_conversations(session, {each.stored.conversation_id for each in amendments})
    redated = {each.stored: each.sent_at for each in amendments if each.sent_at}
    for stored in redated:
        replaced[stored.id] = {TIME: stored.created_at.timestamp() if stored.dated else None}
    run_batch(session, _SET_TIMES, [(stored.id, min(at, now()), True) for stored, at in redated.items()])

    turned = {each.stored: each.way for each in amendments if each.way}
    for stored in turned:
        replaced.setdefault(stored.id, {})[DIRECTION] = stored.direction, stored.status
    run_batch(session, _SET_DIRECTIONS, [(stored.id, *way) for stored, way in turned.items()])

    senders = {each.stored: each.sender for each in amendments if each.sender}
    erased = tombstones_at(session, {sender.sender for sender in senders.values()})
    senders = {stored: sender for stored, sender in senders.items() if sender.sender not in erased}
    for stored in senders:
        replaced.setdefault(stored.id, {})[CONVERSATION] = stored.conversation_id
    _move(session, _conversations_for(session, senders))
    return replaced


def put_back(session: Session, replaced: Mapping[int, Mapping[str, Any]]) -> None:
    """A message whose former person has gone names nobody again."""
    times = {number: old[TIME] for number, old in replaced.items() if TIME in old}
    run_batch(
        session,
        _SET_TIMES,
        [
            (n, now() if at is None else datetime.fromtimestamp(at, UTC), at is not None)
            for n, at in times.items()
        ],
    )
    run_batch(
        session,
        _SET_DIRECTIONS,
        [(number, *old[DIRECTION]) for number, old in replaced.items() if DIRECTION in old],
    )
    former = {number: old[CONVERSATION] for number, old in replaced.items() if CONVERSATION in old}
    left = set(session.scalars(select(Conversation.id).where(Conversation.id.in_(set(former.values())))))
    moved = [stored for stored in run_batch(session, _STORED, zip(former)) if not stored.withdrawn]
    nobody = {
        each: Inbound(each.channel, "", UNNAMED + each.provider_id, IMPORTED_LINE, "", origin=Origin.IMPORTED)
        for each in moved
        if former[each.id] not in left
    }
    _move(session, {each: former[each.id] for each in moved} | _conversations_for(session, nobody))


def _conversations_for(session: Session, senders: Mapping[Any, Inbound]) -> dict[Any, int]:
    placed = senders_of(session, list(senders.values())) if senders else []
    return {stored: conversation for stored, (_, conversation) in zip(senders, placed, strict=True)}


def _move(session: Session, conversations: Mapping[Any, int]) -> None:
    if not conversations:
        return
    moves = [(stored.id, conversation) for stored, conversation in conversations.items()]
    for statement in (_CARRY_TAGS, _CARRY_NOTES, _MOVE):
        run_batch(session, statement, moves)
    withdrawn = select(Conversation.id).join(Contact).where(Contact.withdrawn)
    if session.scalar(withdrawn.where(Conversation.id.in_(set(conversations.values()))).limit(1)):
        note_erasure(session)  # the models may have learned from these while they named nobody
    delete_silent(session, delete_empty(session, {stored.conversation_id for stored in conversations}))


def delete_empty(session: Session, conversation_ids: Collection[int]) -> set[int]:
    """Return the contacts of those that went."""
    empty = delete(Conversation).where(
        Conversation.id.in_(conversation_ids), ~exists().where(Message.conversation_id == Conversation.id)
    )
    return set(session.connection().scalars(empty.returning(Conversation.contact_id)))


def delete_silent(session: Session, contact_ids: Collection[int], unless_imported: bool = False) -> None:
    """Those who have no conversation, and have asked nothing of the line that it must remember."""
    among = Contact.id.in_(contact_ids)
    # Locked first, so that a message which is just arriving is seen and keeps its contact.
    session.execute(select(Contact.id).where(among).order_by(Contact.id).with_for_update())
    ties = [Conversation.contact_id, ConsentChange.contact_id]
    if unless_imported:
        ties.append(ImportedContact.contact_id)
    silent = [~exists().where(tie == Contact.id) for tie in ties]
    session.connection().execute(
        delete(Contact).where(among, Contact.opted_out_at.is_(None), ~Contact.withdrawn, *silent)
    )
