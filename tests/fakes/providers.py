"""Twilio, Telegram and Africa's Talking, played on loopback for the real SDKs to call."""

import asyncio
import json
import uuid
from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import format_datetime, parsedate_to_datetime

from aiohttp import web

TWILIO_ACCOUNT = "AC" + "0" * 32
TWILIO_TOKEN = "twilio-test-token"
TELEGRAM_TOKEN = "4242:telegram-test-token"
TELEGRAM_SECRET = "telegram-test-secret"
AFRICASTALKING_KEY = "africastalking-test-key"
PICTURE = b"\x89PNG not much of a picture"

HANG = "accept, then never answer"


@dataclass
class Sent:
    provider: str
    to: str
    text: str
    form: dict
    id: str


class FakeProviders:
    """`answers[provider]` queues (status, JSON) or HANG for the next sends; otherwise each is accepted."""

    def __init__(self):
        self.requests = []  # every send that arrived, refused or not
        self.sent = []  # those that were accepted
        self.answers = {name: deque() for name in ("twilio", "telegram", "africastalking")}
        self.twilio_list = []
        self.twilio_webhooks = {}  # of each number on the account
        self.africastalking_list = []
        self.updates = []
        self.offsets = []
        self.telegram_calls = []
        self.url = None
        self._closing = asyncio.Event()

    def app(self):
        messages = f"/2010-04-01/Accounts/{TWILIO_ACCOUNT}/Messages"
        app = web.Application()
        app.add_routes([
            web.post(f"{messages}.json", self._twilio_send),
            web.get(f"{messages}.json", self._twilio_list),
            web.get(messages.replace("Messages", "IncomingPhoneNumbers.json"), self._twilio_numbers),
            web.get(messages + "/{sid}/Media.json", self._twilio_media),
            web.get(messages + "/{sid}/Media/ME1", self._picture),
            web.post("/bot{token}/{method}", self._telegram),
            web.get("/file/bot{token}/files/{name}", self._picture),
            web.post("/version1/messaging", self._africastalking_send),
            web.get("/version1/messaging", self._africastalking_list),
        ])  # fmt: skip
        app.on_shutdown.append(self._release)
        return app

    def settings(self):
        return {
            "twilio_account_sid": TWILIO_ACCOUNT,
            "twilio_auth_token": TWILIO_TOKEN,
            "twilio_api_url": self.url,
            "telegram_token": TELEGRAM_TOKEN,
            "telegram_webhook_secret": TELEGRAM_SECRET,
            "telegram_api_url": self.url,
            "africastalking_username": "sandbox",
            "africastalking_api_key": AFRICASTALKING_KEY,
            "africastalking_api_url": self.url,
        }

    def list_at_twilio(self, sid, sender, line, text, at=None, direction="inbound"):
        date = format_datetime(at or datetime.now(UTC))
        entry = {"sid": sid, "from": sender, "to": line, "body": text, "date_sent": date, "num_media": "0"}
        self.twilio_list.insert(0, entry | {"direction": direction})

    def answer_at_last(self):
        self._closing.set()

    async def _release(self, app):
        self.answer_at_last()

    async def _send(self, sent, accepted):
        self.requests.append(sent)
        answer = self.answers[sent.provider].popleft() if self.answers[sent.provider] else None
        if answer in (None, HANG):
            self.sent.append(sent)
        if answer == HANG:
            await self._closing.wait()
        status, body = accepted if answer in (None, HANG) else answer
        return web.json_response(body, status=status)

    async def _twilio_send(self, request):
        form = dict(await request.post())
        sent = Sent("twilio", form["To"], form["Body"], form, "SM" + uuid.uuid4().hex)
        return await self._send(sent, (201, {"sid": sent.id, "status": "queued"}))

    async def _twilio_list(self, request):
        start, size = int(request.query.get("Start", 0)), int(request.query.get("PageSize", 50))
        since = datetime.fromisoformat(request.query.get("DateSent>", "2000-01-01T00:00:00Z"))
        listed = [entry for entry in self.twilio_list if parsedate_to_datetime(entry["date_sent"]) >= since]
        following = str(request.rel_url.update_query(Start=start + size)) if listed[start + size :] else None
        return web.json_response({"messages": listed[start : start + size], "next_page_uri": following})

    async def _twilio_numbers(self, request):
        numbers = [{"phone_number": number, "sms_url": url} for number, url in self.twilio_webhooks.items()]
        return web.json_response({"incoming_phone_numbers": numbers, "next_page_uri": None})

    async def _twilio_media(self, request):
        return web.json_response({"media_list": [{"sid": "ME1"}], "next_page_uri": None})

    async def _picture(self, request):
        return web.Response(body=PICTURE, content_type="image/png")

    async def _telegram(self, request):
        method, form = request.match_info["method"], dict(await request.post())
        if request.match_info["token"] != TELEGRAM_TOKEN:
            return web.json_response(
                {"ok": False, "error_code": 401, "description": "Unauthorized"}, status=401
            )
        if method == "sendMessage":
            chat = {"id": int(form["chat_id"]), "type": "private"}
            message = {"message_id": len(self.requests) + 1, "date": 1_800_000_000, "chat": chat}
            sent = Sent("telegram", form["chat_id"], form["text"], form, str(message["message_id"]))
            return await self._send(sent, (200, {"ok": True, "result": message}))
        if method == "getUpdates":
            return web.json_response(
                {"ok": True, "result": self._updates_from(json.loads(form.get("offset", "0")))}
            )
        self.telegram_calls.append((method, form))
        path = "files/1.oga" if form.get("file_id") == "voice" else "files/1.png"
        results = {
            "getMe": {"id": 4242, "is_bot": True, "first_name": "Line", "username": "line_bot"},
            "getFile": {"file_id": "f", "file_unique_id": "u", "file_path": path},
        }
        return web.json_response({"ok": True, "result": results.get(method, True)})

    def _updates_from(self, offset):
        if offset:
            self.offsets.append(offset)
            self.updates = [update for update in self.updates if update["update_id"] >= offset]
        return self.updates[:100]

    async def _africastalking_send(self, request):
        form = dict(await request.post())
        sent = Sent("africastalking", form["to"], form["message"], form, "ATXid_" + uuid.uuid4().hex)
        recipient = {"statusCode": 101, "status": "Success", "number": sent.to, "messageId": sent.id}
        return await self._send(
            sent, (201, {"SMSMessageData": {"Message": "Sent", "Recipients": [recipient]}})
        )

    async def _africastalking_list(self, request):
        if request.headers.get("apiKey") != AFRICASTALKING_KEY:
            raise web.HTTPUnauthorized
        after = int(request.query["lastReceivedId"])
        page = [entry for entry in self.africastalking_list if entry["id"] > after][:100]
        return web.json_response({"SMSMessageData": {"Messages": page}})
