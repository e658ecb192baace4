"""The memory of a line that uses everything, its children included, as each feature is first used.

The peak is the highest of ten readings a second during that step.
"""

import asyncio
import json
import os
import random
import re
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from aiohttp import ClientSession

from benchmarks.lines import Lines, deliver, megabytes, webhooks
from benchmarks.options import parsed
from benchmarks.speed.big_line import fill
from bot.access import SESSION_COOKIE
from models.accounts import CredentialKind, Role
from services.accounts.credentials import issue
from services.accounts.users import add_user, create_token
from services.insights import blocks
from services.operations.startup import open_database
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content
from tests.processes import OLETALK

BURST = 80_000
THREADS = 200
LABELS = 2000
ANSWERING_SECONDS = 60  # the line looks for new labels every 20


def prepare(home, texts, count, replies):
    """Return an admin's session and token."""
    database, choose = open_database(f"sqlite:///{home}/oletalk.db"), random.Random(1).choices
    fill(database, texts, count)
    blocks.refresh(database)
    contents = (
        Content(title=str(n), wordings={"eng": f"Answer {n}"}, examples=choose(texts, k=3))
        for n in range(replies)
    )
    catalogue.merge(database, list(contents))
    with database.writing() as session:
        admin = add_user(session, "admin", Role.ADMIN, None)
        secrets = issue(session, admin.id, CredentialKind.SESSION), create_token(session, Role.ADMIN)
    database.close()
    return secrets


class Team:
    def __init__(self, server, http, home, texts):
        self.server, self.http, self.home, self.texts = server, http, home, texts

    async def get(self, *paths):
        for path in paths:
            async with self.http.get(path) as response:
                page = await response.text()
        return page

    async def post(self, path, **body):
        async with self.http.post(path, **body) as response:
            await response.read()

    async def waiting(self):
        await asyncio.sleep(10)

    async def taking_a_burst(self):
        await deliver([self.server], list(webhooks(cycle(self.texts), BURST)))

    async def moderating(self):
        self.http.headers["X-CSRF-Token"] = re.search(r'"csrf" content="(\w+)', await self.get("/inbox"))[1]
        for number, text in enumerate(self.texts[:THREADS], 1):
            await self.get(f"/inbox/{number}", f"/inbox/{number}/suggestions", f"/inbox/reasons?id={number}")
            await self.post("/inbox/hints", data={"text": text[:20], "conversation": number})
        await self.get("/search?q=sasa", "/replies")
        await self.post("/inbox/tone-marks", data={"text": "bawo ni"})

    async def studying(self):
        await self.get("/insights", "/insights/messages", "/label", "/learning")
        await self.post("/sql", data={"sql": "SELECT variety, count(*) FROM message_log GROUP BY 1"})
        for start in range(0, len(self.texts), 1000):
            await self.post("/api/v1/analyse", json={"texts": self.texts[start : start + 1000]})

    async def learning_a_question(self):
        rows = (
            {"text": text, "topic": "money" if len(text) > 80 else "health"} for text in self.texts[:LABELS]
        )
        file = Path(self.home, "labels.jsonl")
        await asyncio.to_thread(file.write_text, "\n".join(map(json.dumps, rows)))
        importer = await asyncio.create_subprocess_exec(
            OLETALK,
            "import",
            file,
            env=os.environ | {"OLETALK_HOME": self.home},
            stdout=asyncio.subprocess.DEVNULL,
        )
        assert await importer.wait() == 0
        await asyncio.sleep(ANSWERING_SECONDS)

    async def surveying_words(self):
        await self.get("/words")
        while await self.get("/words/progress") != "null":  # noqa: ASYNC110
            await asyncio.sleep(1)
        await self.get("/words", "/words/borrowing", "/words/word/na")


async def report(step, pid):
    task, peak = asyncio.create_task(step()), 0
    while not task.done():
        with suppress(OSError):  # a child has just ended
            peak = max(peak, megabytes(pid))
        await asyncio.sleep(0.1)
    task.result()
    peak = max(peak, after := megabytes(pid))
    print(
        f"{step.__name__.replace('_', ' '):20} {after:4.0f} MB after, {peak:4.0f} at the peak",
        flush=True,
    )


async def measure(options):
    async with Lines() as lines:
        session, token = prepare(lines.home, options.texts, options.count, options.replies)
        headers = {"Cookie": f"{SESSION_COOKIE}={session}", "Authorization": f"Bearer {token}"}
        server = await lines.serve(lines.new_database())
        async with ClientSession(server.url, headers=headers, raise_for_status=True) as http:
            team = Team(server, http, str(lines.home), options.texts)
            for step in (
                team.waiting, team.taking_a_burst, team.moderating, team.studying,
                team.learning_a_question, team.surveying_words, team.taking_a_burst,
            ):  # fmt: skip
                await report(step, server.process.pid)


if __name__ == "__main__":
    asyncio.run(measure(parsed(__doc__, "texts", count=1_100_000, replies=10_000)))
