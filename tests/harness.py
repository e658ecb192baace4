"""A running line, driven from outside as its users and providers drive it."""

import asyncio
import inspect
import re
import time
import uuid
from contextlib import AsyncExitStack

from aiohttp import ClientSession
from sqlalchemy import text as sql

from bot.access import SESSION_COOKIE
from bot.line import LINE
from models.accounts import CredentialKind, Role
from services.accounts import credentials, users
from services.core.preferences import Identity
from tests.fakes.gateways import android_request, kannel_request, meta_request
from tests.fakes.providers import TELEGRAM_SECRET, twilio_signature

LINE_NUMBER = "+15005550006"
SENDER = "+254700000001"
PATIENCE_SECONDS = 60


async def eventually(check):
    """Wait until `check`, plain or async, gives something true, and return that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        result = check()
        if result := await result if inspect.isawaitable(result) else result:
            return result
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.03)


async def pass_the_csrf_check(client):
    page = await (await client.get("/no-such-page", headers={"Accept": "text/html"})).text()
    client.headers["X-CSRF-Token"] = re.search(r'name="csrf" content="(\w+)"', page)[1]


def twilio_form(text, sender=SENDER, **fields):
    to = f"whatsapp:{LINE_NUMBER}" if sender.startswith("whatsapp:") else LINE_NUMBER
    sid = "SM" + uuid.uuid4().hex
    return {"MessageSid": sid, "From": sender, "To": to, "Body": text, "NumMedia": "0", **fields}


def telegram_message(number, text=None, chat=42, **fields):
    message = {"message_id": number, "date": int(time.time()), "chat": {"id": chat, "type": "private"}}
    return message | ({} if text is None else {"text": text}) | fields


class RunningLine:
    def __init__(self, app, url, providers, cleanup: AsyncExitStack):
        self.app = app
        self.url = url
        self.providers = providers
        self.database = app[LINE].database
        self.http = self._client(cleanup, {})
        self._cleanup = cleanup
        self._analysis = None
        self._moderator = None

    def _client(self, cleanup, headers):
        client = ClientSession(self.url, headers=headers)
        cleanup.push_async_callback(client.close)
        return client

    async def twilio(self, form, path="/hooks/twilio"):
        self.providers.pass_through_twilio(form)
        return await self.http.post(path, data=form, headers=twilio_signature(self.url + path, form))

    async def telegram(self, **update):
        headers = {"X-Telegram-Bot-Api-Secret-Token": TELEGRAM_SECRET}
        return await self.http.post("/hooks/telegram", json={"update_id": 1, **update}, headers=headers)

    async def africastalking(self, form, callback="messages"):
        with self.database.reading() as session:
            secret = Identity.load(session).hashed("africastalking callbacks")
        return await self.http.post(f"/hooks/africastalking/{secret}/{callback}", data=form)

    async def meta(self, news):
        return await self.http.post("/hooks/meta", **meta_request(news))

    async def android(self, event):
        return await self.http.post("/hooks/android", **android_request(event))

    async def kannel(self, text):
        return await self.http.post("/hooks/kannel", **kannel_request(text))

    async def sms(self, text, sender=SENDER, **fields):
        """Text the line, and return the conversation's id."""
        form = twilio_form(text, sender, **fields)
        assert (await self.twilio(form)).status == 200
        return self.value(
            "SELECT conversation_id FROM messages WHERE provider_id = :sid", sid=form["MessageSid"]
        )

    async def reply(self, conversation, text="We are listening.", **headers):
        """Reply through the API, and return its response."""
        self._moderator = self._moderator or self.api("moderator")
        path = f"/api/v1/conversations/{conversation}/replies"
        return await self._moderator.post(path, json={"text": text}, headers=headers)

    def outgoing(self):
        """The status of every text that the line sent, oldest first."""
        return self.column("SELECT status FROM messages WHERE direction = 'out' ORDER BY id")

    async def analyse(self, *, masking=True):
        """Do the analysis worker's job here and now, to spare each test a child process."""
        from services.analysis.batches import Batches
        from services.analysis.masking import Masker

        self._analysis = self._analysis or Batches(self.database)
        while await asyncio.to_thread(self._analysis.analyse_next):
            pass
        masker = Masker(self.database, self._analysis.models)
        while masking and await asyncio.to_thread(masker.mask_next):
            pass

    def rows(self, query, **values):
        with self.database.reading() as session:
            return session.execute(sql(query), values).all()

    def column(self, query, **values):
        return [row[0] for row in self.rows(query, **values)]

    def value(self, query, **values):
        return next(iter(self.column(query, **values)), None)

    def api(self, role="admin"):
        """An HTTP client that holds a token."""
        token = self.database.transact(lambda session: users.create_token(session, Role(role)))
        return self._client(self._cleanup, {"Authorization": f"Bearer {token}"})

    def session_for(self, role, name=None):
        with self.database.writing() as session:
            user = users.add_user(session, name or f"{role}-{uuid.uuid4().hex[:6]}", Role(role), None)
            return credentials.issue(session, user.id, CredentialKind.SESSION)

    async def console(self, role="admin", name=None):
        """An HTTP client that is signed in, and passes the CSRF check."""
        client = self._client(self._cleanup, {"Cookie": f"{SESSION_COOKIE}={self.session_for(role, name)}"})
        await pass_the_csrf_check(client)
        return client
