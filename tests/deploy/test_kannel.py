"""The files in deploy/kannel, run by a real Kannel on loopback. `fakesmsc` plays the carrier."""

import asyncio
import re
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from urllib.parse import quote_plus, unquote_to_bytes

import pytest
from aiohttp import ClientError, ClientSession

from bot.line import LINE
from services.language.errors import Refusal
from tests.fakes.gateways import KANNEL_PASSWORD
from tests.harness import SENDER, eventually
from tests.ports import free_port

pytestmark = pytest.mark.sqlite_only

FILES = Path(__file__).parents[2] / "deploy/kannel"
FAKESMSC = "/usr/lib/kannel/test/fakesmsc"
UNICODE = "Ẹ káàárọ̀ 🙂 ሰላም"
LONG_UNICODE = UNICODE * 10
LONG = " ".join(f"word{number} + 100% & €" for number in range(20))
FAKE_LINK = """group = smsc
smsc = fake
smsc-id = carrier
our-host = 127.0.0.1
port = 2775
connect-allow-ip = 127.0.0.1
"""


class RealKannel:
    def __init__(self, folder, cleanup):
        self.folder, self._cleanup = folder, cleanup
        self.ports = {usual: free_port() for usual in ("13000", "13001", "13013", "8080", "2775")}
        self.texts = []  # that reached the phone, each as the bytes of its parts

    def configure(self, link):
        """Only the paths, ports and passwords differ from what is shipped, and how soon it tries again."""
        changes = {
            "LINE-PASSWORD": KANNEL_PASSWORD,
            r"/(etc|var/log|var/spool)/kannel": str(self.folder),
            "http-queue-delay = 10": "http-queue-delay = 1",
            "smpp.example.org": "127.0.0.1",
            "/dev/ttyUSB0": str(self.folder / "no-modem"),
        }
        for name, text in (("kannel.conf", (FILES / "kannel.conf").read_text()), ("link.conf", link)):
            text = re.sub(rf"\b({'|'.join(self.ports)})\b", lambda usual: str(self.ports[usual[0]]), text)
            for shipped, ours in changes.items():
                text = re.sub(shipped, ours, text)
            (self.folder / name).write_text(text)
        for spool in ("texts", "reports"):
            (self.folder / spool).mkdir(exist_ok=True)

    def settings(self):
        urls = {"api": "13013", "status": "13000", "callback": "8080"}
        urls = {f"kannel_{name}_url": f"http://127.0.0.1:{self.ports[usual]}" for name, usual in urls.items()}
        return urls | {"kannel_password": KANNEL_PASSWORD}

    async def start(self, box):
        process = await self._run(f"/usr/sbin/{box}", "-v", "4", self.folder / "kannel.conf")
        await eventually(
            lambda: self._status_says({"bearerbox": "Status: running", "smsbox": "smsbox:"}[box])
        )
        return process

    async def text_the_line(self, kind, *contents):
        """One SMS, or one part of one. The link is up only for that long."""
        await eventually(lambda: self._status_says(r"\((re-)?connecting"))
        carrier = await self._carrier("-m", "1", " ".join((SENDER[1:], "20880", kind, *contents)))
        await carrier.stderr.readuntil(b"sent message")
        await eventually(lambda: self._status_says(r"\(online"))
        await stop(carrier)

    async def _status_says(self, pattern):
        url = f"{self.settings()['kannel_status_url']}/status.txt?password={KANNEL_PASSWORD}"
        with suppress(ClientError):
            async with ClientSession() as http, http.get(url) as response:
                return re.search(pattern, await response.text())

    async def listen_as_the_phone(self):
        await eventually(lambda: self._status_says(r"\((re-)?connecting"))
        carrier = await self._carrier("-m", "0", "1 2 text nothing")

        async def listen():
            async for printed in carrier.stderr:
                if found := re.search(rb"Got message \d+: <20880 \+254700000001 (\S+) (.*)>$", printed):
                    self._add_part(*found.groups())

        self._cleanup.callback(asyncio.create_task(listen()).cancel)

    def _add_part(self, kind, contents):
        header, _, contents = contents.partition(b" data ") if kind == b"udh" else (b"%01", b"", contents)
        if header.endswith(b"%01"):  # the part's number
            self.texts.append([])
        self.texts[-1].append(contents if kind == b"text" else unquote_to_bytes(contents.replace(b"+", b" ")))

    async def _carrier(self, *arguments):
        place = "-H", "127.0.0.1", "-r", str(self.ports["2775"]), "-i", "0.01"
        return await self._run(FAKESMSC, *place, *arguments, stderr=asyncio.subprocess.PIPE)

    async def _run(self, *command, **streams):
        process = await asyncio.create_subprocess_exec(*command, **streams)
        self._cleanup.push_async_callback(stop, process)
        return process


