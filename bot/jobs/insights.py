"""Keeps the dashboard's facts current, and readies it for its first visitor."""

import asyncio
import math
import time

from bot.console.pages import templates
from bot.line import Line
from services.core.background_jobs import BackgroundJob
from services.insights import blocks, disclosure
from services.insights.dashboard import choices, statistics
from services.insights.figures import StatisticsQuery

_SETTLING_SECONDS = 5  # the line's own start comes first
_RESTS, _LONGEST_REST_SECONDS = 20, 60  # every contact is judged each time, and answers may pour in
_TEMPLATES = ("dashboard", "layout", "parts", "shares", "timeline")


def jobs(line: Line) -> list[BackgroundJob]:
    async def refresh() -> None:
        for number in await asyncio.to_thread(blocks.work_to_do, line.database):
            began = time.monotonic()
            await asyncio.to_thread(blocks.repack, line.database, number)
            await asyncio.sleep(time.monotonic() - began)  # leaves half of a core to the webhooks

    async def judge_fields() -> None:
        began = time.monotonic()
        if await asyncio.to_thread(disclosure.refresh, line.database):
            await line.database.read(choices)  # reads the fields' columns again, before a visitor has to
            await asyncio.sleep(min(_RESTS * (time.monotonic() - began), _LONGEST_REST_SECONDS))

    async def warm_up() -> None:
        """Importing NumPy and compiling the queries and templates take longer than counting does."""
        await asyncio.sleep(_SETTLING_SECONDS)
        await line.database.read(statistics, StatisticsQuery())
        await line.database.read(choices)
        for name in _TEMPLATES:
            await asyncio.to_thread(templates.get_template, f"insights/{name}.html")

    return [
        BackgroundJob("packing facts", refresh, every=5),
        BackgroundJob("judging fields", judge_fields, every=2),
        BackgroundJob("readying the dashboard", warm_up, every=math.inf),
    ]
