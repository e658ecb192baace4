"""Telling the team of what cannot wait: an unclaimed urgent thread, or a paused or quiet channel.

An alert never holds a message's text, a pseudonym or an address.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection
from datetime import timedelta
from enum import StrEnum
from itertools import product, starmap
from typing import NamedTuple

from pydantic import Field, HttpUrl, field_validator
from sqlalchemy import delete, insert, select, tuple_, update
from sqlalchemy.orm import Session

from models.auto_replies import Alert
from models.base import now
from models.database import Database
from models.log import WAITS_URGENTLY, Conversation, is_unclaimed
from services.channels import CHANNEL_NAMES
from services.core.errors import Unavailable
from services.core.preferences import Preferences, Profile
from services.operations.outages import Outages
from services.outbox import pauses

RETRY_AFTER = timedelta(seconds=30)
_AT_ONCE = 1000
_LINKS_SHOWN = 5
_URGENT, _PAUSED, _QUIET = "urgent ", "paused ", "quiet "


class Target(StrEnum):
    TELEGRAM = "telegram"
    WEBHOOK = "webhook"


class Alerting(Preferences):
    key = "alerting"
    telegram_chat: str = ""
    webhook: HttpUrl | None = Field(None, repr=False)
    after_minutes: int = Field(2, ge=0, le=24 * 60)

    @field_validator("telegram_chat")
    @classmethod
    def _chat_id(cls, chat: str) -> str:
        chat = chat.strip().removeprefix("telegram:")
        if chat and not re.fullmatch(r"-?[0-9]{1,18}", chat):
            raise ValueError("Give the Telegram chat's number, such as -1001234567890, and not its name")
        return chat

    @property
    def targets(self) -> dict[Target, str]:
        addresses = {Target.TELEGRAM: self.telegram_chat, Target.WEBHOOK: str(self.webhook or "")}
        return {target: address for target, address in addresses.items() if address}


class Bulletin(NamedTuple):
    """All that is due for one target, as one message."""

    text: str
    urgent: tuple[int, ...] = ()
    paused: tuple[str, ...] = ()
    quiet: tuple[str, ...] = ()


Deliver = Callable[[Target, str, Bulletin], Awaitable[None]]
"""Sends a bulletin to a target at its address, or raises `Unavailable`."""

Key = tuple[str, str]  # cause and target


async def raise_alerts(database: Database, deliver: Deliver, public_url: str | None) -> None:
    """One round. An alert is marked after it is sent, so a crash in between repeats it and cannot lose it."""
    if any(changes := await database.read(_changes)):
        await database.write(_note, *changes)

    async def tell(target: Target, address: str) -> None:
        if causes := await database.read(_due, target):
            problem = None
            try:
                await deliver(target, address, await database.read(_bulletin, causes, public_url))
            except Unavailable as refusal:
                problem = str(refusal)
            await database.write(_mark, target, causes, problem)

    await asyncio.gather(*starmap(tell, (await database.read(Alerting.load)).targets.items()))


def trial(session: Session) -> Bulletin:
    return Bulletin(f"{Profile.load(session).name}: this is a test. Alerts will arrive here.")


def problems(session: Session) -> list[str]:
    """Why alerts that are due have not gone."""
    return list(filter(None, session.scalars(select(Alert.problem).distinct().order_by(Alert.problem))))


def _changes(session: Session) -> tuple[list[Key], list[Key]]:
    """Alerts that have a new cause, and those whose cause has ended."""
    unclaimed = select(Conversation.id).where(WAITS_URGENTLY, is_unclaimed())
    causes = [f"{_PAUSED}{pause.channel}" for pause in pauses.current(session)]
    causes += (f"{_QUIET}{channel}" for channel in Outages.load(session).reasons)
    causes += (f"{_URGENT}{number}" for number in session.scalars(unclaimed))
    wanted = set(product(causes, map(str, Alerting.load(session).targets)))
    known = {(cause, target) for cause, target in session.execute(select(Alert.cause, Alert.target))}
    return sorted(wanted - known)[:_AT_ONCE], sorted(known - wanted)[:_AT_ONCE]


def _note(session: Session, begun: Collection[Key], ended: Collection[Key]) -> None:
    session.execute(delete(Alert).where(tuple_(Alert.cause, Alert.target).in_(ended)))
    if rows := [{"cause": cause, "target": target, "due_at": now()} for cause, target in begun]:
        session.execute(insert(Alert), rows)


def _due(session: Session, target: Target) -> list[str]:
    """The team's wait is added here and never stored, so that a change applies to what already waits."""
    waited = Alert.due_at <= now() - timedelta(minutes=Alerting.load(session).after_minutes)
    needs_no_wait = ~Alert.cause.startswith(_URGENT) | Alert.problem.is_not(None)
    due = select(Alert.cause).where(Alert.target == target, Alert.due_at <= now(), waited | needs_no_wait)
    return list(session.scalars(due.order_by(Alert.due_at).limit(_AT_ONCE)))


def _mark(session: Session, target: Target, causes: Collection[str], problem: str | None) -> None:
    tried = update(Alert).where(Alert.target == target, Alert.cause.in_(causes))
    session.execute(tried.values(due_at=now() + RETRY_AFTER if problem else None, problem=problem))


def _bulletin(session: Session, causes: Collection[str], public_url: str | None) -> Bulletin:
    urgent = sorted(int(cause.removeprefix(_URGENT)) for cause in causes if cause.startswith(_URGENT))
    paused = [pause for pause in pauses.current(session) if f"{_PAUSED}{pause.channel}" in causes]
    name, site, lines = Profile.load(session).name, public_url or "", []
    if urgent:
        waiting = (
            "An urgent conversation is" if len(urgent) == 1 else f"{len(urgent):,} urgent conversations are"
        )
        lines.append(f"{name}: {waiting} waiting, unclaimed.")
        lines += (f"{site}/inbox/{number}" for number in urgent[:_LINKS_SHOWN])
    for pause in paused:
        where = (CHANNEL_NAMES | {pauses.EVERY_CHANNEL: "every channel"}).get(pause.channel, pause.channel)
        lines += (f"{name}: Sending is paused on {where}. {pause.reason}", f"{site}/admin/channels")
    reasons = Outages.load(session).reasons
    quiet = tuple(channel for channel in reasons if f"{_QUIET}{channel}" in causes)
    for channel in quiet:
        where = CHANNEL_NAMES.get(channel, channel)
        lines += (f"{name}: {where} has gone quiet. {reasons[channel]}", f"{site}/admin/channels")
    return Bulletin("\n".join(lines), tuple(urgent), tuple(pause.channel for pause in paused), quiet)
