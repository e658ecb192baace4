"""Starting, approving, pausing and ending a broadcast. Asking for what is already so changes nothing."""

from collections.abc import Mapping

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.base import RowNumber, now
from models.broadcasts import ENDED, NOT_A_TEST, UNDER_WAY, Broadcast, BroadcastState, Recipient
from models.database import Database
from models.log import Status
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.broadcasts.drafts import add_author, by_id, check_not_ended, recount
from services.broadcasts.preview import BroadcastPreview
from services.channels import Channel
from services.core.errors import Conflict
from services.outbox.broadcasting.outcomes import CANCELLED, Settlement, settle_all
from services.outbox.broadcasting.settings import BroadcastSettings

_TOLERATED_GROWTH = 1.05  # people keep writing, so a large count is never quite the same twice


class Shown(BaseModel):
    """What the page showed to whoever pressed its button."""

    revision: RowNumber
    people: RowNumber = 0


async def start(
    database: Database,
    channels: Mapping[str, Channel],
    number: int,
    shown: Shown,
    by: Actor,
    *,
    approving: bool,
) -> bool:
    """Start it or, if it needs a second person and has none, propose it. False if its count has grown."""
    if (await database.read(_as_shown, number, shown)).state in UNDER_WAY:
        return True
    counted = await recount(database, channels, number)
    if as_expected := counted.people <= shown.people * _TOLERATED_GROWTH:
        await database.write(_start, number, shown, counted, by, approving)
    return as_expected


def _as_shown(session: Session, number: int, shown: Shown, *, lock: bool = False) -> Broadcast:
    broadcast = by_id(session, number, lock=lock)
    check_not_ended(broadcast)
    if broadcast.revision != shown.revision:
        raise Conflict("This broadcast was changed after you opened it. Open it again, and read it first.")
    return broadcast


def _start(
    session: Session, number: int, shown: Shown, counted: BroadcastPreview, by: Actor, approving: bool
) -> None:
    broadcast = _as_shown(session, number, shown, lock=True)
    if broadcast.state in UNDER_WAY:
        return
    if not counted.people:
        raise Conflict("Nobody would get this broadcast. Change its people or its wordings.")
    if broadcast.stops_at and broadcast.stops_at <= now():
        raise Conflict("Its time to stop has passed. Change the schedule.")
    detail = f"{broadcast.name}: {counted.people:,} people"
    if approving and broadcast.state == BroadcastState.PROPOSED:
        if by.id in broadcast.author_ids:
            raise Conflict(
                "You wrote this broadcast or asked for its approval, so someone else must approve it."
            )
        broadcast.state, broadcast.approver_id = BroadcastState.STARTED, by.id
        audit(session, by, "approved a broadcast", detail)
    elif not needs_approval(session, broadcast, counted):
        broadcast.state = BroadcastState.STARTED
        audit(session, by, "started a broadcast", detail)
    elif broadcast.state == BroadcastState.DRAFT:
        broadcast.state = BroadcastState.PROPOSED
        add_author(broadcast, by)
        audit(session, by, "asked for a broadcast's approval", detail)


def needs_approval(session: Session, broadcast: Broadcast, counted: BroadcastPreview) -> bool:
    """One that was changed halfway counts those who already have it too."""
    most = BroadcastSettings.load(session).approval_over
    begun = select(Recipient.id).filter_by(broadcast_id=broadcast.id).where(NOT_A_TEST)
    begun = begun.where(Recipient.message_id.is_not(None)).offset(max(0, most - counted.people)).limit(1)
    return counted.people > most or bool(broadcast.begun_at and session.scalar(begun))


def pause(session: Session, number: int, by: Actor) -> None:
    broadcast = by_id(session, number, lock=True)
    if broadcast.state == BroadcastState.STARTED:
        broadcast.state = BroadcastState.PAUSED
        audit(session, by, "paused a broadcast", broadcast.name)


def resume(session: Session, number: int, shown: Shown, by: Actor) -> None:
    broadcast = _as_shown(session, number, shown, lock=True)
    if broadcast.state == BroadcastState.PAUSED:
        broadcast.state, broadcast.problem = BroadcastState.STARTED, None
        audit(session, by, "resumed a broadcast", broadcast.name)


def cancel(session: Session, number: int, by: Actor | None, problem: str | None = None) -> None:
    broadcast = by_id(session, number, lock=True)
    if broadcast.state not in ENDED:
        end(session, broadcast, BroadcastState.CANCELLED, problem)
        audit(session, by, "cancelled a broadcast", broadcast.name)


def cancel_after_restore(session: Session) -> int:
    """A backup does not know who was texted after it was made. Return how many broadcasts that ends."""
    numbers = session.scalars(select(Broadcast.id).where(Broadcast.state.not_in(ENDED))).all()
    for number in numbers:
        cancel(session, number, None, "The line was restored from a backup. It may have been sent since.")
    return len(numbers)


def end(session: Session, broadcast: Broadcast, state: BroadcastState, problem: str | None = None) -> None:
    """Recipients who still wait are left as they are, unless a thread shows their text as waiting too."""
    broadcast.state, broadcast.ended_at, broadcast.problem = state, now(), problem
    tried = select(Recipient.id, Recipient.message_id).filter_by(
        broadcast_id=broadcast.id, status=Status.QUEUED
    )
    rows = session.execute(tried.where(Recipient.attempts > 0))
    settle_all(session, [Settlement(row.id, row.message_id, Status.CANCELLED, CANCELLED) for row in rows])
