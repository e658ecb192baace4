"""Writing one batch of a file's rows, with the record of what each changed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import insert, literal, select
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.insights import ImportedMessage
from models.log import Direction, Kind, MaskingTurn, Message, Origin, Pending, Status
from models.private import Original, Tombstone
from services.channels import IMPORTED_LINE, Inbound
from services.contacts.directory import senders_of
from services.contacts.keywords import Keywords
from services.intake.repeats import unseen
from services.intake.storage import MAY_SAY_MORE, UNANALYSED
from services.language.masking.rules import masked
from services.transfer.amendments import amend, amendments_for
from services.transfer.annotations import add_labels, add_tags
from services.transfer.entries import UNNAMED, ImportEntry
from services.transfer.people import store_people, writers_of
from services.transfer.staging import StagedRow

_KINDS = {kind.value: kind for kind in Kind}
_LONGEST_KEYWORD = 60  # a longer text is counted as a message, whatever it asks

_messages = batch_of(
    Message.conversation_id, Message.provider_id, Message.created_at, Message.dated, Message.kind,
    Message.direction, Message.status, Message.text, Message.pending,
)  # fmt: skip
_INSERT_MESSAGES = (
    insert(Message)
    .from_select(
        [*_messages.c.keys(), "origin", "masking"],
        select(_messages, literal(Origin.IMPORTED.value), literal(MaskingTurn.IMPORTED.value)),
    )
    .returning(Message.provider_id, Message.id)
)
_originals = batch_of(Original.message_id, Original.text)
_INSERT_ORIGINALS = insert(Original).from_select(_originals.c.keys(), select(_originals))
_ANY_ERASED = select(Tombstone.key).limit(1)
_ids = batch_of(Message.id)
_STILL_HERE = select(Message.id).join(_ids, _ids.c.id == Message.id)
_links = batch_of(
    ImportedMessage.import_id, ImportedMessage.message_id, ImportedMessage.added, ImportedMessage.replaced
)
_LINK = insert(ImportedMessage).from_select(
    _links.c.keys(),
    select(_links).where(
        ~select(ImportedMessage.added)
        .where(
            ImportedMessage.import_id == _links.c.import_id, ImportedMessage.message_id == _links.c.message_id
        )
        .exists()
    ),
)


class NewMessage(NamedTuple):
    entry: ImportEntry
    inbound: Inbound
    masked_text: str
    id_is_new: bool


class ImportBatch(NamedTuple):
    """Rows, each with a sender and an id. Most of the work is done here, before the database is locked."""

    new: dict[str, NewMessage]  # by id
    known: dict[int, StagedRow]  # by the number of its message
    people: list[ImportEntry]

    @classmethod
    def of(cls, rows: Sequence[StagedRow], keywords: Keywords | None) -> "ImportBatch":
        """Without `keywords` it will do only for `foreseen`."""
        batch = cls({}, {}, [])
        for row in rows:
            if not (entry := row.entry).kind:
                batch.people.append(entry)
            elif row.message_id:
                batch.known[row.message_id] = row
            elif entry.provider_id not in batch.new:
                batch.new[entry.provider_id] = NewMessage(entry, *_screened(entry, keywords), not row.key)
        return batch


def _screened(entry: ImportEntry, keywords: Keywords | None) -> tuple[Inbound, str]:
    """As at intake, except that history is not checked for danger, and asks nothing of the line."""
    kind, text = _KINDS[entry.kind], ""
    if keywords:
        text = keywords.without_prefix(entry.text)
        may_be_one = kind == Kind.TEXT and len(text) <= _LONGEST_KEYWORD and not entry.reply_status
        intent = (request := keywords.request_in(text) if may_be_one else None) and request.meant_by(())
        kind, text = Kind.KEYWORD if intent and intent not in MAY_SAY_MORE else kind, masked(text)
    inbound = Inbound(
        entry.channel, entry.provider_id, entry.sender, IMPORTED_LINE, entry.text, kind, Origin.IMPORTED,
        entry.sent_at,
    )  # fmt: skip
    return inbound, text


def store_rows(session: Session, import_id: int, batch: ImportBatch) -> Counter[str]:
    """Count what was done, by the names of `Import`'s columns."""
    known = {number: batch.known[number] for (number,) in run_batch(session, _STILL_HERE, zip(batch.known))}
    replaced = defaultdict[int, dict[str, Any]](dict, amend(session, amendments_for(session, known)))
    added = _insert(session, batch.new)
    counts = Counter(added=len(added), corrected=len(replaced))

    entries = {number: known[number].entry for number in sorted(known)}
    writers = writers_of(session, entries) + list(added.values())
    entries |= {number: entry for number, (_, entry) in added.items()}
    counts += add_labels(session, entries, known, replaced)
    add_tags(session, entries, replaced)
    run_batch(session, _LINK, [(import_id, each, each in added, replaced.get(each)) for each in entries])
    named = [(contact, entry) for contact, entry in writers if not entry.sender.startswith(UNNAMED)]
    counts["people"] = store_people(session, import_id, named, batch.people)
    return counts


def foreseen(session: Session, batch: ImportBatch) -> Counter[str]:
    """What `store_rows` would do."""
    added, corrected = _unseen(session, batch.new), amendments_for(session, batch.known)
    return Counter(added=len(added), corrected=len(corrected), people=len(batch.people))


def _unseen(session: Session, new: dict[str, NewMessage]) -> list[Inbound]:
    """Asking is slow, and needless where nobody has been erased and the ids were made a moment ago."""
    messages = [message.inbound for message in new.values()]
    just_made = all(message.id_is_new for message in new.values())
    return messages if just_made and not session.scalar(_ANY_ERASED) else unseen(session, messages)


def _insert(session: Session, new: dict[str, NewMessage]) -> dict[int, tuple[int, ImportEntry]]:
    """By each message's number, its contact and its row."""
    fresh, moment, rows = _unseen(session, new), now(), []
    placed = senders_of(session, fresh)
    for inbound, (_, conversation) in zip(fresh, placed, strict=True):
        entry, _, masked_text, _ = new[inbound.provider_id]
        rows.append((
            conversation, inbound.provider_id, min(inbound.sent_at or moment, moment), bool(inbound.sent_at),
            inbound.kind, Direction.OUT if entry.reply_status else Direction.IN,
            entry.reply_status or Status.RECEIVED, masked_text,
            None if inbound.kind in UNANALYSED else Pending.BACKLOG,
        ))  # fmt: skip
    ids = dict[str, int](map(tuple, run_batch(session, _INSERT_MESSAGES, rows)))
    run_batch(session, _INSERT_ORIGINALS, [(ids[each.provider_id], each.text) for each in fresh])
    return {
        ids[each.provider_id]: (sender.contact_id, new[each.provider_id].entry)
        for each, (sender, _) in zip(fresh, placed, strict=True)
    }
