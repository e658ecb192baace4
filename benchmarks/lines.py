"""Lines to measure, on loopback, and webhooks to load them with. Memory is read from Linux's /proc."""

import asyncio
import os
import re
import tempfile
import time
from contextlib import AsyncExitStack
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

from aiohttp.test_utils import TestServer

from tests.fakes.providers import FakeProviders
from tests.harness import twilio_form, twilio_signature
from tests.postgres import Postgres
from tests.processes import Server

CONNECTIONS = 64
PUBLIC_URL = "https://line.example.org"
MESSAGES_PER_CONTACT = 4


class Lines(AsyncExitStack):
    """Databases and servers in a temporary home, with fake providers. Leaving it removes them all."""

    def __init__(self, postgres=False):
        super().__init__()
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.fakes, self._postgres = FakeProviders(), postgres and Postgres()
        if postgres:
            self.callback(self._postgres.remove)

    async def __aenter__(self):
        providers = await self.enter_async_context(TestServer(self.fakes.app()))
        self.fakes.url = f"http://127.0.0.1:{providers.port}"
        return self

    def new_database(self, name="oletalk"):
        return self._postgres.new_database() if self._postgres else f"sqlite:///{self.home}/{name}.db"

    async def serve(self, url, **changes):
        settings = {"home": self.home, "database_url": url, "public_url": PUBLIC_URL}
        server = await Server(self.fakes.settings() | settings | changes).start()
        self.push_async_callback(server.kill)
        return server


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
            async with asyncio.timeout(30):
                await reader.readuntil(b"<Response/>")
            latencies.append(time.perf_counter() - began)
        writer.close()

    await asyncio.gather(*(work(servers[n % len(servers)].port) for n in range(CONNECTIONS)))
    return latencies


def children_of(pid):
    return " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()


def proportional_megabytes(pid):
    """As `megabytes`, but a page that several processes share is divided among them."""
    kilobytes = re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
    return sum(map(int, kilobytes)) * 1024 / 1e6 + sum(map(proportional_megabytes, children_of(pid)))


def resident_megabytes(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def megabytes(pid):
    """The resident memory of a process and its children."""
    return resident_megabytes(pid) + sum(map(megabytes, children_of(pid)))
