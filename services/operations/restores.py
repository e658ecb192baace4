"""Noticing that a database is a restored copy, and holding its sending until an admin has looked."""

from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from models.database import Database
from models.log import Message, Origin, Status
from models.outbox import Reply
from models.private import Preference
from services.accounts.audit_log import audit
from services.broadcasts.control import cancel_after_restore
from services.core.state import StoredValue
from services.outbox import pauses
from services.outbox.statuses import settle

_OBJECT_IDS = text("""SELECT oid || ' ' || 'preferences'::regclass::oid
                      FROM pg_database WHERE datname = current_database()""")
_MAY_ASK_THE_SERVER = text("SELECT has_function_privilege('pg_control_system()', 'EXECUTE')")
_SERVER_ID = text("SELECT system_identifier FROM pg_control_system()")


class DatabaseLocation(StoredValue):
    """Where these rows were last opened. A dump carries it along, but PostgreSQL numbers a copy afresh."""

    key = "whereabouts"
    place: str = ""  # empty on SQLite, except in a backup


IN_A_BACKUP = DatabaseLocation(place="a backup")


def hold_if_restored(database: Database) -> None:
    with database.reading() as session:
        here = _location(session)
        if DatabaseLocation.load(session) == here:
            return
    database.transact(lambda session: _note_location(session, here))


def _location(session: Session) -> DatabaseLocation:
    if session.get_bind().dialect.name == "sqlite":
        return DatabaseLocation()
    server = session.scalar(_SERVER_ID) if session.scalar(_MAY_ASK_THE_SERVER) else None
    return DatabaseLocation(place=f"{server} {session.scalar(_OBJECT_IDS)}")


def _note_location(session: Session, here: DatabaseLocation) -> None:
    session.get(Preference, DatabaseLocation.key, with_for_update=True)  # several processes may start at once
    if DatabaseLocation.load(session).place not in ("", here.place):
        hold_after_restore(session)
    here.save(session)


def hold_after_restore(session: Session, *, consent_reapplied: bool = False) -> str:
    """Return what an admin must know before sending resumes."""
    unsent = session.scalars(select(Reply).where(Reply.due_at.is_not(None))).all()
    doubt = "The line was restored from a backup. It may have been sent since."
    for reply in unsent:
        settle(session, reply, Status.UNKNOWN, doubt)
    latest = session.scalar(select(func.max(Message.created_at)).where(Message.origin != Origin.IMPORTED))
    end = f"whose last message is from {latest:%Y-%m-%d %H:%M} UTC" if latest else "with no live messages"
    consent = (
        "Later opt-outs and erasures were applied again."
        if consent_reapplied
        else "Later opt-outs and erasures may be missing: if a newer copy of the line can still be read, run "
        "`oletalk backup reapply` with it."
    )
    warning = (
        f"The line was restored from a backup {end}. {consent} Later replies and account changes are not "
        "in it. Later messages are recovered only on Twilio and Africa's Talking, which keep lists of them. "
        f"Unsent replies marked as unknown: {len(unsent)}."
    )
    if cancelled := cancel_after_restore(session):
        warning += f" Broadcasts cancelled, since they may have been sent: {cancelled}."
    pauses.pause(session, pauses.EVERY_CHANNEL, warning, retry=False)
    audit(session, None, "restored a backup", end)
    return warning
