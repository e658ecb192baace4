"""The audit log."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from models.accounts import AuditEntry, User
from models.base import now
from services.accounts.credentials import Actor
from services.core.preferences import Preferences

PAGE_SIZE = 100


class AuditRow(NamedTuple):
    id: int
    at: datetime
    who: str | None
    action: str
    detail: str


def audit(session: Session, actor: Actor | None, action: str, detail: str = "") -> None:
    """`actor` is None for the command line. `detail` names contacts by pseudonym only."""
    session.add(AuditEntry(user_id=actor.id if actor else None, action=action, detail=detail))


def audit_once(session: Session, actor: Actor, action: str, detail: str, within: timedelta) -> None:
    """Unless the same was logged just now."""
    latest = session.scalars(select(AuditEntry).order_by(AuditEntry.id.desc()).limit(PAGE_SIZE))
    recent = {(each.user_id, each.action, each.detail) for each in latest if now() - each.created_at < within}
    if (actor.id, action, detail) not in recent:
        audit(session, actor, action, detail)


def change(
    session: Session, actor: Actor | None, group: type[Preferences], name: str, /, **fields: Any
) -> None:
    """Check and save some choices. The log names the fields and not their values, which may be secret."""
    before = group.load(session)
    after = group.model_validate(before.model_dump() | fields)
    if changed := [field for field in fields if getattr(before, field) != getattr(after, field)]:
        after.save(session)
        audit(session, actor, f"changed {name}", ", ".join(changed).replace("_", " "))


def entries(session: Session, before: int | None = None, containing: str = "") -> list[AuditRow]:
    """One page, newest first."""
    words = (User.name, AuditEntry.action, AuditEntry.detail)
    query = select(AuditEntry.id, AuditEntry.created_at, *words).outerjoin(User)
    if before:
        query = query.where(AuditEntry.id < before)
    if containing:
        query = query.where(or_(*(column.icontains(containing, autoescape=True) for column in words)))
    return [AuditRow(*row) for row in session.execute(query.order_by(AuditEntry.id.desc()).limit(PAGE_SIZE))]
