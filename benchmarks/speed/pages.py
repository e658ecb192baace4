"""How long the inbox, a thread and search take over HTTP, on lines of two sizes.

Each line is filled by `big_line`, and served by `oletalk serve` on loopback.
"""

import asyncio
import html
import re
import time
from statistics import median

from aiohttp import ClientSession

from benchmarks.lines import Lines
from benchmarks.options import parsed
from benchmarks.speed.big_line import fill
from bot.access import SESSION_COOKIE
from models.accounts import CredentialKind
from services.accounts.credentials import issue
from services.insights import blocks
from services.operations.startup import open_database

ROUNDS = 15
PAGES = {
    "inbox": "/inbox",
    "inbox, closed": "/inbox?state=closed",
    "inbox, by variety and sentiment": "/inbox?variety=jam&sentiment=negative",
    "inbox, by a rare tag": "/inbox?tag=radio",
    "inbox, by a rare answer": "/inbox?answer=topic:law",
    "inbox, by an answer that none has": "/inbox?answer=topic:none",
    "inbox, by a filter that finds nothing": "/inbox?channel=none",
    "closed, by a filter that finds nothing": "/inbox?state=closed&channel=none",
    "closed, by a tag that none has": "/inbox?state=closed&tag=none",
    "closed, by an answer that none has": "/inbox?state=closed&answer=topic:none",
    "thread": "/inbox/5000",
    "the longest thread": "/inbox/1",
    "its start": "/inbox/1?at=1",
    "the words behind 50 answers": "/inbox/reasons?" + "&".join(f"id={n}" for n in range(1, 51)),
    "search, a common word": "/search?q=na",
    "search, a word with variants": "/search?q=sasa",
    "search, a rare word": "/search?q=clinic",
    "search, by meaning": "/search?q=school+fees",
    "search, no such word": "/search?q=zzzqqq",
    "search, common words seldom together": "/search?q=hai+na+the+ya",
    "search, a phrase of common words": "/search?q=%22na+the%22",
    "search, a phrase of the commonest word": "/search?q=%22the+the%22",
}


async def timed(http, path):
    began = time.perf_counter()
    async with http.get(path, allow_redirects=False) as response:
        page = await response.text()
    assert response.status == 200, (path, page)
    return 1000 * (time.perf_counter() - began), page


async def measure(url, lines):
    database = open_database(url)
    secret = database.transact(lambda session: issue(session, 1, CredentialKind.SESSION))
    database.close()
    server = await lines.serve(url)
    async with ClientSession(server.url, headers={"Cookie": f"{SESSION_COOKIE}={secret}"}) as http:
        _, inbox = await timed(http, "/inbox")
        update = html.unescape(re.search(r'data-watch="(.+?)"', inbox)[1])
        after_a_burst = re.sub(r"mark=(\d+)", lambda mark: f"mark={int(mark[1]) - 5000}", update)
        for name, path in (PAGES | {"live update": update, "after 5,000 texts": after_a_burst}).items():
            first, *times = [(await timed(http, path))[0] for _ in range(1 + ROUNDS)]
            print(
                f"  {name:40} median {median(times):6.1f} ms "
                f"({min(times):.1f} to {max(times):.1f}; the first {first:.0f})",
                flush=True,
            )


async def main(options):
    texts = options.texts
    for count in options.counts:
        async with Lines(options.postgres) as lines:
            url = lines.new_database()
            database = open_database(url)
            fill(database, texts, count)
            blocks.refresh(database)  # or the server would be packing a year for the dashboard meanwhile
            database.close()
            print(f"{count:,} messages on {'PostgreSQL' if options.postgres else 'SQLite'}")
            await measure(url, lines)


if __name__ == "__main__":
    asyncio.run(main(parsed(__doc__, "texts", postgres=False, counts=[110_000, 1_100_000])))
