"""Limits on guessing passwords, kept in the database so that they hold across processes.

A browser that has signed in under a name before has an allowance of its own, so no stranger's guesses
can lock a moderator out of it.
"""

import hmac
import math
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from models.accounts import Throttle, User
from models.base import now
from services.accounts.users import name_key
from services.core.preferences import Identity
from services.language.errors import Refusal


class Allowance(NamedTuple):
    at_once: int
    then_every: timedelta


PER_NAME_AND_SOURCE = Allowance(5, timedelta(minutes=1))
PER_SOURCE = Allowance(30, timedelta(seconds=10))
PER_NAME = Allowance(30, timedelta(seconds=30))  # refills faster than one source can drain it


class Throttled(Refusal):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many tries. Wait {seconds} seconds, then try again.")
        self.seconds = seconds


@dataclass(frozen=True)
class Attempt:
    name: str
    source: str  # the network address that it came from
    device: str = ""  # what `device_mark` gave this browser before


def device_mark(session: Session, user: User, serial: str = "") -> str:
    """Changing the password voids it."""
    serial = serial or secrets.token_hex(8)
    return f"{serial}.{Identity.load(session).hashed('device', serial, user.id, user.password_hash)}"


def check(session: Session, attempt: Attempt, user: User | None) -> None:
    """Only reads, so that a flood of refused guesses never holds up the database's writer."""
    allowances = _allowances(session, attempt, user)
    for row in session.scalars(select(Throttle).where(Throttle.key.in_(allowances))):
        _refuse_if_spent(row, allowances[row.key])


def charge(session: Session, attempt: Attempt, user: User | None) -> None:
    """Count a guess before it is checked, so that guesses made at once are all counted."""
    session.execute(delete(Throttle).where(Throttle.forgotten_at < now()))
    for key, allowance in sorted(_allowances(session, attempt, user).items()):
        row = session.get(Throttle, key, with_for_update=True) or Throttle(key=key, forgotten_at=now())
        _refuse_if_spent(row, allowance)
        row.forgotten_at += allowance.then_every
        session.add(row)


def refund(session: Session, attempt: Attempt, user: User) -> None:
    for key, allowance in sorted(_allowances(session, attempt, user).items()):
        if row := session.get(Throttle, key, with_for_update=True):
            row.forgotten_at -= allowance.then_every


def _refuse_if_spent(row: Throttle, allowance: Allowance) -> None:
    wait = row.forgotten_at - now() - (allowance.at_once - 1) * allowance.then_every
    if wait > timedelta(0):
        raise Throttled(math.ceil(wait.total_seconds()))


def _allowances(session: Session, attempt: Attempt, user: User | None) -> dict[str, Allowance]:
    # Keys are hashed because people sometimes type their password where the name goes.
    key = Identity.load(session).hashed
    serial = attempt.device.partition(".")[0]
    genuine = user and attempt.device.isascii() and device_mark(session, user, serial)
    if genuine and hmac.compare_digest(attempt.device, genuine):
        return {key("guesses on device", serial): PER_NAME_AND_SOURCE}
    name = name_key(attempt.name)
    return {
        key("guesses at and from", name, attempt.source): PER_NAME_AND_SOURCE,
        key("guesses from", attempt.source): PER_SOURCE,
        key("guesses at", name): PER_NAME,
    }