async def stop(process):
    if process.returncode is None:
        process.kill()
    await process.wait()


@pytest.fixture
async def kannel(tmp_path):
    async with AsyncExitStack() as cleanup:
        yield RealKannel(tmp_path, cleanup)


async def test_texts_go_both_ways_whole_through_restarts_of_the_line_and_of_kannel(kannel, start_line):
    async def start():
        line = await start_line(port=kannel.ports["8080"], **kannel.settings())
        return line, line.app[LINE].channels["kannel"]

    async def text_in_parts(reference, *parts):
        for number, part in enumerate(parts, start=1):
            header = bytes([5, 0, 3, reference, len(parts), number])
            await kannel.text_the_line("udh-text", quote_plus(header), part)

    def heard():
        return line.column(
            "SELECT o.text FROM originals o JOIN messages m ON m.id = o.message_id WHERE direction = 'in'"
        )

    kannel.configure(FAKE_LINK)
    line, channel = await start()
    assert "bearerbox does not answer" in await channel.outage()
    boxes = [await kannel.start("bearerbox")]
    assert "smsbox is not running" in await channel.outage()
    boxes.append(await kannel.start("smsbox"))
    assert "link to the carrier or the modem is down" in await channel.outage()
    await kannel.text_the_line("ucs2", quote_plus(UNICODE.encode("utf-16-be")))
    await eventually(heard)

    await line.stop()
    await kannel.text_the_line("text", "two  spaces, and = ; # ?")
    await text_in_parts(1, LONG[:153], LONG[153:306], LONG[306:])
    await text_in_parts(2, LONG_UNICODE[:67], LONG_UNICODE[67:])
    line, channel = await start()

    await eventually(lambda: len(heard()) == 4)
    assert sorted(heard()) == sorted([UNICODE, "two  spaces, and = ; # ?", LONG, LONG_UNICODE])
    assert line.column("SELECT address FROM addresses") == [SENDER]

    # The link is down, so these wait in Kannel. They must outlast it too.
    replies = {"Héllo @ 5": "utf-8", LONG: "utf-8", UNICODE: "utf-16-be", "ọ" * 1600: "utf-16-be"}
    for text in replies:
        await line.reply(1, text)
    await eventually(lambda: line.outgoing() == ["sent"] * 4)
    for box in reversed(boxes):
        await stop(box)
    for box in ("bearerbox", "smsbox"):
        await kannel.start(box)
    await kannel.listen_as_the_phone()

    await eventually(lambda: line.outgoing() == ["delivered"] * 4 and sum(map(len, kannel.texts)) == 29)
    assert sorted(map(b"".join, kannel.texts)) == sorted(text.encode(code) for text, code in replies.items())
    assert await channel.outage() is None
    assert await channel.check()
    logs = "".join(file.read_text() for file in kannel.folder.glob("*.log"))
    assert [private for private in (KANNEL_PASSWORD, SENDER[1:], "word1", "spaces") if private in logs] == []


@pytest.mark.parametrize("link", ["smpp.conf", "modem.conf"])
async def test_kannel_starts_with_each_link_and_a_wrong_password_is_named(kannel, start_line, link):
    kannel.configure((FILES / link).read_text())
    await kannel.start("bearerbox")
    await kannel.start("smsbox")
    line = await start_line(**kannel.settings() | {"kannel_password": "notTheSamePassword"})
    channel = line.app[LINE].channels["kannel"]

    assert "refuses OLETALK_KANNEL_PASSWORD" in await channel.outage()
    with pytest.raises(Refusal, match="refuses OLETALK_KANNEL_PASSWORD"):
        await channel.check()
