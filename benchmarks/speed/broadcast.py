"""A broadcast to many people, while the line is killed again and again and emergencies are answered.

Nine in ten people are on Africa's Talking and the rest on Twilio. The fakes set no limit on the rate.
The encoder is off.
"""

import asyncio
import os
import resource
import statistics
import time
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path

from aiohttp import ClientSession
from sqlalchemy import func, select

from benchmarks.lines import Lines
from benchmarks.options import parsed
from bot.access import SESSION_COOKIE
from models.accounts import CredentialKind, Role
from models.broadcasts import Broadcast, BroadcastState, Recipient
from models.log import Message
from services.accounts import credentials, users
from services.core.preferences import Identity
from services.operations.startup import open_database
from services.outbox.auto_reply_settings import Introduction
from tests.broadcasts import INVITATION, add_people, press, set_rules, write
from tests.harness import LINE_NUMBER, eventually, pass_the_csrf_check

RATES = {"twilio_sends_per_second": 5000, "africastalking_sends_per_second": 5000}
AT_ONCE = 10_000


class Trial:
    """`tests/services/broadcasts/test_kills.py` runs a small one."""

    def __init__(self, database, server, providers, http):
        self.database, self.server, self.providers, self.http = database, server, providers, http
        self.numbers = count()
        self.acknowledgements, self.replies, self.refusals, self.kills = [], [], 0, 0

    def value(self, query):
        with self.database.reading() as session:
            return session.scalar(query)

    async def start(self):
        """Return the seconds taken by the preview, and from pressing Send until everyone is queued."""
        await pass_the_csrf_check(self.http)
        began = time.monotonic()
        path = await write(self.http)
        pressed = time.monotonic()
        queued = asyncio.create_task(self._queue(path))
        while not queued.done():
            self.acknowledgements.append(await self._text("STOP"))
            await asyncio.wait([queued], timeout=0.05)
        return pressed - began, await queued - pressed

    async def _queue(self, path):
        await press(self.http, path, "start")
        while not self.value(select(Broadcast.queued_at)):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return time.monotonic()

    async def _text(self, words):
        """From someone new. Return the seconds until it was acknowledged."""
        self.latest = next(self.numbers)
        form = {"id": f"in-{self.latest}", "from": f"+2541{self.latest:08d}", "to": "20880", "text": words}
        with self.database.reading() as session:
            secret = Identity.load(session).hashed("africastalking callbacks")
        began = time.monotonic()
        while True:
            async with self.http.post(f"/hooks/africastalking/{secret}/messages", data=form) as response:
                if response.status != 503:  # which asks the provider to send it again
                    response.raise_for_status()
                    return time.monotonic() - began
            self.refusals += 1

    async def answer_an_emergency(self):
        """Notes the seconds from a moderator's press until the provider has the reply."""
        await self._text("i want to kill myself")
        thread = self.value(select(Message.conversation_id).filter_by(provider_id=f"in-{self.latest}"))
        words, before, began = f"We are here {self.latest}.", len(self.providers.sent), time.monotonic()
        async with self.http.post(
            f"/inbox/{thread}/replies", data={"text": words, "key": words, "seen": 2**60}
        ) as r:
            assert r.ok
        while all(sent.text != words for sent in self.providers.sent[before:]):  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        self.replies.append(time.monotonic() - began)

    async def send_through(self, kills, people):
        """Each kill comes once a further share of the texts has left."""
        for share in range(1, kills + 2):
            left, due = len(self.providers.sent), 0
            await eventually(lambda: len(self.providers.sent) > left or self.is_over())  # noqa: B023
            while share > kills or len(self.providers.sent) < people * share / (kills + 1):
                if time.monotonic() > due:
                    if self.is_over():
                        return
                    await self.answer_an_emergency()
                    due = time.monotonic() + 2
                await asyncio.sleep(0.01)
            await self.server.kill()
            await self.server.start()
            self.kills += 1

    def is_over(self):
        return self.value(select(Broadcast.state)) == BroadcastState.FINISHED

    def texts(self):
        """How many each person got."""
        return Counter(sent.to for sent in self.providers.sent if sent.text == INVITATION)

    def statuses(self):
        with self.database.reading() as session:
            return dict(
                session.execute(select(Recipient.status, func.count()).group_by(Recipient.status)).all()
            )


def prepare(database, people):
    """Return the headers of a moderator who is signed in."""
    database.transact(Introduction(on=False).save)
    set_rules(database, approval_over=10 * people)
    for start in range(0, people, AT_ONCE):
        some = range(start, min(people, start + AT_ONCE))
        add_people(database, some[len(some) // 10 :])
        add_people(database, some[: len(some) // 10], "twilio", LINE_NUMBER)
    with database.writing() as session:
        user = users.add_user(session, "moderator", Role.MODERATOR, None)
        return {"Cookie": f"{SESSION_COOKIE}={credentials.issue(session, user.id, CredentialKind.SESSION)}"}


def spread(seconds):
    middle, worst = statistics.median(seconds) * 1000, max(seconds) * 1000
    slow = sum(each > 1 for each in seconds)
    return f"median {middle:.0f} ms, at most {worst:.0f} ms. Over a second: {slow} of {len(seconds)}"


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


async def main(options):
    async with Lines(options.postgres) as lines:
        database = lines.enter_context(closing(open_database(lines.new_database())))
        headers = prepare(database, options.people)
        server = await lines.serve(database.url, encoder="off", **RATES)
        http = await lines.enter_async_context(ClientSession(server.url, headers=headers))
        trial = Trial(database, server, lines.fakes, http)
        at_start = cpu_seconds(server.process.pid)
        preview, queueing = await trial.start()
        print(f"{options.people:,} people: preview {preview:.1f} s, queued in {queueing:.1f} s")
        print(f"The server's CPU time for both: {cpu_seconds(server.process.pid) - at_start:.1f} s")
        print(f"Texts acknowledged meanwhile: {spread(trial.acknowledgements)}", flush=True)
        began = time.monotonic()
        await trial.send_through(options.kills, options.people)
        texts = trial.texts()
        print(f"Sent in {time.monotonic() - began:.0f} s, through {trial.kills} kills: {trial.statuses()}")
        print(f"People texted: {len(texts):,}. More than once: {sum(n > 1 for n in texts.values())}")
        print(f"Urgent replies reached the provider in: {spread(trial.replies)}")
        print(f"Texts that the line asked to be sent again: {trial.refusals}")
        began = time.monotonic()
        assert (await http.get("/broadcasts/1")).ok
        print(f"The page of results: {(time.monotonic() - began) * 1000:.0f} ms")
        await server.kill()
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        print(f"The servers' CPU time in all: {used:.0f} s. Load average: {os.getloadavg()[1]:.1f}")


if __name__ == "__main__":
    asyncio.run(main(parsed(__doc__, people=100_000, kills=10, postgres=False)))
