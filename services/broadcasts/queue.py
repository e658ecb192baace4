"""Giving a started broadcast its recipients, in short transactions, and noticing when it is over."""

from collections.abc import Mapping, Sequence

from sqlalchemy import delete, exists, insert, or_, select
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.broadcasts import NOT_A_TEST, UNDER_WAY, Broadcast, BroadcastState, Recipient
from models.database import Database
from models.log import Contact, Status
from services.broadcasts.control import end
from services.broadcasts.drafts import by_id
from services.broadcasts.preview import PEOPLE_AT_ONCE
from services.broadcasts.segments import Segment, members
from services.channels import Channel
from services.outbox.broadcasting.content import BroadcastContent
from services.outbox.broadcasting.routes import Route, routes_to
from services.outbox.permission import Obstacle

_UNDER_WAY = Broadcast.state.in_(UNDER_WAY)
_new = batch_of(
    Recipient.broadcast_id, Recipient.contact_id, Recipient.channel, Recipient.status, Recipient.problem,
    Recipient.due_at,
)  # fmt: skip
_ADD = insert(Recipient).from_select(
    _new.c.keys(), select(_new).where(exists().where(Contact.id == _new.c.contact_id))
)


async def advance(database: Database, channels: Mapping[str, Channel]) -> None:
    unqueued = select(Broadcast).where(_UNDER_WAY, Broadcast.queued_at.is_(None)).order_by(Broadcast.id)
    for broadcast in await database.read(lambda session: session.scalars(unqueued).all()):
        await _queue(database, channels, broadcast)
    for number in await database.read(_over):
        await database.write(_finish, number)


async def _queue(database: Database, channels: Mapping[str, Channel], broadcast: Broadcast) -> None:
    """It goes on from where it was cut short, and stops if the broadcast is changed meanwhile."""
    while not broadcast.queued_to and await database.write(_drop_earlier_recipients, broadcast):
        pass
    segment = Segment.model_validate(broadcast.segment)
    content = BroadcastContent.model_validate(broadcast.content)
    after = broadcast.queued_to
    ids = await database.read(lambda s: s.scalars(members(s, segment).where(Contact.id > after)).all())
    for start in range(0, len(ids), PEOPLE_AT_ONCE):
        some = ids[start : start + PEOPLE_AT_ONCE]
        routes = await database.read(routes_to, channels, content, some)
        if not await database.write(_add, broadcast, some, routes):
            return
        broadcast.queued_to = some[-1]
    await database.write(_note_queued, broadcast)


def _as_it_was(session: Session, seen: Broadcast) -> Broadcast | None:
    broadcast = by_id(session, seen.id, lock=True)
    same = (broadcast.revision, broadcast.queued_to) == (seen.revision, seen.queued_to)
    return broadcast if same and not broadcast.queued_at and not broadcast.ended_at else None


def _drop_earlier_recipients(session: Session, seen: Broadcast) -> bool:
    """They are from before an edit. Return whether there may be more."""
    some = select(Recipient.id).filter_by(broadcast_id=seen.id).where(NOT_A_TEST).limit(PEOPLE_AT_ONCE)
    dropping = delete(Recipient).where(Recipient.id.in_(some)).returning(Recipient.id)
    return bool(_as_it_was(session, seen) and session.connection().execute(dropping).all())


def _add(
    session: Session, seen: Broadcast, ids: Sequence[int], routes: Mapping[int, Route | Obstacle]
) -> bool:
    if not (broadcast := _as_it_was(session, seen)):
        return False
    moment = now()
    rows = [
        (seen.id, contact_id, None, Status.CANCELLED, route.label, moment)
        if isinstance(route, Obstacle)
        else (seen.id, contact_id, route.to.channel, Status.QUEUED, None, moment)
        for contact_id, route in routes.items()
    ]
    run_batch(session, _ADD, rows)
    broadcast.queued_to = ids[-1]
    return True


def _note_queued(session: Session, seen: Broadcast) -> None:
    if broadcast := _as_it_was(session, seen):
        broadcast.queued_at = now()


def _over(session: Session) -> Sequence[int]:
    unsent = exists().where(
        Recipient.broadcast_id == Broadcast.id, Recipient.status.in_((Status.QUEUED, Status.SENDING))
    )
    over = or_(Broadcast.queued_at.is_not(None) & ~unsent, Broadcast.stops_at <= now())
    return session.scalars(select(Broadcast.id).where(_UNDER_WAY, over)).all()


def _finish(session: Session, number: int) -> None:
    broadcast = by_id(session, number, lock=True)
    if number in _over(session):
        late = broadcast.stops_at and broadcast.stops_at <= now()
        end(session, broadcast, BroadcastState.FINISHED, "Its time to stop came." if late else None)
