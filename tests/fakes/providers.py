"""Twilio, Telegram and Africa's Talking, played on loopback for the real SDKs to call.

Those that carry a team's own number are in `gateways`.
"""

import asyncio
import json
import uuid
from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import format_datetime, parsedate_to_datetime
from urllib.parse import parse_qsl

from aiohttp import ClientSession, encode_basic_auth, web
from twilio.request_validator import RequestValidator
from yarl import URL

from tests.fakes.gateways import GATEWAYS, FakeGateways

TWILIO_ACCOUNT = "AC" + "0" * 32
TWILIO_TOKEN = "twilio-test-token"
TELEGRAM_TOKEN = "4242:telegram-test-token"
TELEGRAM_SECRET = "telegram-test-secret"
AFRICASTALKING_KEY = "africastalking-test-key"
PICTURE = b"\x89PNG not much of a picture"

HANG = "accept, then never answer"

_TWILIO_STOPS = {"STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"}
_TWILIO_STARTS = {"START", "UNSTOP", "YES"}


def twilio_error(status, code):
    return status, {"code": code, "message": "Something about +254700000001", "status": status}


def telegram_error(status, description="No", **parameters):
    return status, {"ok": False, "error_code": status, "description": description, "parameters": parameters}


def africastalking_error(code):
    return 201, {"SMSMessageData": {"Recipients": [{"statusCode": code, "messageId": "None"}]}}


def twilio_signature(url, form):
    return {"X-Twilio-Signature": RequestValidator(TWILIO_TOKEN).compute_signature(url, form)}


def _answer(status, body):
    if isinstance(body, str):
        return web.Response(status=status, text=body)
    return web.json_response(body, status=status)


@dataclass
class Sent:
    provider: str
    to: str
    text: str
    form: dict
    id: str


