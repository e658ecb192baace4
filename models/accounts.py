"""Who may use the line, and what they did."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from models.base import NEVER_REUSE_IDS, Base, Id, now


class Role(StrEnum):
    ADMIN = "admin"
    MODERATOR = "moderator"
    ANALYST = "analyst"
    LABELLER = "labeller"


class CredentialKind(StrEnum):
    SESSION = "session"
    TOKEN = "token"
    LINK = "link"
    INVITATION = "invitation"  # lets its holder choose a password, once


class User(Base):
    """A person, or the holder of an API token. Removed users stay, as the authors of what they did."""

    __tablename__ = "users"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    password_hash: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    removed_at: Mapped[datetime | None]


class Credential(Base):
    __tablename__ = "credentials"

    digest: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id), index=True)
    issuer_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))  # the admin who was shown its secret
    expires_at: Mapped[datetime | None]


class Throttle(Base):
    """Recent guesses at a password, by one source or at one name."""

    __tablename__ = "throttles"

    key: Mapped[str] = mapped_column(primary_key=True)
    forgotten_at: Mapped[datetime] = mapped_column(index=True)  # each guess moves it later


class AuditEntry(Base):
    __tablename__ = "audit_log"

    id: Mapped[Id]
    created_at: Mapped[datetime] = mapped_column(default=now)
    user_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))  # null for the command line
    action: Mapped[str]
    detail: Mapped[str]


class Submission(Base):
    """A form that was sent, so that a repeat gets the first one's answer."""

    __tablename__ = "submissions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    target: Mapped[str | None]  # a digest of its path, if it must not cross with a colleague's
    started_at: Mapped[datetime] = mapped_column(default=now, index=True)
    finished_at: Mapped[datetime | None]
    answer: Mapped[str | None]  # encrypted, with a key that only the sender's browser can give
