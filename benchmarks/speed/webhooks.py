"""Signed webhooks stored and analysed per second, acknowledgement latency, memory and start-up.

Three rounds are flat out, and the last is at --rate a second. --usual times the usual build after each of
the three, and gives the ratio.
"""

import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from statistics import quantiles

import uvloop

from benchmarks.lines import PUBLIC_URL, Lines, deliver, megabytes, webhooks
from benchmarks.options import parsed
from services.operations.health import vitals
from services.operations.startup import open_database
from tests.harness import eventually
from tests.processes import Server

USUAL_COUNT = 1000


async def usual_rate(texts, lines):
    server, file = Server({}), Path(tempfile.mkdtemp(dir=lines.home), "usual.db")
    arguments = [str(server.port), str(file), lines.fakes.settings()["twilio_auth_token"], PUBLIC_URL]
    await server.start(command=[sys.executable, "-m", "benchmarks.usual_build", *arguments])
    try:
        requests, began = list(webhooks(texts, USUAL_COUNT)), time.perf_counter()
        await deliver([server], requests)
        return USUAL_COUNT / (time.perf_counter() - began)
    finally:
        await server.kill()


async def measure(options):
    texts = cycle(options.texts)
    async with Lines(options.postgres) as lines:
        url = lines.new_database()
        began, servers = time.perf_counter(), []
        for _ in range(options.processes):
            servers.append(await lines.serve(url))
            await deliver(servers[-1:], webhooks(texts, 1))
            print(f"start to first message accepted: {time.perf_counter() - began:.1f} s")
            began = time.perf_counter()
        database = open_database(url)
        lines.callback(database.close)

        async def analysed():
            return not (await database.read(vitals)).unanalysed_messages

        for per_second in (None, None, None, options.rate):
            await eventually(analysed)
            requests = list(webhooks(texts, options.count))
            began = time.perf_counter()
            latencies = await deliver(servers, requests, per_second)
            await eventually(analysed)
            rate, percentiles = options.count / (time.perf_counter() - began), quantiles(latencies, n=100)
            print(
                f"{f'at {per_second}/s' if per_second else 'flat out'}: "
                f"{rate:,.0f} stored and analysed a second, "
                f"acknowledged in {1000 * percentiles[49]:.1f} ms (p99 {1000 * percentiles[98]:.1f}), "
                f"{megabytes(servers[0].process.pid):.0f} MB a server"
            )
            if options.usual and not per_second:
                usual = await usual_rate(texts, lines)
                print(f"  {rate / usual:.1f} times the usual build's {usual:.0f}")


if __name__ == "__main__":
    options = parsed(__doc__, "texts", postgres=False, usual=False, processes=1, count=30_000, rate=1500)
    uvloop.run(measure(options))
