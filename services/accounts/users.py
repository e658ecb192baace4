"""Adding, listing and removing users and API tokens."""

import secrets

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from models.accounts import Credential, CredentialKind, Role, User
from models.base import now
from models.log import Conversation
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor, invitation, issue, revoke_all
from services.core.errors import Conflict, NotFound
from services.language.errors import Refusal
from services.language.text.characters import normal_form

LONGEST_NAME = 80

_HOLDS_A_TOKEN = User.id.in_(select(Credential.user_id).where(Credential.kind == CredentialKind.TOKEN))
_CURRENT = select(User).where(User.removed_at.is_(None)).order_by(func.lower(User.name))
PEOPLE = _CURRENT.where(~_HOLDS_A_TOKEN)  # API tokens are users too


def people(session: Session) -> list[User]:
    return list(session.scalars(PEOPLE))


def tokens(session: Session) -> list[User]:
    return list(session.scalars(_CURRENT.where(_HOLDS_A_TOKEN)))


def token_makers(session: Session) -> dict[int, str]:
    """The name of the admin who made each token in the console, by the token's number."""
    made = select(Credential.user_id, User.name).join(User, User.id == Credential.issuer_id)
    return dict(session.execute(made.where(Credential.kind == CredentialKind.TOKEN)).all())


def has_admin(session: Session) -> bool:
    return any(user.role == Role.ADMIN and user.password_hash for user in people(session))


def name_key(name: str) -> str:
    """The form in which names are compared. Phones capitalise the first letter, and compose ọ in two ways."""
    return normal_form("NFKD", name.strip()).casefold()


def find(session: Session, name: str) -> User | None:
    # Compared here, because SQLite's lower() knows only ASCII.
    key, names = name_key(name), session.execute(_CURRENT.with_only_columns(User.id, User.name)).all()
    return next((session.get(User, number) for number, known in names if name_key(known) == key), None)


def person_named(session: Session, name: str) -> User:
    if (user := find(session, name)) and user in people(session):
        return user
    raise NotFound(f"There is no user called {name}. `oletalk user list` shows the names.")


def token_named(session: Session, name: str) -> User:
    if (user := find(session, name)) and user in tokens(session):
        return user
    raise NotFound(f"There is no token called {name}. `oletalk token list` shows the names.")


def add_user(
    session: Session, name: str, role: Role, password_hash: str | None, by: Actor | None = None
) -> User:
    user = _add(session, name, role, password_hash)
    audit(session, by, "added user", f"{user.name} as {role}")
    return user


def invite(session: Session, name: str, role: Role, by: Actor | None = None) -> str:
    """Add a user, and return the path at which they choose their password."""
    return invitation(session, add_user(session, name, role, None, by).id, by)


def invite_again(session: Session, name: str, by: Actor | None = None) -> str:
    """For a lost password, phone or invitation. The old password works until the link is used."""
    user = person_named(session, name)
    audit(session, by, "made a password link", user.name)
    if not by or by.id != user.id:  # an admin must not be signed out before they have copied their own link
        revoke_all(session, user.id)
        _revoke_what_they_issued(session, user, by)
    return invitation(session, user.id, by)


def create_token(session: Session, role: Role, name: str | None = None, by: Actor | None = None) -> str:
    holder = _add(session, name or f"token-{secrets.token_hex(3)}", role, None)
    audit(session, by, "created token", f"{holder.name} as {role}")
    return issue(session, holder.id, CredentialKind.TOKEN, by)


def set_password(session: Session, name: str, password_hash: str, by: Actor | None = None) -> User:
    """Also signs the user out everywhere."""
    user = person_named(session, name)
    user.password_hash = password_hash
    revoke_all(session, user.id)
    audit(session, by, "set password", user.name)
    return user


def reset_password(session: Session, name: str, password_hash: str, by: Actor | None = None) -> str:
    """Without the old password, which a stranger may have used. Return what was done, in words."""
    user = set_password(session, name, password_hash, by)
    return f"Set the password of {user.name}." + _revoke_what_they_issued(session, user, by)


def set_role(session: Session, name: str, role: Role, by: Actor | None = None) -> str:
    """Return what was done, in words."""
    user = _someone_else(person_named(session, name), by)
    user.role = role
    if role not in (Role.ADMIN, Role.MODERATOR):
        _release_threads(session, user)
    audit(session, by, "changed role", f"{user.name} to {role}")
    revoked = "" if role == Role.ADMIN else _revoke_what_they_issued(session, user, by)
    return f"{user.name} now has the {role} role.{revoked}"


def remove_user(session: Session, name: str, by: Actor | None = None) -> str:
    """Return what was done, in words."""
    user = _someone_else(person_named(session, name), by)
    done = f"Removed {user.name}."
    _remove(session, user, "removed user", by)
    return done + _revoke_what_they_issued(session, user, by)


def remove_token(session: Session, name: str, by: Actor | None = None) -> None:
    _remove(session, token_named(session, name), "removed token", by)


def _add(session: Session, name: str, role: Role, password_hash: str | None) -> User:
    name = name.strip()
    if not name or len(name) > LONGEST_NAME or not name.isprintable():
        raise Refusal(f"A name needs 1 to {LONGEST_NAME} printable characters.")
    if find(session, name) or session.scalar(select(User).where(User.name == name)):
        raise Conflict(f"The name {name} is taken. Choose another.")
    user = User(name=name, role=role, password_hash=password_hash)
    session.add(user)
    session.flush()
    return user


def _someone_else(user: User, by: Actor | None) -> User:
    """This keeps the console from losing its last admin."""
    if by and by.id == user.id:
        raise Conflict("You cannot remove yourself or change your own role. Ask another admin.")
    return user


def _remove(session: Session, user: User, action: str, by: Actor | None) -> None:
    audit(session, by, action, user.name)
    revoke_all(session, user.id)
    _release_threads(session, user)
    # The new name frees the old one, and keeps a namesake from seeming to have done what this user did.
    user.name, user.password_hash, user.removed_at = f"{user.name} (removed, no. {user.id})", None, now()


def _revoke_what_they_issued(session: Session, admin: User, by: Actor | None) -> str:
    theirs = Credential.issuer_id == admin.id
    issued = select(Credential.kind, User).join(User, User.id == Credential.user_id).where(theirs)
    revoked = []
    for kind, holder in session.execute(issued.order_by(User.id)).all():
        if kind == CredentialKind.TOKEN:
            revoked.append(f"the token {holder.name}")
            _remove(session, holder, "removed token", by)
        else:
            revoked.append(f"the link for {holder.name}")
    session.execute(delete(Credential).where(theirs))
    return f" What they made has stopped working: {', '.join(revoked)}. Make new ones." if revoked else ""


def _release_threads(session: Session, user: User) -> None:
    threads = update(Conversation).execution_options(synchronize_session=False)
    session.execute(threads.where(Conversation.assignee_id == user.id).values(assignee_id=None))
    session.execute(threads.where(Conversation.holder_id == user.id).values(holder_id=None, held_until=None))
