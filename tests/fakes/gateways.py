"""Meta, the Android app and Kannel: their side of a send, and the requests that they make of a line."""

import hmac
import json
import time
import uuid
from datetime import UTC, datetime

from aiohttp import encode_basic_auth, web

GATEWAYS = ("meta", "android", "kannel")
META_NUMBER_ID = "106540352242922"
META_TOKEN = "meta-test-token"
META_SECRET = "meta-test-secret"
ANDROID_PASSWORD = "android-test-password"
ANDROID_KEY = "android-test-key"
KANNEL_PASSWORD = "kannelTestPassword"
USER_ID = "KE.10000000000000000001"


def _signature(key, content):
    return hmac.new(key.encode(), content, "sha256").hexdigest()


def meta_error(status, code):
    return status, {"error": {"code": code, "message": "Something about +254700000001"}}


def meta_message(kind, content, sender="254700000001", **fields):
    message = {"id": f"wamid.{uuid.uuid4().hex}", "timestamp": str(int(time.time())), "type": kind}
    return message | {kind: content} | ({"from": sender} if sender else {}) | fields


def meta_text(text, *arguments, **fields):
    return {"messages": [meta_message("text", {"body": text}, *arguments, **fields)]}


def meta_request(*news, secret=META_SECRET):
    ours = {"metadata": {"display_phone_number": "15550783881", "phone_number_id": META_NUMBER_ID}}
    entries = [{"id": "1", "changes": [{"field": "messages", "value": ours | each}]} for each in news]
    body = json.dumps({"object": "whatsapp_business_account", "entry": entries}).encode()
    return {"data": body, "headers": {"X-Hub-Signature-256": f"sha256={_signature(secret, body)}"}}


def android_event(event, **payload):
    return {"id": uuid.uuid4().hex, "deviceId": "ffffffffceb0b1db", "event": event, "payload": payload}


def android_text(text, sender="+254700000001", **fields):
    payload = {"messageId": "3f2a9c1b", "message": text, "sender": sender, "recipient": None, "simNumber": 1}
    return android_event("sms:received", **payload | {"receivedAt": datetime.now(UTC).isoformat()} | fields)


def android_request(event, key=ANDROID_KEY):
    body, moment = json.dumps(event).encode(), str(int(time.time()))
    signature = _signature(key, body + moment.encode())
    return {"data": body, "headers": {"X-Signature": signature, "X-Timestamp": moment}}


