"""What became of a broadcast's texts. None of it brings a conversation back to the moderators."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Row, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from models.base import now
from models.batch import batch_of, run_batch
from models.broadcasts import ENDED, Broadcast, BroadcastState, Recipient
from models.log import Message, Status
from services.accounts.audit_log import audit
from services.channels import Intent, Outcome, Report, SendFailure
from services.contacts import consent
from services.outbox import pauses
from services.outbox.statuses import ABANDONED, IN_DOUBT, MAY_FOLLOW

MOST_ATTEMPTS = 10
RETRY_AFTER = timedelta(seconds=5)
CANCELLED = "The broadcast ended before it was sent."

_ids = batch_of(Recipient.message_id)
_LOCK = (
    select(
        Recipient.id, Recipient.message_id, Recipient.status, Recipient.attempts, Recipient.contact_id,
        Recipient.channel, Recipient.broadcast_id, Recipient.test_of,
    )
    .join(_ids, _ids.c.message_id == Recipient.message_id)
    .order_by(Recipient.id)
    .with_for_update(of=Recipient, key_share=True)
)  # fmt: skip
_settled = batch_of(Recipient.id, Recipient.status, Recipient.problem, Recipient.due_at)
_SETTLE_RECIPIENTS = (
    update(Recipient)
    .where(Recipient.id == _settled.c.id)
    .values(status=_settled.c.status, problem=_settled.c.problem, due_at=_settled.c.due_at)
)
_named, _other = batch_of(Message.id, Message.status, Message.provider_id), aliased(Message)
_unused_id = select(_named.c.provider_id).where(
    ~exists().where(_other.provider_id == _named.c.provider_id).correlate(_named)
)
_SETTLE_MESSAGES = (
    update(Message)
    .where(Message.id == _named.c.id)
    .values(
        status=_named.c.status,
        provider_id=func.coalesce(Message.provider_id, _unused_id.correlate(_named).scalar_subquery()),
    )
)


class Settlement(NamedTuple):
    recipient_id: int
    message_id: int | None
    status: Status
    problem: str | None = None
    provider_id: str | None = None


def settle_all(session: Session, settlements: Sequence[Settlement]) -> None:
    retry_at = now() + RETRY_AFTER
    run_batch(
        session, _SETTLE_RECIPIENTS, [(s.recipient_id, s.status, s.problem, retry_at) for s in settlements]
    )
    run_batch(
        session,
        _SETTLE_MESSAGES,
        [(s.message_id, s.status, s.provider_id) for s in settlements if s.message_id],
    )


def record_sends(session: Session, results: Mapping[int, str | SendFailure]) -> None:
    """By message: the provider's id for it, or why there is none."""
    settlements = []
    for row in run_batch(session, _LOCK, zip(results)):
        if isinstance(result := results[row.message_id], SendFailure):
            settlement = _after_failure(session, row, result)
        else:
            settlement = Settlement(row.id, row.message_id, Status.SENT, None, result)
        follows = {Status.SENDING} if settlement.status == Status.QUEUED else IN_DOUBT
        if row.status in follows:  # or the provider's report came first
            settlements.append(settlement)
    settle_all(session, settlements)


def record_report(session: Session, report: Report) -> bool:
    """Return whether the report is about a broadcast's text."""
    message_id = session.scalar(select(Message.id).where(Message.provider_id == report.provider_id))
    if not message_id and report.reply_id:
        message_id = session.scalar(select(Message.id).filter_by(id=report.reply_id, provider_id=None))
    rows = run_batch(session, _LOCK, [(message_id,)]) if message_id else ()
    for row in rows:
        if row.status in MAY_FOLLOW[report.status]:
            settle_all(
                session, [Settlement(row.id, message_id, report.status, report.problem, report.provider_id)]
            )
            if report.outcome == Outcome.OPTED_OUT:
                _note_opt_out(session, row)
            if report.outcome == Outcome.PAUSE:
                pauses.pause(session, row.channel, report.problem or "", retry=True)
    return bool(rows)


def abandoned(session: Session, channel: str, in_flight: Collection[int]) -> list[int]:
    """The messages whose sender died in the middle."""
    sending = select(Recipient.message_id).where(
        Recipient.broadcast_id.in_(select(Broadcast.id)),
        Recipient.status == Status.SENDING,
        Recipient.channel == channel,
    )
    return [number for number in session.scalars(sending) if number and number not in in_flight]


def give_up(session: Session, message_ids: Collection[int]) -> None:
    rows = [row for row in run_batch(session, _LOCK, zip(message_ids)) if row.status == Status.SENDING]
    settle_all(session, [Settlement(row.id, row.message_id, Status.UNKNOWN, ABANDONED) for row in rows])


def halt(session: Session, broadcast_id: int, problem: str) -> None:
    """Pause it until a person has looked. The channel stays open, so that no reply waits for this."""
    started = update(Broadcast).filter_by(id=broadcast_id, state=BroadcastState.STARTED)
    halted = started.values(state=BroadcastState.PAUSED, problem=problem).returning(Broadcast.name)
    if name := session.scalar(halted):
        audit(session, None, "paused a broadcast", f"{name}: {problem}")


def _after_failure(session: Session, row: Row[Any], failure: SendFailure) -> Settlement:
    status, problem = Status.FAILED, failure.reason
    match failure.outcome:
        case Outcome.RETRY | Outcome.PAUSE if row.attempts < MOST_ATTEMPTS and not row.test_of:
            state = session.scalar(select(Broadcast.state).filter_by(id=row.broadcast_id))
            status, problem = (Status.CANCELLED, CANCELLED) if state in ENDED else (Status.QUEUED, problem)
        case Outcome.UNKNOWN:
            status, problem = Status.UNKNOWN, f"{problem} It may or may not have arrived."
        case Outcome.OPTED_OUT:
            _note_opt_out(session, row)
    return Settlement(row.id, row.message_id, status, problem)


def _note_opt_out(session: Session, row: Row[Any]) -> None:
    consent.record(session, row.contact_id, Intent.BLOCK, row.channel, f"{row.channel} refused a broadcast")
