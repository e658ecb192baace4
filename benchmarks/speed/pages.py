"""How long each kind of page and API call takes over HTTP, on a large line with every feature in use.

The line is filled by `big_line` and `research`, and served by `oletalk serve` on loopback.
With --database, it is filled only if it is empty, and is kept for the next run.
"""

import asyncio
import html
import re
import time
from datetime import timedelta
from statistics import median

from aiohttp import ClientSession
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from benchmarks.lines import Lines
from benchmarks.options import parsed
from benchmarks.research import CODED, add_research
from benchmarks.speed.big_line import fill
from bot.access import SESSION_COOKIE
from models.accounts import CredentialKind, Role, User
from models.base import now
from models.learning import CustomQuestion
from models.log import latest_message_id
from services.accounts.credentials import issue
from services.accounts.users import create_token
from services.operations.startup import open_database

LAST_WEEK, LAST_MONTH = ((now() - timedelta(days)).date() for days in (7, 30))
FILTERS = [
    f"since={LAST_MONTH}", "episode=week+52", "episode=week+2", "variety=jam", "channel=telegram",
    "tag=radio", "field=gender:female", "field=age:18-24", "field=place:place+300",
    "field=age:18-24&field=gender:male&field=place:place+9", "code=topic:law", "code=needs:code+30",
]  # fmt: skip
GROUPINGS = ["episode", "channel", "tag", "period", "field:age", "field:gender", "field:place"]
SEARCHES = [
    "na", "sasa", "clinic", "school+fees", "zzzqqq", "hai+na+the+ya", "%22na+the%22", "%22the+the%22",
    "my+friend+needs+help+with+school+fees+today", "niko+na+shida+ya+pesa+na+sina+kazi",
]  # fmt: skip


def under(start, *ends):
    return [start + end for end in ends]


PAGES = {
    "inbox": under(
        "/inbox", "", "?state=closed", "?variety=jam&sentiment=negative", "?tag=radio", "?answer=topic:law",
        "?answer=topic:none", "?answer=needs:code+30",
        "?answer=needs:code+5", "?channel=none", "?state=closed&channel=none",
        "?state=closed&tag=none", "?state=closed&answer=topic:none", "/answers",
    ),
    "thread": under(
        "/inbox/", "5000", "5000/suggestions", "1", "1?at=1", "messages/1/gloss",
        "reasons?" + "&".join(f"id={n}" for n in range(1, 51)),
    ),
    "search": under("/search?q=", *SEARCHES),
    "dashboard": under(
        "/insights?", "", *FILTERS, *under("by=", *GROUPINGS), "count=messages", "question=topic",
        *under("question=needs&", "", "by=episode", "by=field:age", "by=field:place"),
    ),
    "messages": under(
        "/insights/messages?", "", *FILTERS, "word=na", "word=clinic", "word=zzzqqq", "word=na&variety=jam",
        "spelling=the", "read_as=clinic", f"read_as=clinic&since={LAST_WEEK}",
        "question=topic&answer=law", "waited_from=7200", "suggestion=any",
    ),
    "broadcasts": under(
        "/broadcasts", "", "/new", "/consent", "/1", "/1/progress",
        *under("/1/people?group=", "reached", "wrote-back", "opted-out", "failed"),
    ),
    "themes": under("/insights/themes", "", "/1", "/1/groups/2"),
    "coding": under("/coding", "", "/needs", "/needs/quality"),
    "reports": under("/insights/reports", "", "/1", "/1/outline", "/1/quotes", "/1/totals.xlsx"),
    "files": under("/insights/", "episodes", "import", "export"),
    "learning": [
        "/label", "/sql", "/replies", "/replies/unmet",
        *under("/learning", "", "/disputes", "/players", "/dictionary", "/varieties", "/training", "/labels"),
        "/learning/questions/needs",
    ],
    "settings": under(
        "/admin", "", "/checklist", "/fields", "/follow-ups", "/follow-ups/1", "/channels", "/team", "/audit",
        "/automatic", "/danger", "/privacy", "/contacts/test-0000-0001",
    ),
    "api": [
        "/banners", "/metrics",
        *under("/api/v1/", "conversations", "messages", "messages?word=na", "fields", "statistics"),
    ],
}  # fmt: skip


def credentials(database):
    """An admin's, as headers."""
    with database.writing() as session:
        admin = session.scalar(select(User.id).filter_by(name="admin"))
        secret, token = issue(session, admin, CredentialKind.SESSION), create_token(session, Role.ADMIN)
    return {"Cookie": f"{SESSION_COOKIE}={secret}", "Authorization": f"Bearer {token}"}


async def timed(http, path):
    began = time.perf_counter()
    async with http.get(path, allow_redirects=False) as response:
        page = await response.read()
    assert response.status == 200, (path, page)
    return 1000 * (time.perf_counter() - began), page


async def live_updates(http):
    """The inbox's, at rest and after 5,000 texts."""
    _, inbox = await timed(http, "/inbox")
    path = html.unescape(re.search(r'data-watch="(.+?)"', inbox.decode())[1])
    return [path, re.sub(r"mark=(\d+)", lambda mark: f"mark={int(mark[1]) - 5000}", path)]


async def measure(http, kind, rounds):
    medians = []
    for path in PAGES[kind] + (await live_updates(http) if kind == "inbox" else []):
        first, *times = [(await timed(http, path))[0] for _ in range(1 + rounds)]
        medians.append(median(times))
        print(f"  {path[:70]:70} {medians[-1]:5.0f} ms; the first {first:.0f}", flush=True)
    print(f"{kind}: the middle page takes {median(medians):.0f} ms, and the slowest {max(medians):.0f}")


async def main(options):
    async with Lines(options.postgres) as lines:
        database = open_database(url := options.database or lines.new_database())
        if not await database.read(latest_message_id):
            fill(database, options.texts, options.count)
            add_research(database)
        tried = update(CustomQuestion).filter_by(key="needs").values(labels_tried=CODED)
        await database.write(Session.execute, tried)  # or the line would be training meanwhile
        headers = credentials(database)
        database.close()
        server = await lines.serve(url)
        async with ClientSession(server.url, headers=headers) as http:
            if "search" in options.only:
                await timed(http, "/search")  # which has the latest messages read for their meanings
            await asyncio.sleep(options.settle)
            for kind in options.only:
                await measure(http, kind, options.rounds)


if __name__ == "__main__":
    choices = {"postgres": False, "database": "", "count": 1_100_000, "only": tuple(PAGES)}
    asyncio.run(main(parsed(__doc__, "texts", **choices, rounds=7, settle=60)))
