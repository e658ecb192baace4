"""Sessions, API tokens and sign-in links. Only their digests are stored."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import bindparam, delete, or_, select
from sqlalchemy.orm import Session

from models.accounts import Credential, CredentialKind, Role, User
from models.base import now
from services.core.errors import Conflict

LIFETIMES = {
    CredentialKind.SESSION: timedelta(hours=12),
    CredentialKind.LINK: timedelta(days=7),
    CredentialKind.INVITATION: timedelta(days=7),
}

_HOLDER = (
    select(User.id, User.name, User.role)
    .join(Credential, Credential.user_id == User.id)
    .where(Credential.digest == bindparam("digest"), Credential.kind == bindparam("kind"))
    .where(or_(Credential.expires_at.is_(None), Credential.expires_at > bindparam("now")))
    .where(User.removed_at.is_(None))
)


@dataclass(frozen=True)
class Actor:
    """Whoever is making a request."""

    id: int
    name: str
    role: Role


def issue(session: Session, user_id: int, kind: CredentialKind, by: Actor | None = None) -> str:
    """What is issued `by` an admin lasts only while they are one, as they have seen its secret."""
    if by:
        issuer = session.get_one(User, by.id, with_for_update={"key_share": True})
        if issuer.removed_at or issuer.role != Role.ADMIN:
            raise Conflict("You are no longer an admin. Ask one to do this.")
    session.execute(delete(Credential).where(Credential.user_id == user_id, Credential.expires_at < now()))
    secret = f"ole_{secrets.token_urlsafe()}"
    expires_at = now() + LIFETIMES[kind] if kind in LIFETIMES else None
    credential = Credential(digest=_digest(secret), kind=kind, user_id=user_id, expires_at=expires_at)
    credential.issuer_id = by.id if by else None
    session.add(credential)
    return secret


def sign_in_link(session: Session, user_id: int) -> str:
    """A path that signs in whoever opens it, until it expires. It suits a practice line only."""
    return f"/sign-in/{issue(session, user_id, CredentialKind.LINK)}"


def invitation(session: Session, user_id: int, by: Actor | None) -> str:
    """A path at which the user chooses a password. It replaces any earlier one."""
    kind = CredentialKind.INVITATION
    session.execute(delete(Credential).where(Credential.user_id == user_id, Credential.kind == kind))
    return f"/join/{issue(session, user_id, kind, by)}"


def holder_of(session: Session, secret: str, kind: CredentialKind) -> Actor | None:
    found = session.connection().execute(_HOLDER, {"digest": _digest(secret), "kind": kind, "now": now()})
    return next((Actor(number, name, Role(role)) for number, name, role in found.all()), None)


def revoke(session: Session, secret: str) -> None:
    session.execute(delete(Credential).where(Credential.digest == _digest(secret)))


def revoke_all(session: Session, user_id: int) -> None:
    session.execute(delete(Credential).where(Credential.user_id == user_id))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
