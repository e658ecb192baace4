"""The line is killed again and again under load, while providers misbehave and PostgreSQL restarts.
It is also frozen, and stopped.

The long form: pytest tests/test_faults.py --postgres --kills 50 -s
"""

import asyncio
import random
import signal
import uuid
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count

import pytest
from aiohttp import ClientError, ClientSession
from sqlalchemy import text

from models import watchdog
from models.accounts import Role
from services.accounts.users import create_token
from services.core.preferences import Identity
from services.outbox import ledger, sender
from services.outbox.auto_reply_settings import Introduction
from tests.fakes import gateways
from tests.fakes.providers import HANG
from tests.harness import LINE_NUMBER, eventually, telegram_message, twilio_form, twilio_signature
from tests.processes import Server

CONTACTS = 15
MISBEHAVIOUR = {
    "twilio": [(429, {"code": 20429, "message": ""}), (500, {"code": 20500, "message": ""}), HANG],
    "telegram": [(429, {"ok": False, "description": "", "parameters": {"retry_after": 1}}), (502, {}), HANG],
    "africastalking": [(201, {"SMSMessageData": {"Recipients": [{"statusCode": 501}]}}), (500, {}), HANG],
    "meta": [gateways.meta_error(400, 130429), gateways.meta_error(500, 131000), HANG],
    "android": [(503, {}), (500, {}), HANG],
    "kannel": [(503, "Sendsms disabled"), (500, ""), HANG],
}
# These keep no list. They offer a message again until the line takes it.
INSISTENT = {
    "meta": lambda words, sender: gateways.meta_request(gateways.meta_text(words, sender[1:])),
    "android": lambda words, sender: gateways.android_request(gateways.android_text(words, sender)),
    "kannel": lambda words, sender: gateways.kannel_request(gateways.kannel_text(words, sender)),
}


@pytest.fixture
def no_introductions(database):
    """These lines are other processes, and every text that they send is counted."""
    database.transact(Introduction(on=False).save)


class World:
    """Providers that keep offering messages, and moderators who keep replying."""

    def __init__(self, server, providers, http, secret):
        self.server, self.providers, self.http, self.secret = server, providers, http, secret
        self.random = random.Random(1)
        self.numbers = count(1)
        self.offered = []
        self.accepted_replies = []
        self.untaken = {provider: [] for provider in INSISTENT}

    async def offer(self, provider):
        number = next(self.numbers)
        words, contact = f"question {number}", self.random.randrange(CONTACTS)
        sender = f"+2547000000{contact:02d}"
        self.offered.append(words)
        if provider in INSISTENT:
            self.untaken[provider].append(INSISTENT[provider](words, sender))
            await self.insist(provider)
        elif provider == "telegram":
            self.providers.updates.append(
                {"update_id": number, "message": telegram_message(number, words, contact + 1)}
            )
        elif provider == "twilio":
            form, url = twilio_form(words, sender), f"{self.server.url}/hooks/twilio"
            self.providers.list_at_twilio(form["MessageSid"], sender, LINE_NUMBER, words)
            await self.post(url, data=form, headers=twilio_signature(url, form))
        else:
            form = {"from": sender, "to": "20880", "text": words, "date": datetime.now(UTC).isoformat()}
            self.providers.africastalking_list.append(form | {"id": number})
            url = f"{self.server.url}/hooks/africastalking/{self.secret}/messages"
            await self.post(url, data=form | {"id": str(uuid.uuid4())})

    async def insist(self, provider):
        url, untaken = f"{self.server.url}/hooks/{provider}", self.untaken[provider]
        if await self.post(url, **untaken[-1]) == 200:
            statuses = await asyncio.gather(*(self.post(url, **request) for request in untaken[:-1]))
            untaken[:] = [
                request for request, status in zip(untaken, statuses, strict=False) if status != 200
            ]

    async def post(self, url, **request):
        with suppress(ClientError):
            async with self.http.post(url, **request) as response:
                return response.status

    async def keep_texting(self, provider):
        while True:
            await self.offer(provider)
            await asyncio.sleep(0.06)

    async def reply(self, conversation):
        words = f"answer {next(self.numbers)}"
        url = f"{self.server.url}/api/v1/conversations/{conversation}/replies"
        request = {"json": {"text": words}, "headers": {"Idempotency-Key": words}}
        while (status := await self.post(url, **request)) in (None, 503):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        if status == 202:
            self.accepted_replies.append(words)

    async def keep_replying(self):
        while True:
            await self.reply(self.random.randint(1, 4 * CONTACTS))
            await asyncio.sleep(0.1)

    def misbehave(self):
        for provider, answers in MISBEHAVIOUR.items():
            self.providers.answers[provider].append(self.random.choice(answers))


