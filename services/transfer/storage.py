"""Writing one batch of a file's rows, with their labels and tags."""

from collections.abc import Sequence

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.desk import Tag
from models.log import Contact, Conversation, Direction, Kind, Message, Origin
from services.channels import IMPORTED_LINE, Inbound
from services.inbox.tags import tag_key, usual_spellings
from services.intake.storage import store
from services.labelling.corrections import store_imported
from services.transfer.entries import ImportEntry

_exported = batch_of(Message.provider_id, Message.id, Contact.pseudonym)
_EXPORTED_FROM_HERE = (
    select(_exported.c.provider_id, Message.id)
    .join_from(_exported, Message, Message.id == _exported.c.id)
    .join(Conversation, Conversation.id == Message.conversation_id)
    .join(Contact, Contact.id == Conversation.contact_id)
    .where(Contact.pseudonym == _exported.c.pseudonym)
)
_keys = batch_of(Message.provider_id)
_STORED_BEFORE = select(Message.provider_id, Message.id).join(
    _keys, _keys.c.provider_id == Message.provider_id
)

_replies = batch_of(Message.id, Message.status)
_MAKE_REPLIES = (
    update(Message)
    .where(Message.id == _replies.c.id)
    .values(direction=Direction.OUT, status=_replies.c.status)
)
_tags = batch_of(Message.id, Tag.name, Tag.key)
_has_it = select(Tag.name).where(Tag.conversation_id == Message.conversation_id, Tag.key == _tags.c.key)
_ADD_TAGS = insert(Tag).from_select(
    ["conversation_id", "name", "key"],
    select(Message.conversation_id, _tags.c.name, _tags.c.key)
    .join_from(_tags, Message, Message.id == _tags.c.id)
    .where(~_has_it.exists())
    .distinct(),
)


def store_entries(session: Session, entries: Sequence[ImportEntry]) -> tuple[int, int]:
    """Return how many messages were new, and how many labels the rows gave. Each has a sender and an id."""
    # A reply that was never sent has no provider's id, so this line's own export is known by its numbers.
    numbered = [
        (entry.provider_id, entry.exported_id, entry.sender) for entry in entries if entry.exported_id
    ]
    ids = {row.provider_id: row.id for row in run_batch(session, _EXPORTED_FROM_HERE, numbered)}
    messages = [
        Inbound(
            e.channel,
            e.provider_id,
            e.sender,
            IMPORTED_LINE,
            e.text,
            Kind(e.kind),
            Origin.IMPORTED,
            e.sent_at,
        )
        for e in entries
        if e.provider_id not in ids
    ]
    added = store(session, messages)
    replies = {
        added[e.provider_id]: e.reply_status for e in entries if e.reply_status and e.provider_id in added
    }
    run_batch(session, _MAKE_REPLIES, replies.items())

    ids |= added
    repeats = {entry.provider_id for entry in entries if entry.labels or entry.tags} - ids.keys()
    ids |= {row.provider_id: row.id for row in run_batch(session, _STORED_BEFORE, zip(repeats))}
    kept = [(ids[entry.provider_id], entry) for entry in entries if entry.provider_id in ids]
    labels = [(number, *label) for number, entry in kept for label in entry.labels]
    store_imported(session, labels)
    names = usual_spellings(session, (tag for _, entry in kept for tag in entry.tags))
    tags = [(number, names[key], key) for number, entry in kept for key in map(tag_key, entry.tags)]
    run_batch(session, _ADD_TAGS, tags)
    return len(added), len(labels)
