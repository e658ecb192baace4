"""Finding and locking conversations. Writers lock conversations by id, then contacts, then messages."""

from collections.abc import Collection, Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.log import Conversation
from services.core.errors import NotFound

_ids = batch_of(Conversation.id)
_LOCK = (
    select(Conversation.id)
    .join(_ids, _ids.c.id == Conversation.id)
    .order_by(Conversation.id)
    .with_for_update(of=Conversation, key_share=True)
)
_TRY_TO_LOCK = _LOCK.with_for_update(of=Conversation, key_share=True, skip_locked=True)


def conversation_by_id(session: Session, conversation_id: int, *, lock: bool = False) -> Conversation:
    locking = {"of": Conversation, "key_share": True} if lock else None
    if conversation := session.get(Conversation, conversation_id, with_for_update=locking):
        return conversation
    raise NotFound(f"There is no conversation {conversation_id}.")


def conversations_of(session: Session, contact_id: int) -> list[Conversation]:
    theirs = select(Conversation).where(Conversation.contact_id == contact_id)
    return list(session.scalars(theirs.order_by(Conversation.id)))


def lock_conversations(session: Session, ids: Iterable[int]) -> None:
    """Writers that touch many conversations lock them in one order, and so cannot deadlock."""
    if session.get_bind().dialect.name == "postgresql":
        run_batch(session, _LOCK, zip(ids))


def lock_contact(session: Session, conversation: Conversation) -> None:
    """Holds off a STOP, or another text to the same person, in another process. That then sees our work."""
    session.refresh(conversation.contact, with_for_update={"key_share": True})


def try_locking_conversations(session: Session, ids: Collection[int]) -> bool:
    """Whether all were free. It never waits, so it is safe while holding locks that come later."""
    return len(run_batch(session, _TRY_TO_LOCK, zip(ids))) == len(ids)