async def test_no_message_is_lost_or_doubled_and_no_reply_is_sent_twice(
    database, backend, providers, request
):
    def rows(query):
        with database.reading() as session:
            return session.execute(text(query)).all()

    kills = request.config.getoption("--kills")
    token = database.transact(lambda session: create_token(session, Role.MODERATOR))
    secret = database.transact(Identity.load).hashed("africastalking callbacks")
    server = await Server(providers.settings(*INSISTENT) | {"telegram_webhook_secret": None}).start()
    async with ClientSession(headers={"Authorization": f"Bearer {token}"}) as http:
        world = World(server, providers, http, secret)
        for provider in MISBEHAVIOUR:
            await world.offer(provider)
        await eventually(lambda: len(rows("SELECT id FROM conversations")) == len(MISBEHAVIOUR))
        await asyncio.gather(*(world.reply(number) for (number,) in rows("SELECT id FROM conversations")))
        await eventually(lambda: {sent.provider for sent in providers.sent} == MISBEHAVIOUR.keys())
        load = [
            asyncio.create_task(work)
            for work in (*map(world.keep_texting, MISBEHAVIOUR), *(world.keep_replying() for _ in range(3)))
        ]
        try:
            for kill in range(kills):
                world.misbehave()
                await asyncio.sleep(world.random.uniform(0.3, 2.5))
                await server.kill()
                await server.start()
                if backend == "postgresql" and kill % 10 == 1:
                    await restart(request.getfixturevalue("postgres"))
            for task in load:
                task.cancel()
            for answers in providers.answers.values():
                answers.clear()
            await server.kill()
            await server.start()
            for provider in INSISTENT:
                while world.untaken[provider]:
                    await world.insist(provider)

            analysed = "SELECT text FROM messages WHERE direction = 'in' AND variety IS NOT NULL"
            await eventually(lambda: len(rows(analysed)) >= len(world.offered))
            await eventually(lambda: not rows("SELECT 1 FROM replies WHERE due_at IS NOT NULL"))
        finally:
            await server.kill()

    stored = [words for (words,) in rows("SELECT text FROM messages WHERE direction = 'in'")]
    assert sorted(stored) == sorted(world.offered)
    replies = rows("SELECT text, status FROM messages WHERE direction = 'out'")
    statuses, reached = dict(replies), Counter(sent.text for sent in providers.sent)
    assert len(statuses) == len(replies)
    assert set(world.accepted_replies) <= statuses.keys()
    assert set(reached.values()) == {1}
    assert set(statuses.values()) <= {"sent", "unknown"}
    assert {words for words, status in replies if status == "sent"} <= reached.keys()
    print(f"\n{backend}: {kills} kills, {len(stored)} messages, replies {Counter(statuses.values())}")


async def restart(postgres):
    """The line must come back by itself."""
    await asyncio.sleep(0.5)
    await asyncio.to_thread(postgres.crash)
    await asyncio.sleep(1)
    await asyncio.to_thread(postgres.start)
    await asyncio.sleep(2)


async def test_sigterm_finishes_a_send_that_has_begun(database, providers):
    token = database.transact(lambda session: create_token(session, Role.MODERATOR))
    server = await Server(providers.settings()).start()
    try:
        async with ClientSession(headers={"Authorization": f"Bearer {token}"}) as http:
            world = World(server, providers, http, None)
            await world.offer("twilio")
            providers.answers["twilio"].append(HANG)
            await world.post(f"{server.url}/api/v1/conversations/1/replies", json={"text": "on its way"})
            await eventually(lambda: providers.sent)

        stopping = asyncio.create_task(server.stop())
        await asyncio.sleep(0.5)
        providers.answer_at_last()

        assert await stopping == 0
    finally:
        await server.kill()
    with database.reading() as session:
        assert session.scalar(text("SELECT status FROM message_log WHERE direction = 'out'")) == "sent"


@pytest.mark.postgres_only
async def test_another_process_takes_over_from_one_frozen_mid_write(
    database, providers, start_line, monkeypatch
):
    monkeypatch.setattr(watchdog, "BLOCKING_SECONDS", 1)
    monkeypatch.setattr(watchdog, "SILENT_SECONDS", 3)

    def is_blocked():
        with database.reading() as session:
            return session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    token = database.transact(lambda session: create_token(session, Role.MODERATOR))
    server = await Server(providers.settings()).start()
    try:
        async with ClientSession(headers={"Authorization": f"Bearer {token}"}) as http:
            post, hook = World(server, providers, http, None).post, f"{server.url}/hooks/twilio"
            first, caught = twilio_form("first"), twilio_form("caught mid-write")
            await post(hook, data=first, headers=twilio_signature(hook, first))
            providers.answers["twilio"].append(HANG)
            await post(f"{server.url}/api/v1/conversations/1/replies", json={"text": "on its way"})
            await eventually(lambda: providers.sent)
            # Its write waits for this row, and so gets it only once it is frozen.
            with database.writing() as session:
                session.execute(text("SET LOCAL application_name = 'test'"))
                session.execute(text("SELECT FROM conversations FOR NO KEY UPDATE"))
                stuck = asyncio.create_task(post(hook, data=caught, headers=twilio_signature(hook, caught)))
                await eventually(is_blocked)
                server.signal(signal.SIGSTOP)

            other = await start_line()
            assert (await other.twilio(caught)).status == 200
            await other.reply(await other.sms("still there?"), "from the other")
            await eventually(lambda: other.outgoing() == ["unknown", "sent"])

            server.signal(signal.SIGCONT)
            providers.answer_at_last()
            assert await stuck == 503
            await post(f"{server.url}/api/v1/conversations/1/replies", json={"text": "awake again"})
            await eventually(lambda: other.outgoing()[1:] == ["sent", "sent"])
    finally:
        await server.kill()

    heard = other.column("SELECT text FROM messages WHERE direction = 'in' ORDER BY id")
    assert heard == ["first", "caught mid-write", "still there?"]
    assert [sent.text for sent in providers.sent] == ["on its way", "from the other", "awake again"]


async def test_a_sender_that_wakes_late_leaves_alone_a_reply_that_was_given_up(line, monkeypatch):
    write = line.database.write

    async def freezing(work, *arguments, **options):
        result = await write(work, *arguments, **options)
        if work is ledger.start_sending:
            await write(ledger.tidy, [result.id])  # as the process that took over would
            monkeypatch.setattr(sender, "CLAIM_SECONDS", 0)
        return result

    monkeypatch.setattr(line.database, "write", freezing)
    await line.reply(await line.sms("hello"), "too late")

    await eventually(lambda: line.outgoing() == ["failed"])
    assert not line.providers.requests
