"""Suggestions and completions over HTTP, and the server's memory with every model loaded.

Each saved reply takes three of the texts as its examples. Every request is for a thread or draft that the
server has not seen.
"""

import asyncio
import random
import time
from statistics import quantiles

from aiohttp import ClientSession

from benchmarks.lines import Lines, megabytes
from benchmarks.options import parsed
from benchmarks.speed.big_line import fill
from models.accounts import Role
from services.accounts.users import create_token
from services.operations.startup import open_database
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content

THREADS = 500
DRAFTS = 30


async def report(name, calls):
    times = []
    for call in calls:
        began = time.perf_counter()
        async with call() as response:
            assert response.status == 200, await response.text()
            await response.read()
        times.append(1000 * (time.perf_counter() - began))
    cuts = quantiles(times[1:], n=100)
    print(f"  {name}: median {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms; the first {times[0]:.0f} ms")


async def measure(lines, sample, count):
    database = open_database(url := lines.new_database())
    fill(database, sample, 20_000)
    with database.reading() as session:
        query = "SELECT text, variety FROM messages WHERE direction = 'in' AND text != ''"
        texts = session.connection().exec_driver_sql(query).all()
    choose = random.Random(1).choices
    replies = [
        Content(title=str(n), wordings={"eng": f"Answer {n}"}, examples=[t for t, _ in choose(texts, k=3)])
        for n in range(count)
    ]
    catalogue.merge(database, replies)
    token = database.transact(lambda session: create_token(session, Role.MODERATOR))
    database.close()

    server = await lines.serve(url)
    async with ClientSession(f"{server.url}/api/v1/", headers={"Authorization": f"Bearer {token}"}) as http:
        print(f"{count:,} saved replies")
        threads = (f"conversations/{n + 1}/suggestions" for n in range(THREADS))
        await report("suggestions", (lambda path=path: http.get(path) for path in threads))
        keys = (
            {"text": text[:end], "variety": variety}
            for text, variety in choose(texts, k=DRAFTS)
            for end in range(len(text))
        )
        await report("completion", (lambda draft=draft: http.post("complete", json=draft) for draft in keys))
        await http.post("analyse", json={"texts": [text for text, _ in texts[:1000]], "explain": True})
        print(f"  {megabytes(server.process.pid):.0f} MB, with the analysis worker")


async def main(options):
    for count in options.replies:
        async with Lines() as lines:
            await measure(lines, options.texts, count)


if __name__ == "__main__":
    asyncio.run(main(parsed(__doc__, "texts", replies=[30, 10_000])))
