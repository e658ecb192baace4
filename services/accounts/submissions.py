"""The forms that were sent lately, and their answers, where every process can see them."""

import hmac
from base64 import urlsafe_b64encode
from datetime import datetime, timedelta

from cryptography.fernet import Fernet
from sqlalchemy import delete, or_, select, update
from sqlalchemy.orm import Session

from models.accounts import CredentialKind, Submission
from models.base import now
from services.accounts.credentials import LIFETIMES
from services.core.errors import Conflict

KEPT = LIFETIMES[CredentialKind.SESSION]
LONGEST_WORK = timedelta(minutes=1)


class Ticket:
    """Made from a form and the random key that came with it. Neither is stored."""

    def __init__(self, key: bytes, form: bytes) -> None:
        self.digest = hmac.digest(key, b"name " + form, "sha256").hex()
        self.cipher = Fernet(urlsafe_b64encode(hmac.digest(key, b"cipher " + form, "sha256")))


def is_known(session: Session, ticket: Ticket) -> bool:
    return session.get(Submission, ticket.digest) is not None


def begin(session: Session, ticket: Ticket, target: str | None) -> bool:
    """False for a repeat."""
    session.execute(delete(Submission).where(Submission.started_at < now() - KEPT))
    if is_known(session, ticket):
        return False
    session.add(Submission(digest=ticket.digest, target=target))
    return True


def has_crossed(session: Session, ticket: Ticket, target: str, read_at: datetime) -> bool:
    """Whether another form went to the same place after this one's page was read.

    Ask once `begin` is committed: then, of two that come together, at least one sees the other.
    """
    under_way = Submission.finished_at.is_(None) & (Submission.started_at > now() - LONGEST_WORK)
    others = select(Submission.digest).where(Submission.target == target, Submission.digest != ticket.digest)
    since = or_(under_way, Submission.finished_at.between(read_at, now()))
    return session.scalar(others.where(since).limit(1)) is not None


def finish(session: Session, ticket: Ticket, answer: bytes) -> None:
    done = {"finished_at": now(), "answer": ticket.cipher.encrypt(answer).decode()}
    session.execute(update(Submission).filter_by(digest=ticket.digest).values(done))


def forget(session: Session, ticket: Ticket) -> None:
    session.execute(delete(Submission).filter_by(digest=ticket.digest))


def first_answer(session: Session, ticket: Ticket) -> bytes | None:
    """None until there is one."""
    first = session.get(Submission, ticket.digest)
    if first and first.answer:
        return ticket.cipher.decrypt(first.answer)
    if first and now() - first.started_at > LONGEST_WORK:
        raise Conflict("The line began this, and has not finished. See if it was done before you try again.")
    return None
