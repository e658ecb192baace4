"""Signed webhooks stored and analysed per second, acknowledgement latency, memory and start-up.

    python -m benchmarks webhooks TEXTS.jsonl [--postgres] [--processes 2] [--count 30000] [--usual]

Everything runs on loopback, against a line of its own. Memory is read from /proc, so it needs Linux.
"""

import argparse
import asyncio
import json
import os
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from itertools import cycle
from pathlib import Path
from statistics import quantiles
from urllib.parse import urlencode

import uvloop
from aiohttp.test_utils import TestServer

from services.operations.health import vitals
from services.operations.startup import open_database
from tests.fakes.providers import FakeProviders
from tests.harness import eventually, twilio_form, twilio_signature
from tests.postgres import Postgres
from tests.processes import Server

CONNECTIONS = 64
PUBLIC_URL = "https://line.example.org"
MESSAGES_PER_CONTACT = 4
USUAL_COUNT = 1000


def webhooks(texts, count):
    contacts = cycle(range(max(1, count // MESSAGES_PER_CONTACT)))
    for _ in range(count):
        form = twilio_form(
            next(texts), f"+2547{next(contacts):08d}", SmsStatus="received", ApiVersion="2010-04-01"
        )
        form |= {
            "SmsSid": form["MessageSid"],
            "SmsMessageSid": form["MessageSid"],
            "AccountSid": "AC" + "0" * 32,
        }
        body = urlencode(form)
        headers = twilio_signature(f"{PUBLIC_URL}/hooks/twilio", form) | {
            "Host": "line",
            "Content-Type": "application/x-www-form-urlencoded",
            "Content-Length": len(body),
        }
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        yield f"POST /hooks/twilio HTTP/1.1\r\n{head}\r\n{body}".encode()


async def deliver(servers, requests, per_second=None):
    """Return the latencies. At a set rate, each counts from when its request was due."""
    latencies, waiting, start = [], enumerate(requests), time.perf_counter()

    async def work(port):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for position, request in waiting:
            began = start + position / per_second if per_second else time.perf_counter()
            if per_second:
                await asyncio.sleep(began - time.perf_counter())
            writer.write(request)
            await asyncio.wait_for(reader.readuntil(b"<Response/>"), 30)
            latencies.append(time.perf_counter() - began)
        writer.close()

    await asyncio.gather(*(work(servers[n % len(servers)].port) for n in range(CONNECTIONS)))
    return latencies


def megabytes(pid):
    """The resident memory of a process and its children."""
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(map(megabytes, children))


async def usual_rate(texts, settings):
    server, file = Server({}), Path(tempfile.mkdtemp(dir=settings["home"]), "usual.db")
    arguments = [str(server.port), str(file), settings["twilio_auth_token"], PUBLIC_URL]
    await server.start(command=[sys.executable, "-m", "benchmarks.usual_build", *arguments])
    try:
        requests, began = list(webhooks(texts, USUAL_COUNT)), time.perf_counter()
        await deliver([server], requests)
        return USUAL_COUNT / (time.perf_counter() - began)
    finally:
        await server.kill()


async def measure(options):
    texts = cycle([json.loads(row)["text"] for row in options.texts.read_bytes().splitlines()])
    async with AsyncExitStack() as cleanup:
        home = cleanup.enter_context(tempfile.TemporaryDirectory())
        url = f"sqlite:///{home}/oletalk.db"
        if options.postgres:
            postgres = Postgres()
            cleanup.callback(postgres.remove)
            url = postgres.new_database()
        fakes = FakeProviders()
        fakes.url = f"http://127.0.0.1:{(await cleanup.enter_async_context(TestServer(fakes.app()))).port}"
        settings = fakes.settings() | {"home": home, "database_url": url, "public_url": PUBLIC_URL}

        began, servers = time.perf_counter(), []
        for _ in range(options.processes):
            servers.append(await Server(settings).start())
            cleanup.push_async_callback(servers[-1].kill)
            await deliver(servers[-1:], webhooks(texts, 1))
            print(f"start to first message accepted: {time.perf_counter() - began:.1f} s")
            began = time.perf_counter()
        database = open_database(url)
        cleanup.callback(database.close)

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
                usual = await usual_rate(texts, settings)
                print(f"  {rate / usual:.1f} times the usual build's {usual:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--usual", action="store_true", help="time the usual build after each round")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--count", type=int, default=30_000)
    parser.add_argument("--rate", type=int, default=1500, help="messages a second in the last, paced run")
    uvloop.run(measure(parser.parse_args()))
