"""The memory of a line that uses everything, its children included, as each feature is first used.

The peak is the highest of ten readings a second during that step, and is also given for each process.
Libraries that several processes share are counted in each, and then again only once.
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

from benchmarks.lines import (
    Lines,
    children_of,
    deliver,
    megabytes,
    proportional_megabytes,
    resident_megabytes,
    webhooks,
)
from benchmarks.options import parsed
from benchmarks.research import CODES, EPISODES, add_research
from benchmarks.speed.big_line import fill
from benchmarks.speed.pages import PAGES, credentials
from services.operations.startup import open_database
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content
from tests.broadcasts import press, write
from tests.coders import Coder
from tests.processes import OLETALK

BURST = 30_000
THREADS = 100
LABELS = 2000
ANSWERING_SECONDS = 40  # the line looks for new labels every 20


def prepare(home, texts, count, replies):
    """Return an admin's headers."""
    database, choose = open_database(f"sqlite:///{home}/oletalk.db"), random.Random(1).choices
    fill(database, texts, count)
    add_research(database)
    contents = (
        Content(title=str(n), wordings={"eng": f"Answer {n}"}, examples=choose(texts, k=3))
        for n in range(replies)
    )
    catalogue.merge(database, list(contents))
    headers = credentials(database)
    database.close()
    return headers


class Team:
    def __init__(self, server, http, home, texts):
        self.server, self.http, self.home, self.texts = server, http, home, texts

    async def get(self, *paths):
        for path in paths:
            async with self.http.get(path) as response:
                page = await response.text(errors="replace")
        return page

    async def post(self, path, **body):
        async with self.http.post(path, **body) as response:
            await response.read()
        return response.url.path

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
        await self.get("/insights", "/insights/messages", "/label", "/learning", *PAGES["reports"])
        await self.post("/sql", data={"sql": "SELECT variety, count(*) FROM message_log GROUP BY 1"})
        for start in range(0, len(self.texts), 1000):
            await self.post("/api/v1/analyse", json={"texts": self.texts[start : start + 1000]})

    async def broadcasting(self):
        path = await write(self.http, **{"wording.und": "Join us tonight."})
        await self.get(*PAGES["broadcasts"], path)
        await press(self.http, path, "start")

    async def finding_themes(self):
        path = await self.post("/insights/themes")
        while await self.get(f"{path}/state") == '"waiting"':  # noqa: ASYNC110
            await asyncio.sleep(1)
        await self.get(path)

    async def coding(self):
        coder = Coder(self.http)
        for _ in range(5):
            cards = await coder.cards(episode=EPISODES[-1])
            decisions = json.dumps([{"id": card["id"], "codes": CODES[:1], "seen": None} for card in cards])
            await coder.post("decisions", episode=EPISODES[-1], decisions=decisions)
        await asyncio.sleep(ANSWERING_SECONDS)  # while it reads the rest of the episode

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


def by_process(pid):
    commands = {child: Path(f"/proc/{child}/cmdline").read_text().split("\0") for child in children_of(pid)}
    # Until a new child has its own command, it shows its parent's memory.
    sizes = {words[3]: megabytes(child) for child, words in commands.items() if "-m" in words}
    return {"server": resident_megabytes(pid), **sizes}


async def report(step, pid):
    task, peak, once = asyncio.create_task(step()), {}, 0
    while not task.done():
        with suppress(OSError):  # a child has just ended
            if sum((sizes := by_process(pid)).values()) > sum(peak.values()):
                peak, once = sizes, proportional_megabytes(pid)
        await asyncio.sleep(0.1)
    task.result()
    name, parts = step.__name__.replace("_", " "), ", ".join(f"{k} {mb:.0f}" for k, mb in peak.items())
    print(
        f"{name:20} {megabytes(pid):4.0f} MB after, {sum(peak.values()):4.0f} at the peak",
        f"({once:4.0f} with shared pages once): {parts}",
        flush=True,
    )


async def measure(options):
    async with Lines() as lines:
        headers = prepare(lines.home, options.texts, options.count, options.replies)
        server = await lines.serve(lines.new_database())
        async with ClientSession(server.url, headers=headers, raise_for_status=True) as http:
            team = Team(server, http, str(lines.home), options.texts)
            for step in (
                team.waiting, team.taking_a_burst, team.moderating, team.studying, team.broadcasting,
                team.finding_themes, team.learning_a_question, team.surveying_words, team.coding,
            ):  # fmt: skip
                await report(step, server.process.pid)


if __name__ == "__main__":
    asyncio.run(measure(parsed(__doc__, "texts", count=1_100_000, replies=10_000)))
