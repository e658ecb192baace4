"""Time and memory of the word survey, its pages and `oletalk embeddings` on a large line.

Fill the database first with `big_line`, at 110,000 and at 1,100,000 messages.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import AsyncExitStack
from statistics import median

from aiohttp.test_utils import TestServer

from benchmarks.options import parsed
from bot.app import create_app
from bot.settings import Settings
from services.operations.startup import open_database
from tests.harness import RunningLine
from tests.processes import OLETALK

VISITS = 7


def measure(name, command, url):
    start = time.monotonic()
    environment = os.environ | {"OLETALK_DATABASE_URL": url, "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=environment
    ) as child:
        os.write(child.stdin.fileno(), f"{json.dumps([url])}\n".encode())
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{name} failed"
    print(
        f"{name}: {time.monotonic() - start:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU seconds,",
        f"at most {usage.ru_maxrss // 1024} MB",
        flush=True,
    )


async def time_pages(url):
    async with AsyncExitStack() as cleanup:
        app = create_app(Settings(database_url=url), analysing=False)
        server = await cleanup.enter_async_context(TestServer(app))
        line = RunningLine(app, str(server.make_url("")), None, cleanup)
        analyst = await line.console("analyst")
        common = line.value("SELECT word FROM listed_loans ORDER BY english_people DESC")
        lists = ("", "?q=ma", "?rising=true", "?variety=trf", "?page=100", "/borrowing")
        for path in (*(f"/words{query}" for query in lists), f"/words/word/{common}"):
            times = []
            for _ in range(VISITS):
                start = time.monotonic()
                response = await analyst.get(path)
                assert response.ok
                assert "Surveying" not in await response.text()
                times.append(time.monotonic() - start)
            print(f"{path}: {1000 * median(times):.0f} ms", flush=True)


def main(url):
    open_database(url).close()
    measure("Survey", [sys.executable, "-m", "services.words.survey"], url)
    asyncio.run(time_pages(url))
    for method in ("word2vec", "subword"):
        measure(f"embeddings --method {method}", [OLETALK, "embeddings", "--method", method], url)


if __name__ == "__main__":
    main(parsed(__doc__, "database").database)
