"""Where each person stands in a sequence."""

from collections.abc import Collection

from sqlalchemy import case, exists, select, union
from sqlalchemy.orm import Session

from models.fields import ContactField, FieldValue
from models.follow_ups import NEVER_ASKED, FollowUp, FollowUpSequence, FollowUpState
from models.log import Contact, Conversation, Message
from services.outbox.follow_ups import is_stopped
from services.outbox.statuses import NEVER_ARRIVED

HAS_A_VALUE = exists().where(FieldValue.contact_id == FollowUp.contact_id, FieldValue.field == FollowUp.field)

_STOPPED = is_stopped(FollowUp.started_at) | FollowUpSequence.is_on.is_not(True)
WHY_NO_ANSWER = case(
    (Message.status.in_(NEVER_ARRIVED), FollowUpState.NOT_SENT.value), (_STOPPED, FollowUpState.STOPPED.value)
).label("why_no_answer")
"""For a question that was asked. Null if it can still be answered."""

FOLLOW_UPS_UNDER_WAY = (
    select(FollowUp, FollowUpSequence, Conversation)
    .add_columns(Message.status.label("question_status"), Message.created_at.label("asked_at"))
    .add_columns(_STOPPED.label("stopped"), WHY_NO_ANSWER)
    .join_from(FollowUp, Contact)
    .outerjoin(FollowUpSequence, FollowUpSequence.id == FollowUp.sequence_id)
    .outerjoin(Conversation, Conversation.id == FollowUp.conversation_id)
    .outerjoin(Message, Message.id == FollowUp.question_id)
    .where(FollowUp.due_at.is_not(None))
    .execution_options(populate_existing=True)
)


def next_fields(session: Session, sequence: FollowUpSequence, contact_ids: Collection[int]) -> dict[int, str]:
    """For each who has one left, the first field that is not known, and that they have never been asked."""
    known = select(FieldValue.contact_id, FieldValue.field).where(FieldValue.contact_id.in_(contact_ids))
    asked = select(FollowUp.contact_id, FollowUp.field).where(
        FollowUp.contact_id.in_(contact_ids), FollowUp.state.not_in(NEVER_ASKED)
    )
    done = {(number, key) for number, key in session.execute(union(known, asked))}
    existing = set(session.scalars(select(ContactField.key)))
    keys = [key for key in sequence.questions if key in existing]
    left = {number: [key for key in keys if (number, key) not in done] for number in contact_ids}
    return {number: theirs[0] for number, theirs in left.items() if theirs}