def kannel_text(text, sender="254700000001", **headers):
    given = {"From": sender, "To": "20880", "Time": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"} | headers
    return {"id": str(uuid.uuid4()), "body": text.encode() if isinstance(text, str) else text} | given


def kannel_request(text, password=KANNEL_PASSWORD):
    headers = {f"X-Kannel-{name}": value for name, value in text.items() if name[0].isupper() and value}
    headers["Content-Type"] = "application/octet-stream" if text.get("Coding") == "1" else "text/plain"
    headers["Authorization"] = encode_basic_auth("oletalk", password)
    return {"data": text["body"], "params": {"id": text["id"]}, "headers": headers}


async def report(line, sent, *, delivered):
    """Tell the line what became of a reply, as its provider would."""
    if sent.provider == "meta":
        change = {"id": sent.id, "biz_opaque_callback_data": sent.form["biz_opaque_callback_data"]}
        change |= {"status": "delivered"} if delivered else {"status": "failed", "errors": [{"code": 131026}]}
        response = await line.meta({"statuses": [change]})
    elif sent.provider == "android":
        response = await line.android(
            android_event("sms:delivered" if delivered else "sms:failed", messageId=sent.id)
        )
    else:
        url = sent.form["X-Kannel-DLR-Url"].replace("%d", "1" if delivered else "2")
        response = await line.http.get(url.removeprefix(line.url))
    assert response.ok


class FakeGateways:
    def __init__(self, providers):
        self._providers = providers
        self.meta_status = "CONNECTED"
        self.android_webhooks = {}
        self.android_settings = {}
        self.kannel_link = "online 12s"

    def routes(self):
        return [
            web.post(f"/meta/{META_NUMBER_ID}/messages", self._meta_send),
            web.get("/meta/files/1", self._meta_file),
            web.get("/meta/{id}", self._meta_object),
            web.route("*", "/android/{resource}", self._android),
            web.post("/kannel/cgi-bin/sendsms", self._kannel_send),
            web.get("/kannel/status.xml", self._kannel_status),
        ]

    def settings(self, *gateways):
        every = {
            "meta_phone_number_id": META_NUMBER_ID,
            "meta_access_token": META_TOKEN,
            "meta_app_secret": META_SECRET,
            "android_username": "sms",
            "android_password": ANDROID_PASSWORD,
            "android_signing_key": ANDROID_KEY,
            "android_sends_per_second": 20,
            "kannel_password": KANNEL_PASSWORD,
            "kannel_status_url": f"{self._providers.url}/kannel",
        } | {f"{name}_api_url": f"{self._providers.url}/{name}" for name in GATEWAYS}
        return {name: value for name, value in every.items() if name.startswith(gateways)}

    async def _meta_send(self, request):
        body, id = await request.json(), f"wamid.{uuid.uuid4().hex}"
        to, text = body.get("to") or body["recipient"], body.get("text", {}).get("body")
        refusal = None if _has_meta_token(request) else meta_error(401, 190)
        return await self._providers.take(
            "meta", to, text, body, id, (200, {"messages": [{"id": id}]}), refusal
        )

    async def _meta_object(self, request):
        id, proof = request.match_info["id"], _signature(META_SECRET, META_TOKEN.encode())
        if not _has_meta_token(request):
            status, body = meta_error(401, 190)
        elif id == META_NUMBER_ID and request.query["appsecret_proof"] == proof:
            status, body = 200, {"display_phone_number": "+1 555-078-3881", "status": self.meta_status}
        elif id == "1" and not self._providers.media_is_gone:
            status, body = 200, {"url": f"{self._providers.url}/meta/files/1"}
        else:
            status, body = meta_error(400, 100)
        return web.json_response(body, status=status)

    async def _meta_file(self, request):
        if not _has_meta_token(request):
            raise web.HTTPUnauthorized
        return await self._providers.picture(request)

    async def _android(self, request):
        if request.headers.get("Authorization") != encode_basic_auth("sms", ANDROID_PASSWORD):
            raise web.HTTPUnauthorized
        body = await request.json() if request.can_read_body else None
        match request.method, request.match_info["resource"]:
            case "POST", "messages":
                [to], text, id = body["phoneNumbers"], body["textMessage"]["text"], body["id"]
                assert len(id) <= 36
                refusal = (409, {}) if any(sent.id == id for sent in self._providers.sent) else None
                return await self._providers.take("android", to, text, body, id, (202, {"id": id}), refusal)
            case "POST", "webhooks":
                self.android_webhooks[body["id"]] = body["event"], body["url"]
            case "PATCH", "settings":
                self.android_settings |= body
        return web.json_response([])

    async def _kannel_send(self, request):
        headers = request.headers
        if headers.get("X-Kannel-Password") != KANNEL_PASSWORD:
            raise web.HTTPForbidden(text="Authorization failed for sendsms")
        if "X-Kannel-To" not in headers:
            raise web.HTTPBadRequest(text="Missing receiver number, rejected")
        to, accepted = headers["X-Kannel-To"], (202, "0: Accepted for delivery")
        return await self._providers.take("kannel", to, await request.text(), headers.copy(), "", accepted)

    async def _kannel_status(self, request):
        if request.query.get("password") != KANNEL_PASSWORD:
            return web.Response(text="<gateway>Denied</gateway>")
        links = f"<smscs><smsc><id>carrier</id>\n<status>{self.kannel_link}</status></smsc></smscs>"
        return web.Response(text=f"<gateway><boxes><box><type>smsbox</type></box></boxes>{links}</gateway>")


def _has_meta_token(request):
    return request.headers.get("Authorization") == f"Bearer {META_TOKEN}"
