"""How far a broadcast has got, who it reached, and who wrote back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Interval, Row, Select, func, select
from sqlalchemy.orm import Session, aliased

from models.accounts import User
from models.base import now, unindexed
from models.broadcasts import IS_A_TEST, NOT_A_TEST, Broadcast, BroadcastState, Recipient
from models.log import UNCOUNTED_KINDS, Contact, Conversation, Direction, Message, Origin, Status
from services.broadcasts.control import needs_approval
from services.broadcasts.drafts import BroadcastDraft, by_id
from services.broadcasts.preview import BroadcastPreview
from services.channels import CHANNEL_NAMES, Channel
from services.outbox import pauses
from services.outbox.broadcasting.settings import BroadcastSettings, is_quiet_at

TIME_TO_WRITE_BACK = timedelta(days=3)
PAGE_SIZE = 100


class RecipientGroup(StrEnum):
    REACHED = "reached"
    WROTE_BACK = "wrote-back"
    OPTED_OUT = "opted-out"
    UNCONFIRMED = "unconfirmed"
    FAILED = "failed"
    LEFT_OUT = "left-out"
    WAITING = "waiting"


_STATUSES = {
    RecipientGroup.REACHED: (Status.SENT, Status.DELIVERED, Status.READ),
    RecipientGroup.UNCONFIRMED: (Status.UNKNOWN,),
    RecipientGroup.FAILED: (Status.FAILED,),
    RecipientGroup.LEFT_OUT: (Status.CANCELLED,),
    RecipientGroup.WAITING: (Status.QUEUED, Status.SENDING),
}


class BroadcastResults(NamedTuple):
    counts: dict[str, int]  # by group
    delivered: int  # of those reached, by the provider's word
    left_out: dict[str, int]  # by reason
    failures: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.counts[group] for group in _STATUSES)


class BroadcastOverview(NamedTuple):
    broadcast: Broadcast
    draft: BroadcastDraft
    preview: BroadcastPreview | None
    needs_approval: bool
    names: dict[int, str]  # of its authors and approver
    holds: list[str]  # why texts are waiting
    results: BroadcastResults | None
    tests: Sequence[Row[Any]]


def latest(session: Session, before: int | None) -> Sequence[Broadcast]:
    """A page of them, newest first. A draft that was thrown away is left out."""
    shown = (Broadcast.state != BroadcastState.CANCELLED) | Broadcast.begun_at.is_not(None)
    query = select(Broadcast).where(shown | Broadcast.problem.is_not(None))
    query = query.where(Broadcast.id < before) if before else query
    return session.scalars(query.order_by(Broadcast.id.desc()).limit(PAGE_SIZE)).all()


def overview(session: Session, channels: Mapping[str, Channel], number: int) -> BroadcastOverview:
    broadcast = by_id(session, number)
    counted = BroadcastPreview.model_validate(broadcast.preview) if broadcast.preview else None
    people = select(User.id, User.name).where(
        User.id.in_([*broadcast.author_ids, broadcast.approver_id or 0])
    )
    # Naming every status lets the index reach the tests.
    tests = _people().where(Recipient.broadcast_id == number, Recipient.status.in_(list(Status)))
    unstarted = broadcast.state in (BroadcastState.DRAFT, BroadcastState.PROPOSED)
    return BroadcastOverview(
        broadcast=broadcast,
        draft=BroadcastDraft.of(broadcast),
        preview=counted,
        needs_approval=bool(counted and unstarted and needs_approval(session, broadcast, counted)),
        names=dict(session.execute(people).all()),
        holds=_holds(session, channels, broadcast, counted) if counted else [],
        results=_results(session, broadcast) if broadcast.queued_at else None,
        tests=session.execute(tests.where(IS_A_TEST)).all(),
    )


def people(session: Session, number: int, group: RecipientGroup, after: int) -> Sequence[Row[Any]]:
    """A page of them."""
    query = _people().where(*_in(session, by_id(session, number), group), Recipient.id > after)
    return session.execute(query.limit(PAGE_SIZE)).all()


def places_of(session: Session, contact_id: int) -> list[dict[str, Any]]:
    """For the download of a person's data."""
    theirs = select(Broadcast.name, Recipient.status, Recipient.problem).join_from(Recipient, Broadcast)
    return [row._asdict() for row in session.execute(theirs.where(Recipient.contact_id == contact_id))]


def _people() -> Select[*tuple[Any, ...]]:
    any_thread = select(func.max(Conversation.id)).where(Conversation.contact_id == Contact.id)
    return (
        select(Recipient.id, Contact.pseudonym, Recipient.channel, Recipient.status, Recipient.problem)
        .add_columns(Recipient.test_of, Message.created_at.label("sent_at"))
        .add_columns(
            func.coalesce(Message.conversation_id, any_thread.scalar_subquery()).label("conversation")
        )
        .join_from(Recipient, Contact)
        .outerjoin(Message, Message.id == Recipient.message_id)
        .order_by(Recipient.id)
    )


