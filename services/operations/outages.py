"""Noticing that a phone or a link has gone quiet. Nobody else would: the inbox only looks calm."""

import asyncio
import time
from collections.abc import Mapping

from models.database import Database
from services.channels import Channel, Watched
from services.core.state import JobState

GRACE_SECONDS = 90  # for a link to reconnect, or a phone to call a line that has just started


class Outages(JobState):
    key = "outages"
    reasons: dict[str, str] = {}  # noqa: RUF012  # by channel


class Watch:
    def __init__(self, database: Database, channels: Mapping[str, Channel]) -> None:
        self._database = database
        self._watched = {name: channel for name, channel in channels.items() if isinstance(channel, Watched)}
        self._since: dict[str, float] = {}

    async def look(self) -> None:
        """Sending goes on meanwhile: the channel may be only half down, and a reply may be urgent."""
        answers = await asyncio.gather(*(channel.outage() for channel in self._watched.values()))
        found = {name: reason for name, reason in zip(self._watched, answers, strict=True) if reason}
        moment, known = time.monotonic(), (await self._database.read(Outages.load)).reasons
        self._since = {name: self._since.get(name, moment) for name in found}
        lasting = {
            name: reason
            for name, reason in found.items()
            if name in known or moment - self._since[name] >= GRACE_SECONDS
        }
        if lasting != known:
            await self._database.write(Outages(reasons=lasting).save)
