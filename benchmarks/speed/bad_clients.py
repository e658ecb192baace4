"""What crowds of bad clients do to a line that has a cap on its memory, while good messages keep coming.

It starts its own line and fake providers on loopback, and needs Linux. Each crowd meets a fresh line.
"""

import asyncio
import gzip
import re
import resource
import socket
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from aiohttp import ClientError, ClientSession, ClientTimeout

from benchmarks.lines import PUBLIC_URL, Lines
from benchmarks.options import parsed
from bot.access import STRANGERS_BODY_BYTES
from bot.app import MAX_HEADERS
from tests.fakes.providers import TELEGRAM_SECRET
from tests.harness import twilio_form, twilio_signature

PATIENCE_SECONDS = 90
FORM = "Content-Type: application/x-www-form-urlencoded\r\nX-Twilio-Signature: x\r\n"
TELEGRAM = f"Content-Type: application/json\r\nX-Telegram-Bot-Api-Secret-Token: {TELEGRAM_SECRET}\r\n"
MULTIPART = "Content-Type: multipart/form-data; boundary=b\r\n"
PART = b'--b\r\nContent-Disposition: form-data; name="a"; filename="a"\r\n\r\n1\r\n'


def post(path, headers, body, withheld=0):
    head = f"POST {path} HTTP/1.1\r\nHost: line\r\n{headers}Content-Length: {len(body) + withheld}\r\n\r\n"
    return head.encode() + body


def crowds():
    """What each client sends at once, and then what it sends every second."""
    bomb, gzipped = gzip.compress(b"a=" + b"b" * 2**28), "Content-Encoding: gzip\r\n"
    long_headers = "".join(f"X-{n}: {'a' * 8000}\r\n" for n in range(MAX_HEADERS - 4))
    most = STRANGERS_BODY_BYTES - 1000
    for path in ("/hooks/twilio", "/sign-in"):
        yield f"{path}: oversized", post(path, FORM, b"a=" + b"b" * 2**22), b""
        yield f"{path}: inflates", post(path, FORM + gzipped, bomb), b""
        yield f"{path}: the most escapes", post(path, FORM, b"a=" + b"%41" * (most // 3)), b""
        yield f"{path}: the most, then a trickle", post(path, FORM, b"a" * most, withheld=999), b"a"
    yield "/sign-in: many files", post("/sign-in", MULTIPART, PART * 900 + b"--b--\r\n"), b""
    yield "/hooks/telegram: nested", post("/hooks/telegram", TELEGRAM, b"[" * 500_000), b""
    yield "silence", b"", b""
    yield "a trickle of headers", b"GET /healthz HTTP/1.1\r\nX: ", b"a"
    yield "the most headers, then a trickle", f"GET /healthz HTTP/1.1\r\n{long_headers}X: ".encode(), b"a"
    yield "never reads", b"GET /static/base.css HTTP/1.1\r\nHost: line\r\n\r\n" * 2000, None


async def bad_client(port, opening, trickle):
    """The status that it gets, or how else it ends."""
    loop = asyncio.get_running_loop()

    async def send():
        with suppress(OSError):
            await loop.sock_sendall(connection, opening)
            while trickle:
                await asyncio.sleep(1)
                await loop.sock_sendall(connection, trickle)

    with socket.socket() as connection:
        connection.setblocking(False)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        sending = None
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await loop.sock_connect(connection, ("127.0.0.1", port))
                sending = asyncio.create_task(send())
                while trickle is None:
                    await asyncio.sleep(1)
                    await loop.sock_sendall(connection, b"\r\n")
                return (await loop.sock_recv(connection, 12))[9:].decode() or "closed"
        except TimeoutError:
            return "still open"
        except OSError:
            return "closed"
        finally:
            if sending:
                sending.cancel()
                await asyncio.wait([sending])


async def good_messages(url, statuses, waits):
    while True:
        form, began = twilio_form("hello"), time.perf_counter()
        try:
            async with ClientSession(timeout=ClientTimeout(15)) as http:
                signature = twilio_signature(f"{PUBLIC_URL}/hooks/twilio", form)
                statuses[(await http.post(url, data=form, headers=signature)).status] += 1
        except (ClientError, TimeoutError):
            statuses["lost"] += 1
        waits.append(time.perf_counter() - began)
        await asyncio.sleep(0.1)


async def meet(server, options, opening, trickle):
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (options.megabytes * 2**20,) * 2)
    statuses, waits = Counter(), []
    good = asyncio.create_task(good_messages(f"{server.url}/hooks/twilio", statuses, waits))
    await asyncio.sleep(2)
    began = time.perf_counter()
    ends = await asyncio.gather(*(bad_client(server.port, opening, trickle) for _ in range(options.clients)))
    seconds = time.perf_counter() - began
    await asyncio.sleep(1)
    good.cancel()
    if server.process.returncode is not None:
        return "THE LINE STOPPED"
    status = await asyncio.to_thread(Path(f"/proc/{server.process.pid}/status").read_text)
    peak = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) // 1024
    return (
        f"{dict(Counter(ends))} in {seconds:.0f} s; peak {peak} MB; "
        f"good messages {dict(statuses)}, the slowest in {max(waits):.1f} s"
    )


async def main(options):
    for name, opening, trickle in crowds():
        if re.search(options.only, name):
            async with Lines() as lines:
                server = await lines.serve(lines.new_database())
                print(f"{name:44} {await meet(server, options, opening, trickle)}", flush=True)


if __name__ == "__main__":
    asyncio.run(main(parsed(__doc__, clients=500, megabytes=700, only="")))