def _in(session: Session, broadcast: Broadcast, group: RecipientGroup) -> list[ColumnElement[bool]]:
    if group not in _STATUSES:
        return [Recipient.id.in_(_responses(session, broadcast, group))]
    its = Recipient.broadcast_id == broadcast.id, NOT_A_TEST
    return [*its, Recipient.status.in_(_STATUSES[group])]


def _results(session: Session, broadcast: Broadcast) -> BroadcastResults:
    def counted(column: Any, *conditions: ColumnElement[bool]) -> dict[str, int]:
        query = select(column, func.count()).where(*conditions).group_by(column)
        return dict(session.execute(query.order_by(func.count().desc())).all())

    statuses = Counter(counted(Recipient.status, Recipient.broadcast_id == broadcast.id, NOT_A_TEST))
    counts: dict[str, int] = {
        group: sum(statuses[each] for each in ours) for group, ours in _STATUSES.items()
    }
    for group in (RecipientGroup.WROTE_BACK, RecipientGroup.OPTED_OUT):
        responses = _responses(session, broadcast, group).subquery()
        counts[group] = session.scalars(select(func.count()).select_from(responses)).one()
    return BroadcastResults(
        counts,
        statuses[Status.DELIVERED] + statuses[Status.READ],
        counted(Recipient.problem, *_in(session, broadcast, RecipientGroup.LEFT_OUT)),
        counted(Recipient.problem, *_in(session, broadcast, RecipientGroup.FAILED)),
    )


def _responses(session: Session, broadcast: Broadcast, group: RecipientGroup) -> Select[int]:
    """The recipients who did so soon after their own text. It starts from them, since they are the fewer."""
    sent, ours = aliased(Message), aliased(Recipient)
    if group == RecipientGroup.OPTED_OUT:
        events = select(Contact.id.label("contact_id"), Contact.opted_out_at.label("at"))
    else:
        events = (
            select(Conversation.contact_id, Message.created_at.label("at"))
            .join_from(Message, Conversation)
            .where(Message.direction == Direction.IN, Message.kind.not_in(UNCOUNTED_KINDS))
            .where(Message.origin != Origin.IMPORTED)
        )
    until = (broadcast.ended_at or now()) + TIME_TO_WRITE_BACK
    events = events.where(events.selected_columns.at.between(broadcast.begun_at or until, until))
    since = events.cte().prefix_with("MATERIALIZED")
    if session.get_bind().dialect.name == "sqlite":
        soon = func.julianday(since.c.at) - func.julianday(sent.created_at) <= TIME_TO_WRITE_BACK.days
    else:
        soon = func.age(since.c.at, sent.created_at, type_=Interval) <= TIME_TO_WRITE_BACK
    return (
        select(ours.id)
        .join_from(since, ours, ours.contact_id == since.c.contact_id)
        .join(sent, sent.id == ours.message_id)
        .where(
            unindexed(ours.broadcast_id) == broadcast.id,
            ours.test_of == "",
            since.c.at > sent.created_at,
            soon,
        )
        .where(ours.status.in_((*_STATUSES[RecipientGroup.REACHED], Status.UNKNOWN)))
        .distinct()
    )


def _holds(
    session: Session, channels: Mapping[str, Channel], broadcast: Broadcast, counted: BroadcastPreview
) -> list[str]:
    if broadcast.state != BroadcastState.STARTED or (broadcast.starts_at and broadcast.starts_at > now()):
        return []
    holds = [
        f"Sending is paused. {pause.reason}"
        for pause in pauses.current(session)
        if pause.channel in (*counted.by_channel, pauses.EVERY_CHANNEL)
    ]
    holds += [
        f"The line is no longer set up to send on {CHANNEL_NAMES.get(name, name)}."
        for name in counted.by_channel
        if name not in channels
    ]
    waiting = select(Recipient.problem).filter_by(broadcast_id=broadcast.id, status=Status.QUEUED)
    last = waiting.where(NOT_A_TEST).order_by(Recipient.due_at.desc()).limit(1)
    for name in counted.by_channel:
        if problem := session.scalar(last.filter_by(channel=name)):  # one that was turned away stands last
            holds.append(f"Some texts will be tried again. {problem}")
    if is_quiet_at(session, now()):
        holds.append(
            f"These are quiet hours. It goes on at {BroadcastSettings.load(session).quiet_until:%H:%M}."
        )
    return holds
