"""How long each action of the coding page takes over HTTP, for one episode of a large line.

CPU is the server's alone, whose other background work is off.
A twentieth of the episode is copies of one text.
"""

import asyncio
import os
import random
import time
from collections import defaultdict
from datetime import timedelta
from statistics import median
from unittest.mock import patch

from aiohttp.test_utils import TestServer
from sqlalchemy import func, insert, literal, null, select

from benchmarks.lines import Lines, children_of, megabytes
from benchmarks.options import parsed
from bot.app import create_app
from bot.settings import Settings
from models.log import Message
from services.operations.startup import open_database
from services.questions.codes import MOST_AT_ONCE, set_codes
from tests.coders import AIRED, Coder, air
from tests.harness import RunningLine, eventually

ROUNDS = 5
CODED = 2000
COPIED = "Thank you"


def fill(url, options, codes):
    """Returns the number of the copied text."""
    database, texts = open_database(url), random.Random(1).sample(options.texts, options.episode)
    ids = air(database, [text if n % 20 else COPIED for n, text in enumerate(texts)], codes)
    with database.writing() as session:
        same = [Message.conversation_id, Message.direction, Message.kind, Message.origin, Message.status]
        names = [*(column.key for column in same), "text", "masking", "created_at"]
        for day in range(1, options.line // options.episode):
            earlier = literal(AIRED - timedelta(days=day), Message.created_at.type)
            again = select(*same, Message.text, null(), earlier).where(Message.id <= ids[-1])
            session.execute(insert(Message).from_select(names, again))
        coded = [number for n, number in enumerate(ids) if n % 20][:CODED]
        for start in range(0, CODED, MOST_AT_ONCE):
            some = coded[start : start + MOST_AT_ONCE]
            set_codes(session, "needs", {number: random.sample(codes, 2) for number in some}, None)
        print(f"{session.scalar(select(func.count(Message.id))):,} messages, {CODED:,} of them coded")
    database.close()
    return ids[0]


async def measure(line, codes, copied):
    coder, times = Coder(await line.console("analyst")), defaultdict(list)

    async def timed(name, work):
        began, used = time.perf_counter(), time.process_time()
        result = await work
        times[name].append((1000 * (time.perf_counter() - began), 1000 * (time.process_time() - used)))
        return result

    async def has(check):
        return check((await coder.screen())["progress"])

    def answers(cards):
        return {card["id"]: random.sample(codes, 2) for card in cards}

    await timed("until the first list", coder.cards())
    await timed("then, until all is read", eventually(lambda: has(lambda found: not found["is_reading"])))
    for _ in range(ROUNDS):
        await timed("the page", coder.http.get("/coding/needs"))
        before = await timed("the next list", coder.screen())
        first, *others = before["cards"]
        await timed("confirm one", coder.decide(given := answers([first])))
        await timed("undo", coder.decide({first["id"]: None}, seen=given[first["id"]]))
        await timed("confirm a list", coder.decide(answers(others)))
        left = before["progress"]["texts_left"] - len(others)
        await timed(
            "until it has learned", eventually(lambda left=left: has(lambda p: p["texts_left"] <= left))
        )
        await timed("more like this", coder.cards(like=first["id"]))
        await timed("with some words", coder.cards(words="the na"))
        await timed(
            "glosses", coder.http.get("/coding/needs/glosses", params=[("id", c["id"]) for c in others])
        )
        sample = await timed("the random sample", coder.cards(view="sample"))
        await timed("confirm a list of it", coder.decide(answers(sample[1:]), blind=True))
        await timed("what is coded", coder.cards(view="coded"))
        await timed("differences", coder.cards(view="differences"))
        await timed("how good it is", coder.http.get("/coding/needs/quality"))
    seen = line.value("SELECT corrected FROM answers WHERE message_id = :id", id=copied)
    await timed("change the copied text", coder.decide({copied: codes[:1]}, seen=seen and seen.split("; ")))
    for name, taken in times.items():
        waits, used = zip(*taken, strict=True)
        print(f"{name:26} median {median(waits):6.0f} ms, most {max(waits):6.0f}; CPU {median(used):4.0f}")
    print(f"The ranking process takes {sum(map(megabytes, children_of(os.getpid()))):.0f} MB")


async def main(options):
    codes = [f"code {number}" for number in range(options.codes)]
    async with Lines(options.postgres) as lines:
        copied = fill(url := lines.new_database(), options, codes)
        settings = Settings(home=lines.home, database_url=url)
        with patch("bot.app._housekeeping", return_value=[]):
            app = create_app(settings, analysing=False)
            server = await lines.enter_async_context(TestServer(app))
        await measure(RunningLine(app, f"http://127.0.0.1:{server.port}", None, lines), codes, copied)


if __name__ == "__main__":
    asyncio.run(main(parsed(__doc__, "texts", postgres=False, episode=20_000, line=1_000_000, codes=30)))
