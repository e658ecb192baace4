"""The wait for suggestions while a burst of texts arrives, and while the line catches up with it.

A moderator opens the latest thread ten times a second. The encoder takes part if it is installed.
"""

import asyncio
import random
import time
from itertools import cycle
from statistics import quantiles

from aiohttp import ClientSession
from sqlalchemy import func, select

from benchmarks.lines import Lines, deliver, megabytes, webhooks
from benchmarks.options import parsed
from models.accounts import Role
from models.log import Message
from models.vectors import MessageVector
from services.accounts.users import create_token
from services.operations.startup import open_database
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content

REPLIES, EXAMPLES = 30, 5
WARM_UP_SECONDS, AFTERMATH_SECONDS = 15, 15
PAUSE_SECONDS = 0.1
LATEST_THREAD = select(Message.conversation_id).order_by(Message.id.desc()).limit(1)


async def waits(http, database, until):
    found = []
    while not until.done():
        thread = await database.read(lambda session: session.scalar(LATEST_THREAD))
        began = time.perf_counter()
        async with http.get(f"conversations/{thread}/suggestions") as response:
            assert (await response.json())["items"]
        found.append(1000 * (time.perf_counter() - began))
        await asyncio.sleep(PAUSE_SECONDS)
    await until
    return found


def report(name, times):
    cuts = quantiles(times, n=100, method="inclusive")
    print(f"{name}: median {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms, of {len(times)} requests")


async def main(options):
    chance = random.Random(1)
    texts = cycle(chance.sample(options.texts, len(options.texts)))
    async with Lines() as lines:
        database = open_database(url := lines.new_database())
        lines.callback(database.close)
        examples = (chance.sample(options.texts, EXAMPLES) for _ in range(REPLIES))
        replies = [
            Content(title=str(n), wordings={"eng": f"Answer {n}"}, examples=e) for n, e in enumerate(examples)
        ]
        catalogue.merge(database, replies)
        token = database.transact(lambda session: create_token(session, Role.MODERATOR))
        server, burst = await lines.serve(url), list(webhooks(texts, options.burst))
        await deliver([server], webhooks(texts, 1))

        async with ClientSession(
            f"{server.url}/api/v1/", headers={"Authorization": f"Bearer {token}"}
        ) as http:

            async def during(work):
                return await waits(http, database, asyncio.create_task(work))

            await during(asyncio.sleep(WARM_UP_SECONDS))
            report(
                f"While {len(burst):,} texts arrive",
                await during(deliver([server], burst, options.per_second)),
            )
            report(f"In the next {AFTERMATH_SECONDS} s", await during(asyncio.sleep(AFTERMATH_SECONDS)))
        encoded = await database.read(
            lambda session: session.scalar(select(func.count(MessageVector.message_id)))
        )
        print(f"{encoded:,} messages encoded by then; {megabytes(server.process.pid):.0f} MB in all")


if __name__ == "__main__":
    asyncio.run(main(parsed(__doc__, "texts", burst=5000, per_second=500)))