class FakeProviders:
    """`answers[provider]` queues (status, JSON) or HANG for the next sends; otherwise the account decides."""

    def __init__(self):
        self.requests = []  # every send that arrived, refused or not
        self.sent = []  # those that were accepted
        self.answers = {name: deque() for name in ("twilio", "telegram", "africastalking", *GATEWAYS)}
        self.gateways = FakeGateways(self)
        self.twilio_list = []
        self.twilio_webhooks = {}  # of each number on the account
        self.twilio_stopped = set()  # the person's number and the line's
        self.twilio_status = "active"  # a "suspended" account still queues; a "closed" one refuses
        self.africastalking_list = []
        self.africastalking_balance = 100.0
        self.africastalking_unregistered = set()  # sender ids
        self.media_is_gone = False
        self.updates = []
        self.offsets = []
        self.telegram_calls = []
        self.url = None
        self._closing = asyncio.Event()

    def app(self):
        messages = f"/2010-04-01/Accounts/{TWILIO_ACCOUNT}/Messages"
        app = web.Application()
        app.add_routes([
            web.get(f"/2010-04-01/Accounts/{TWILIO_ACCOUNT}.json", self._twilio_account),
            web.post(f"{messages}.json", self._twilio_send),
            web.get(f"{messages}.json", self._twilio_list),
            web.get(messages.replace("Messages", "IncomingPhoneNumbers.json"), self._twilio_numbers),
            web.get(messages + "/{sid}/Media.json", self._twilio_media),
            web.get(messages + "/{sid}/Media/ME1", self._twilio_medium),
            web.get("/storage/1", self._stored_picture),
            web.post("/bot{token}/{method}", self._telegram),
            web.get("/file/bot{token}/files/{name}", self.picture),
            web.post("/version1/messaging", self._africastalking_send),
            web.get("/version1/messaging", self._africastalking_list),
            web.get("/version1/user", self._africastalking_user),
            *self.gateways.routes(),
        ])  # fmt: skip
        app.on_shutdown.append(self._release)
        return app

    def settings(self, *gateways):
        return self.gateways.settings(*gateways) | {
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

    def pass_through_twilio(self, form):
        """Twilio keeps a STOP list for each long code, and none for a short code or WhatsApp."""
        word, pair = form.get("Body", "").strip().upper(), (form.get("From"), form.get("To", ""))
        if word in _TWILIO_STOPS and (pair[1].startswith("+") or form.get("OptOutType")):
            self.twilio_stopped.add(pair)
        elif word in _TWILIO_STARTS:
            self.twilio_stopped.discard(pair)

    async def report_from_twilio(self, sent, status, **fields):
        """The status of each try. Only the URL's fragment makes Twilio try again after a 5xx."""
        callback = URL(sent.form["StatusCallback"])
        url, policy = str(callback.with_fragment(None)), dict(parse_qsl(callback.fragment))
        retries = int(policy.get("rc", 1)) if {"5xx", "all"} & set(policy.get("rp", "").split(",")) else 0
        form, statuses = {"MessageSid": sent.id, "MessageStatus": status, **fields}, []
        async with ClientSession(headers=twilio_signature(url, form)) as http:
            while not statuses or (statuses[-1] >= 500 and len(statuses) <= retries):
                async with http.post(url, data=form) as response:
                    statuses.append(response.status)
        return statuses

    def answer_at_last(self):
        self._closing.set()

    async def _release(self, app):
        self.answer_at_last()

    async def take(self, provider, to, text, form, id, accepted, refusal=None):
        return await self._send(Sent(provider, to, text, form, id), accepted, refusal)

    async def _send(self, sent, accepted, refusal=None):
        self.requests.append(sent)
        answer = self.answers[sent.provider].popleft() if self.answers[sent.provider] else refusal
        if answer in (None, HANG):
            self.sent.append(sent)
        if answer == HANG:
            await self._closing.wait()
        return _answer(*(accepted if answer in (None, HANG) else answer))

    async def _twilio_account(self, request):
        if request.headers.get("Authorization") != encode_basic_auth(TWILIO_ACCOUNT, TWILIO_TOKEN):
            return _answer(*twilio_error(401, 20003))
        return web.json_response({"sid": TWILIO_ACCOUNT, "status": self.twilio_status})

    async def _twilio_send(self, request):
        form = dict(await request.post())
        sent = Sent("twilio", form["To"], form.get("Body"), form, "SM" + uuid.uuid4().hex)
        refusal = None
        if self.twilio_status == "closed":
            refusal = twilio_error(403, 20005)
        elif (sent.to, form["From"]) in self.twilio_stopped:
            refusal = twilio_error(400, 21610)
        return await self._send(sent, (201, {"sid": sent.id, "status": "queued"}), refusal)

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
        if self.media_is_gone:
            return _answer(*twilio_error(404, 20404))
        return web.json_response({"media_list": [{"sid": "ME1"}], "next_page_uri": None})

    async def _twilio_medium(self, request):
        """Twilio hands media on to another host, which must not be given the account's credentials."""
        if "Authorization" not in request.headers:
            raise web.HTTPUnauthorized
        raise web.HTTPTemporaryRedirect(request.url.with_host("localhost").with_path("/storage/1"))

    async def _stored_picture(self, request):
        if "Authorization" in request.headers:
            raise web.HTTPBadRequest
        return await self.picture(request)

    async def picture(self, request):
        return web.Response(body=PICTURE, content_type="image/png")

    async def _telegram(self, request):
        method, form = request.match_info["method"], dict(await request.post())
        if request.match_info["token"] != TELEGRAM_TOKEN:
            return _answer(*telegram_error(401, "Unauthorized"))
        if method == "getFile" and self.media_is_gone:
            return _answer(*telegram_error(400, "Bad Request: wrong file_id"))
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
        refusal = None
        if form["from"] in self.africastalking_unregistered:
            refusal = 201, {"SMSMessageData": {"Message": "InvalidSenderId", "Recipients": []}}
        elif self.africastalking_balance <= 0:
            refusal = africastalking_error(405)
        accepted = 201, {"SMSMessageData": {"Message": "Sent", "Recipients": [recipient]}}
        return await self._send(sent, accepted, refusal)

    async def _africastalking_user(self, request):
        return web.json_response({"UserData": {"balance": f"KES {self.africastalking_balance:.4f}"}})

    async def _africastalking_list(self, request):
        if request.headers.get("apiKey") != AFRICASTALKING_KEY:
            raise web.HTTPUnauthorized
        after = int(request.query["lastReceivedId"])
        page = [entry for entry in self.africastalking_list if entry["id"] > after][:100]
        return web.json_response({"SMSMessageData": {"Messages": page}})
