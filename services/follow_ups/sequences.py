"""The sequences that an admin writes, and what came of them."""

from collections import Counter, defaultdict
from typing import NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.fields import FieldKind
from models.follow_ups import FollowUp, FollowUpSequence, FollowUpState
from models.insights import Episode
from models.log import latest_message_id
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.contacts.fields import find_field
from services.core.errors import Conflict, NotFound
from services.follow_ups.steps import FOLLOW_UPS_UNDER_WAY, WHY_NO_ANSWER
from services.language.errors import Refusal
from services.outbox.auto_reply_settings import Wordings

MOST_SEQUENCES = 100
MOST_QUESTIONS = 5


class SequenceQuestion(NamedTuple):
    field: str
    wordings: Wordings


class SequenceDraft(BaseModel):
    name: str = Field(min_length=1, max_length=60)
    episode: str | None = None
    questions: list[SequenceQuestion] = Field(max_length=MOST_QUESTIONS)
    thanks: Wordings = Field({})
    lapse_hours: int = Field(24, ge=1, le=72)
    is_on: bool = False


def all_sequences(session: Session) -> list[FollowUpSequence]:
    """Newest first."""
    return list(session.scalars(select(FollowUpSequence).order_by(FollowUpSequence.id.desc())))


def sequence_by_id(session: Session, number: int) -> FollowUpSequence:
    if sequence := session.get(FollowUpSequence, number):
        return sequence
    raise NotFound("That sequence has been removed.")


def save_sequence(session: Session, by: Actor | None, draft: SequenceDraft, number: int | None = None) -> int:
    """Add one, or change the one with this number. Return its number."""
    sequence = sequence_by_id(session, number) if number else FollowUpSequence()
    if not number and len(all_sequences(session)) >= MOST_SEQUENCES:
        raise Conflict(f"A line can have {MOST_SEQUENCES} sequences. Remove an old one first.")
    _check_questions(session, draft)
    if draft.is_on and draft.episode and not session.scalar(select(Episode.id).filter_by(name=draft.episode)):
        raise NotFound("That episode has been removed. Choose another.")
    sequence.name, sequence.episode, sequence.lapse_hours = draft.name, draft.episode, draft.lapse_hours
    sequence.questions, sequence.thanks, sequence.is_on = dict(draft.questions), draft.thanks, draft.is_on
    if draft.is_on and sequence.after_message is None:
        sequence.after_message = latest_message_id(session)
    session.add(sequence)
    audit(session, by, "saved follow-up questions", f"{draft.name} ({'on' if draft.is_on else 'off'})")
    session.flush()
    return sequence.id


def remove_sequence(session: Session, by: Actor | None, number: int) -> None:
    sequence = sequence_by_id(session, number)
    session.delete(sequence)
    audit(session, by, "removed follow-up questions", sequence.name)


def state_counts(session: Session) -> defaultdict[tuple[int, str], Counter[str]]:
    """By sequence and field, how many people's questions are in each state."""
    group = FollowUp.state, FollowUp.sequence_id, FollowUp.field
    counts: defaultdict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for state, number, field, count in session.execute(select(*group, func.count()).group_by(*group)):
        counts[number, field][FollowUpState(state)] = count
    asked = FOLLOW_UPS_UNDER_WAY.where(FollowUp.state == FollowUpState.ASKED)
    for number, field, state in session.execute(asked.with_only_columns(*group[1:], WHY_NO_ANSWER)):
        if state:  # the row itself says so only once it lapses
            counts[number, field].update({FollowUpState.ASKED: -1, state: 1})
    return counts


def _check_questions(session: Session, draft: SequenceDraft) -> None:
    if not draft.questions:
        raise Refusal("A sequence needs at least one question.")
    keys = [question.field for question in draft.questions]
    for key, wordings in draft.questions:
        field = find_field(session, key)
        if keys.count(key) > 1:
            raise Refusal(f"{field.name} is asked twice. Each field can have one question.")
        if not wordings:
            raise Refusal(f"The question about {field.name} has no wording.")
        if draft.is_on and field.kind != FieldKind.TEXT and not field.groups:
            raise Refusal(
                f"{field.name} has an empty list, so no answer could be read. "
                "Fill it under Fields, or remove the question."
            )
