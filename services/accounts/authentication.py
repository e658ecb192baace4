"""The ways to begin a session: a password, a link, or an invitation."""

from typing import NamedTuple

from sqlalchemy.orm import Session

from models.accounts import CredentialKind, Role, User
from models.database import Database
from services.accounts import passwords, throttle, users
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor, holder_of, issue
from services.accounts.throttle import Attempt
from services.core.errors import NotFound
from services.language.errors import Refusal


class WrongPassword(Refusal):
    def __init__(self) -> None:
        super().__init__("That name and password do not match. An admin can send you a link to reset it.")


class Admission(NamedTuple):
    """The secrets for a browser to keep."""

    session: str
    device: str


async def with_password(database: Database, attempt: Attempt, password: str) -> Admission:
    user = await _verified(database, attempt, password)
    return await database.write(lambda session: _admit(session, _unchanged(session, user)))


async def with_new_password(database: Database, attempt: Attempt, old: str, new: str) -> Admission:
    user = await _verified(database, attempt, old)
    new_hash = await passwords.hashed(new)
    return await database.write(lambda session: _admit_anew(session, _unchanged(session, user), new_hash))


def with_link(session: Session, secret: str) -> Admission:
    return _admit(session, link_holder(session, secret, CredentialKind.LINK))


async def with_invitation(database: Database, secret: str, password: str) -> Admission:
    def invited(session: Session) -> User:
        return link_holder(session, secret, CredentialKind.INVITATION)

    def join(session: Session) -> Admission:
        user = invited(session)
        users.reset_password(session, user.name, new_hash, _actor(user))
        return _admit(session, user)

    await database.read(invited)  # so that strangers cannot keep the hasher busy
    new_hash = await passwords.hashed(password)
    return await database.write(join)


def link_holder(session: Session, secret: str, kind: CredentialKind) -> User:
    if holder := holder_of(session, secret, kind):
        return session.get_one(User, holder.id)
    raise NotFound("This link has been used or has expired. Sign in, or ask an admin for a new one.")


async def _verified(database: Database, attempt: Attempt, password: str) -> User:
    user = await database.read(users.find, attempt.name)
    await database.read(throttle.check, attempt, user)
    await database.write(throttle.charge, attempt, user)
    if await passwords.matches(password, user.password_hash if user else None) and user:
        await database.write(throttle.refund, attempt, user)
        return user
    await database.write(_note_failure, user)
    raise WrongPassword


def _note_failure(session: Session, user: User | None) -> None:
    # An unknown name may be a password typed in the wrong box, so it is not kept.
    if user:
        audit(session, _actor(user), "wrong password given")


def _unchanged(session: Session, checked: User) -> User:
    """The user may have been removed, or their password reset, while it was being checked."""
    user = session.get_one(User, checked.id, with_for_update={"key_share": True})
    if user.password_hash != checked.password_hash:
        raise WrongPassword
    return user


def _admit_anew(session: Session, user: User, password_hash: str) -> Admission:
    return _admit(session, users.set_password(session, user.name, password_hash, _actor(user)))


def _admit(session: Session, user: User) -> Admission:
    audit(session, _actor(user), "signed in")
    return Admission(issue(session, user.id, CredentialKind.SESSION), throttle.device_mark(session, user))


def _actor(user: User) -> Actor:
    return Actor(user.id, user.name, Role(user.role))
