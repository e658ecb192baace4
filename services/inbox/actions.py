"""What a moderator can do to a conversation, short of answering it."""

from datetime import timedelta

from sqlalchemy import Select
from sqlalchemy.orm import Session

from models.accounts import Role, User
from models.base import now
from models.desk import Note
from models.log import Conversation, State
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.accounts.users import PEOPLE
from services.channels import Intent
from services.contacts import consent
from services.contacts.conversations import conversation_by_id
from services.core.errors import Conflict
from services.danger import flags
from services.inbox.seen import Seen, check_not_moved_on
from services.language.errors import Refusal

CLAIM_LASTS = timedelta(minutes=5)
LONGEST_NOTE = 4000


def holder_of(session: Session, conversation: Conversation) -> User | None:
    return session.get(User, conversation.holder_id) if is_held(conversation) else None


def is_held_by_another(conversation: Conversation, actor: Actor) -> bool:
    return is_held(conversation) and conversation.holder_id != actor.id


def is_held(conversation: Conversation) -> bool:
    return bool(conversation.holder_id and conversation.held_until and conversation.held_until > now())


def check_not_held(session: Session, conversation: Conversation, actor: Actor) -> None:
    if is_held_by_another(conversation, actor):
        holder = session.get_one(User, conversation.holder_id)
        raise Conflict(f"{holder.name} has claimed this conversation. Leave it to them, or take it over.")


def claim(session: Session, conversation_id: int, actor: Actor, *, take_over: bool = False) -> None:
    """Claiming again renews the claim."""
    conversation = conversation_by_id(session, conversation_id, lock=True)
    if take_over:
        audit(session, actor, "took over a conversation", conversation.contact.pseudonym)
    else:
        check_not_held(session, conversation, actor)
    conversation.holder_id, conversation.held_until = actor.id, now() + CLAIM_LASTS


def release(session: Session, conversation_id: int, actor: Actor) -> None:
    conversation = conversation_by_id(session, conversation_id, lock=True)
    if conversation.holder_id == actor.id:
        conversation.holder_id = conversation.held_until = None


def colleagues() -> Select[int, str]:
    """The people who can answer."""
    return PEOPLE.with_only_columns(User.id, User.name).where(User.role.in_((Role.MODERATOR, Role.ADMIN)))


def check_can_answer(session: Session, user_id: int | None) -> None:
    if user_id and not session.execute(colleagues().where(User.id == user_id)).first():
        raise Refusal("Only a moderator or an admin can be given a conversation. Choose one from the list.")


def assign(session: Session, conversation_id: int, actor: Actor, user_id: int | None) -> None:
    """Given to a colleague, it waits for them, and the giver's claim no longer stands in their way."""
    check_can_answer(session, user_id)
    conversation = conversation_by_id(session, conversation_id, lock=True)
    if user_id and user_id not in (actor.id, conversation.assignee_id):
        bring_back(conversation)
    if user_id and user_id != actor.id:
        release(session, conversation_id, actor)
    conversation.assignee_id = user_id or None


def bring_back(conversation: Conversation) -> None:
    """An urgent one is at the top of the list already, and making it wait would set off the alerts."""
    if conversation.state != State.WAITING and not conversation.urgent:
        conversation.state, conversation.since = State.WAITING, now()


def close(
    session: Session, conversation_id: int, actor: Actor, seen: Seen, *, seen_urgent: bool, mute: bool = False
) -> None:
    """A new message reopens it. Once it is muted, only one that speaks of danger does."""
    conversation = conversation_by_id(session, conversation_id, lock=True)
    check_not_held(session, conversation, actor)
    check_not_moved_on(session, conversation, actor, seen)
    if conversation.urgent and not seen_urgent:  # the model or a colleague can flag it with no new message
        raise Conflict("This conversation has just become urgent. Read it again first.")
    flags.clear_urgent(session, conversation, actor, is_real=None)
    conversation.state, conversation.since = State.CLOSED, now()
    conversation.holder_id = conversation.held_until = None
    if mute:
        conversation.muted = True
        audit(session, actor, "muted a conversation", conversation.contact.pseudonym)


def reopen(session: Session, conversation_id: int) -> None:
    conversation = conversation_by_id(session, conversation_id, lock=True)
    conversation.muted = False
    if conversation.state == State.CLOSED:
        conversation.state, conversation.since = State.WAITING, now()


def mark_urgent(session: Session, conversation_id: int, actor: Actor) -> None:
    flags.mark_urgent(session, conversation_by_id(session, conversation_id, lock=True), actor)


def clear_urgent(session: Session, conversation_id: int, actor: Actor, seen: Seen, *, is_real: bool) -> None:
    conversation = conversation_by_id(session, conversation_id, lock=True)
    check_not_moved_on(session, conversation, actor, seen)
    flags.clear_urgent(session, conversation, actor, is_real)


def label_flag(session: Session, message_id: int, actor: Actor, seen: Seen, is_real: bool) -> None:
    conversation = flags.conversation_of(session, message_id)
    if conversation.urgent and not is_real:
        check_not_moved_on(session, conversation, actor, seen)
    flags.label(session, conversation, message_id, actor, is_real)


def check_flags_seen(session: Session, conversation_id: int, seen: int) -> None:
    """A colleague can raise an old message in a conversation that is urgent already."""
    conversation = conversation_by_id(session, conversation_id, lock=True)
    if conversation.urgent and len(flags.open_flags(session, conversation_id)) > seen:
        raise Conflict("A message has just been flagged. Read it first, then try again.")


def record_intent(session: Session, conversation_id: int, actor: Actor, intent: Intent, seen: Seen) -> None:
    conversation = conversation_by_id(session, conversation_id, lock=True)
    if intent != Intent.STOP:  # a STOP that came a moment ago must not be lifted unread
        check_not_moved_on(session, conversation, actor, seen)
    consent.decide(session, conversation.contact, intent, actor)


def mark_shared_phone(session: Session, conversation_id: int, shared: bool) -> None:
    conversation_by_id(session, conversation_id).contact.shared_phone = shared


def add_note(session: Session, conversation_id: int, actor: Actor, text: str) -> None:
    conversation_by_id(session, conversation_id, lock=True)
    if not 0 < len(text.strip()) <= LONGEST_NOTE:
        raise Refusal(f"A note takes 1 to {LONGEST_NOTE:,} characters.")
    session.add(Note(conversation_id=conversation_id, author_id=actor.id, text=text.strip()))
