"""Joining contacts that turn out to be one person. No message, label or opt-out is lost."""

from collections.abc import Collection

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from models import whole_schema
from models.follow_ups import NEVER_ASKED, FollowUp
from models.log import Contact, Conversation, State
from models.private import Address
from services.accounts.audit_log import audit
from services.contacts import consent, field_values, withdrawal
from services.contacts.aliases import FORMERLY
from services.contacts.conversations import conversations_of, lock_conversations
from services.language.variety import evidence

_MOST_OPEN_FIRST = (State.WAITING, State.ANSWERED, State.CLOSED)


def merge(session: Session, contact_ids: Collection[int]) -> int:
    """The oldest stays, with its pseudonym. Return its id."""
    if len(contact_ids) == 1:
        return min(contact_ids)
    theirs = select(Conversation.id).where(Conversation.contact_id.in_(contact_ids))
    lock_conversations(session, session.scalars(theirs))
    session.expire_all()
    locked = select(Contact).where(Contact.id.in_(contact_ids)).order_by(Contact.id).with_for_update()
    kept, *others = session.scalars(locked).all()
    for other in others:
        _merge_contact(session, kept, other)
    return kept.id


def _merge_contact(session: Session, kept: Contact, other: Contact) -> None:
    same = {(each.channel, each.line): each for each in conversations_of(session, kept.id)}
    for conversation in conversations_of(session, other.id):
        if twin := same.get((conversation.channel, conversation.line)):
            _merge_conversation(session, twin, conversation)
    session.add(Address(contact_id=other.id, address=FORMERLY + other.pseudonym))
    field_values.merge(session, kept, other)
    # Or a question that is still to be asked could take the place of one that has been.
    theirs = FollowUp.contact_id.in_((kept.id, other.id))
    session.execute(delete(FollowUp).where(theirs, FollowUp.state.in_(NEVER_ASKED)))
    _hand_over(session, "contact_id", other.id, kept.id)
    kept.shared_phone |= other.shared_phone
    kept.introduced |= other.introduced
    consent.merge(kept, other)
    withdrawal.merge(session, kept, other)
    audit(session, None, "merged two contacts", f"{other.pseudonym} is now {kept.pseudonym}")
    session.delete(other)
    session.flush()
    session.expire_all()


def _merge_conversation(session: Session, kept: Conversation, other: Conversation) -> None:
    both = kept, other
    most_open = min(both, key=lambda each: (_MOST_OPEN_FIRST.index(State(each.state)), each.since))
    latest = max(both, key=lambda each: each.last_message_id or 0)
    kept.state, kept.since = most_open.state, most_open.since
    kept.last_message_id, kept.sentiment = latest.last_message_id, latest.sentiment
    kept.last_heard_at = max(filter(None, (each.last_heard_at for each in both)), default=None)
    kept.urgent, kept.muted = kept.urgent or other.urgent, kept.muted and other.muted
    kept.assignee_id = kept.assignee_id or other.assignee_id
    kept.evidence = evidence.added(kept.evidence or {}, other.evidence or {})
    kept.variety = evidence.likeliest(kept.evidence)
    _hand_over(session, "conversation_id", other.id, kept.id)
    session.delete(other)
    session.flush()


def _hand_over(session: Session, owner: str, giver: int, taker: int) -> None:
    """Every table with this column takes part. Of a row that both have, such as a tag, the taker's stays."""
    session.flush()
    for table in whole_schema().sorted_tables:
        if owner not in table.c:
            continue
        if table.c[owner].primary_key:
            own = table.alias()
            alike = [own.c[column.key] == column for column in table.primary_key if column.key != owner]
            session.execute(
                delete(table).where(table.c[owner] == giver, exists().where(own.c[owner] == taker, *alike))
            )
        session.execute(update(table).where(table.c[owner] == giver).values({owner: taker}))
