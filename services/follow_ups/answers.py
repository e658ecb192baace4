"""Telling an answer from an ordinary message as it is stored, and recording what it says."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Row, exists, select
from sqlalchemy.orm import Session, aliased

from models.base import now
from models.fields import FieldSource
from models.follow_ups import STILL_OPEN, FollowUp, FollowUpState
from models.log import Message, Origin, Status
from models.private import Original
from services.contacts.field_values import NewValue, set_values, values_of_each
from services.contacts.fields import BUILT_IN, fields_by_key
from services.follow_ups.reading import FieldReader, FieldReading
from services.follow_ups.steps import FOLLOW_UPS_UNDER_WAY
from services.language.answers import AnswerOutcome
from services.outbox.auto_reply_settings import AutoReplySettings
from services.outbox.statuses import NEVER_ARRIVED

_NOT_ON_THEIR_PHONE = (*NEVER_ARRIVED, Status.QUEUED, None)
_CLOCK_SLACK = timedelta(seconds=2)  # providers give times in whole seconds
_STATES = {
    AnswerOutcome.READ: FollowUpState.ANSWERED,
    AnswerOutcome.SKIPPED: FollowUpState.SKIPPED,
    AnswerOutcome.UNCLEAR: FollowUpState.UNREAD,
}
_later = aliased(Message)
_BROADCAST_SINCE = exists().where(
    _later.conversation_id == FollowUp.conversation_id,
    _later.id > FollowUp.question_id,
    _later.origin == Origin.BROADCAST,
    _later.status.not_in(NEVER_ARRIVED),
)


class ReceivedAnswer(NamedTuple):
    follow_up: FollowUp
    reading: FieldReading

    @property
    def needs_a_person(self) -> bool:
        return self.reading.outcome == AnswerOutcome.UNCLEAR


class OpenQuestions:
    """Of the senders in one batch. It takes the same few queries however many they are."""

    def __init__(self, session: Session, contact_ids: Collection[int]) -> None:
        wording = select(Original.text).where(Original.message_id == FollowUp.question_id).scalar_subquery()
        theirs = FOLLOW_UPS_UNDER_WAY.add_columns(
            wording.label("wording"), _BROADCAST_SINCE.label("interrupted")
        )
        theirs = theirs.where(FollowUp.contact_id.in_(contact_ids))
        self._rows = {row.FollowUp.conversation_id: row for row in session.execute(theirs) if not row.stopped}
        self._known = values_of_each(session, contact_ids)
        self._reader = FieldReader(fields_by_key(session))
        self._automation = AutoReplySettings.load(session)

    def answer_in(self, conversation_id: int, text: str, sent_at: datetime) -> ReceivedAnswer | None:
        if not (row := self._rows.get(conversation_id)) or row.FollowUp.state == FollowUpState.DUE:
            return None
        follow_up, wanted, reading = row.FollowUp, row.FollowUpSequence.questions, None
        if follow_up.state in STILL_OPEN and sent_at >= follow_up.due_at:
            return None
        if _is_open(row, sent_at):
            reading = self._reader.read(text, follow_up.field, wanted, row.wording, row.Conversation.variety)
            if reading.outcome in (AnswerOutcome.READ, AnswerOutcome.SKIPPED):
                if not row.interrupted:
                    return ReceivedAnswer(follow_up, reading)
                reading = FieldReading(AnswerOutcome.UNCLEAR, {})  # "12" or "no" may answer the broadcast
        if not row.interrupted and (volunteered := self._volunteered(row, text)):
            return ReceivedAnswer(follow_up, volunteered)
        if reading and reading.outcome == AnswerOutcome.UNCLEAR and not self._automation.answer_to(text):
            return ReceivedAnswer(follow_up, reading)
        return None

    def _volunteered(self, row: Row[*tuple[Any, ...]], text: str) -> FieldReading | None:
        """Many send "19", "female" and "Kisumu" as three texts, without waiting to be asked."""
        known, wanted = self._known.get(row.FollowUp.contact_id, {}), row.FollowUpSequence.questions
        has_begun = any(value.given_at >= row.FollowUp.started_at for value in known.values())
        for key in BUILT_IN if has_begun else ():
            if key in wanted and key not in known:
                reading = self._reader.read(text, key, wanted, variety=row.Conversation.variety)
                if reading.outcome == AnswerOutcome.READ:
                    return reading
        return None


def _is_open(row: Row[*tuple[Any, ...]], sent_at: datetime) -> bool:
    """What was written before the question left is no answer to it."""
    return bool(
        row.FollowUp.state in STILL_OPEN
        and row.question_status not in _NOT_ON_THEIR_PHONE
        and row.asked_at - _CLOCK_SLACK <= sent_at
    )


def record(session: Session, answers: Iterable[tuple[int, ReceivedAnswer]]) -> None:
    """Each with its message's id. Their conversations must be locked."""
    answers = list(answers)
    ids = {answer.follow_up.contact_id for _, answer in answers}
    # Another process may have moved them on since they were read.
    theirs = select(FollowUp).where(FollowUp.contact_id.in_(ids)).execution_options(populate_existing=True)
    still_there = set(session.scalars(theirs))
    values = []
    for message_id, (follow_up, (outcome, said)) in answers:
        values += [NewValue(follow_up.contact_id, key, value) for key, value in said.items()]
        if (
            follow_up in still_there
            and follow_up.state in STILL_OPEN
            and (not said or follow_up.field in said)
        ):
            follow_up.state, follow_up.answer_id = _STATES[outcome], message_id
            if outcome != AnswerOutcome.UNCLEAR:
                follow_up.due_at = now()
    set_values(session, values, FieldSource.FOLLOW_UP)
