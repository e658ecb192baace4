"""Erasing one person. Every table that holds something of theirs cascades from a message or the contact."""

from itertools import chain

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from models.database import Database
from models.log import Contact, Conversation, Direction, Message
from models.private import Original, Tombstone
from models.saved_replies import SavedReply
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.contacts.addresses import addresses_of
from services.contacts.aliases import aliases
from services.contacts.consent import cancel_replies_to
from services.contacts.tombstones import message_tombstone, remember_consent
from services.core.erasures import note_erasure, note_traces
from services.core.preferences import Identity
from services.language.text.characters import folded
from services.privacy.contact_data import contact_called, selves_of
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content

MESSAGES_AT_ONCE = 100
_FEWEST_TELLING_WORDS = 4  # anyone might have written a shorter example


async def erase(database: Database, pseudonym: str, by: Actor | None) -> int:
    """Return how many messages went. If it is cut short, the contact is still there to be erased again."""
    total = 0
    for contact in reversed(await database.read(selves_of, pseudonym)):
        for reply_id, copied in (await database.read(_copied_examples, contact.id)).items():
            await database.write(_drop_examples, reply_id, copied)
        finished = False
        while not finished:
            erased, finished = await database.write(_erase_some, contact.pseudonym, by)
            total += erased
    return total


def _erase_some(session: Session, pseudonym: str, by: Actor | None) -> tuple[int, bool]:
    theirs = select(Conversation.id).where(Conversation.contact_id == contact_called(session, pseudonym).id)
    # In the order that intake locks them, so that no message or STOP arrives unseen in between.
    session.execute(theirs.order_by(Conversation.id).with_for_update())
    session.execute(select(Contact.id).filter_by(pseudonym=pseudonym).with_for_update())
    session.expire_all()  # whoever held the locks may have changed the contact, or erased them
    contact, identity = contact_called(session, pseudonym), Identity.load(session)
    cancel_replies_to(session, contact.id)

    some = select(Message.id, Message.provider_id).where(Message.conversation_id.in_(theirs))
    messages = session.execute(some.limit(MESSAGES_AT_ONCE)).all()
    _bury(session, {message_tombstone(identity, m.provider_id) for m in messages if m.provider_id})
    session.execute(delete(Message).where(Message.id.in_([message.id for message in messages])))
    if finished := len(messages) < MESSAGES_AT_ONCE:
        remember_consent(session, contact, [*addresses_of(session, contact.id), *aliases(session, contact)])
        audit(session, by, "erased a contact", contact.pseudonym)
        session.execute(delete(Contact).where(Contact.id == contact.id))
    note_erasure(session)
    note_traces(session)
    return len(messages), finished


def _bury(session: Session, keys: set[str]) -> None:
    if new := keys - set(session.scalars(select(Tombstone.key).where(Tombstone.key.in_(keys)))):
        session.execute(insert(Tombstone), [{"key": key} for key in new])


def _copied_examples(session: Session, contact_id: int) -> dict[int, set[str]]:
    """A moderator may have copied a message into a saved reply, as an example of what it answers."""
    theirs = (
        select(Message.text, Message.screened_text, Original.text)
        .join_from(Message, Original)
        .join(Conversation)
    )
    theirs = theirs.where(Conversation.contact_id == contact_id)
    texts = chain.from_iterable(session.execute(theirs.where(Message.direction == Direction.IN)))
    telling = {folded(text).strip() for text in texts if len(text.split()) >= _FEWEST_TELLING_WORDS}
    return {
        reply_id: copied
        for reply_id, examples in session.execute(select(SavedReply.id, SavedReply.examples))
        if (copied := {example for example in examples if folded(example).strip() in telling})
    }


def _drop_examples(session: Session, reply_id: int, copied: set[str]) -> None:
    content = Content.model_validate(catalogue.by_id(session, reply_id))
    kept = [example for example in content.examples if example not in copied]
    catalogue.save(session, content.model_copy(update={"examples": kept}), reply_id)
