"""An Android phone that runs the app SMS Gateway for Android, called directly or through its relay."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from aiohttp import ClientError, ClientResponseError, encode_basic_auth, web
from pydantic import AliasChoices, AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from bot.channels.provider import (
    LONGEST_FIELD,
    NEVER_LEFT,
    WebAdapter,
    Wiring,
    if_recent,
    matches,
    not_connected,
    own_link_rules,
    reply_id_in,
    signature,
)
from models.base import now
from models.log import Kind, Status
from services.channels import AccountState, Inbound, Outcome, Outgoing, Report, SendFailure
from services.core.state import JobState
from services.language.errors import Refusal
from services.language.text.characters import storable
from services.outbox.ledger import record_report

PATH = "/hooks/android"
PING_SECONDS = 60
QUIET_AFTER = timedelta(minutes=10)
_SHORTEST_LIFE_SECONDS = 5  # that the app takes
_AT_ONCE = 100  # the priority that goes first, past any limit or delay that is set in the app
_TEXT, _PICTURE, _PING = "sms:received", "mms:received", "system:ping"
_STATUSES = {"sms:sent": Status.SENT, "sms:delivered": Status.DELIVERED, "sms:failed": Status.FAILED}
_WRONG_LOGIN = "The app refuses OLETALK_ANDROID_USERNAME or OLETALK_ANDROID_PASSWORD."
_NOT_SENT = (
    "The phone could not send it, or the carrier did not deliver it. Check the SIM's credit and signal."
)
_REFUSALS = {
    400: (Outcome.FAILED, "The app refused it. The contact's number may not be valid."),
    401: (Outcome.PAUSE, _WRONG_LOGIN),
    404: (Outcome.PAUSE, "OLETALK_ANDROID_API_URL is not the app's address."),
    429: (Outcome.RETRY, "The app asked the line to slow down."),
    503: (Outcome.RETRY, "The phone has too many texts waiting."),
}
_SIM = re.compile(r"SIM ([0-9])")
_MOMENT: TypeAdapter[datetime] = TypeAdapter(AwareDatetime)


class LastPing(JobState):
    key = "android ping"
    at: datetime | None = None


class _PhoneEvent(BaseModel):
    id: str = ""
    event: str
    payload: dict[str, Any] = {}


class _Received(BaseModel):
    sender: str = Field(
        min_length=1, max_length=LONGEST_FIELD, validation_alias=AliasChoices("sender", "phoneNumber")
    )
    text: str | None = Field(None, validation_alias=AliasChoices("message", "subject"))
    sim: Any = Field(None, alias="simNumber")
    at: Any = Field(None, alias="receivedAt")


class Android(WebAdapter):
    name = "android"

    def __init__(self, wiring: Wiring, password: str) -> None:
        settings = wiring.settings
        super().__init__(
            wiring, {"Authorization": encode_basic_auth(settings.android_username or "", password)}
        )
        self.rules = own_link_rules(settings.android_sends_per_second)
        self._api = settings.android_api_url
        assert settings.android_signing_key
        self._key = settings.android_signing_key.get_secret_value()

    def routes(self) -> list[web.RouteDef]:
        return [web.post(PATH, self._receive)]

    async def _receive(self, request: web.Request) -> web.Response:
        """The timestamp's age is not checked: a repeat is harmless, and a phone's clock is often wrong."""
        body = await request.read()
        signed = body + request.headers.get("X-Timestamp", "").encode(errors="replace")
        if not matches(request.headers.get("X-Signature", ""), signature(self._key, signed)):
            raise web.HTTPForbidden(text="The signature does not match. Check OLETALK_ANDROID_SIGNING_KEY.")
        event = _PhoneEvent.model_validate_json(body)
        if event.event in (_TEXT, _PICTURE):
            await self._wiring.intake.receive(self._inbound(event))
        elif status := _STATUSES.get(event.event):
            own_id = str(event.payload.get("messageId"))
            if reply_id := reply_id_in(own_id):
                report = Report(own_id, status, reply_id, _NOT_SENT if status == Status.FAILED else None)
                await self._wiring.database.write(record_report, report)
        elif event.event == _PING:
            await self._wiring.database.write(LastPing(at=now()).save)
        return web.Response()

    def _inbound(self, event: _PhoneEvent) -> Inbound:
        received = _Received.model_validate(event.payload)
        sender, text, sent_at = storable(received.sender), storable(received.text or ""), None
        with suppress(ValidationError):
            sent_at = _MOMENT.validate_python(received.at)
        # Its `messageId` is a 32-bit hash, which two texts may share, and a re-sent inbox gets new event ids.
        provider_id = self._identity.hashed(
            self.name, sender, sent_at.timestamp() if sent_at else event.id, text
        )
        line = f"SIM {received.sim}" if received.sim in (1, 2, 3) else "phone"
        message = Inbound(self.name, provider_id, sender, line, text, sent_at=if_recent(sent_at))
        if event.event == _PICTURE:
            message.kind = Kind.MEDIA
            message.attachments = [{"kind": "other", "description": "An MMS. Open it on the line's phone."}]
        return message

    async def send(self, reply: Outgoing) -> str:
        own_id = self._own_id(reply)
        message = {
            "id": own_id,
            "textMessage": {"text": reply.text},
            "phoneNumbers": [reply.to],
            "ttl": max(_SHORTEST_LIFE_SECONDS, int((reply.expires_at - now()).total_seconds())),
            "withDeliveryReport": True,
            "priority": 0 if reply.in_bulk else _AT_ONCE,
        }
        if sim := _SIM.fullmatch(reply.line):
            message["simNumber"] = int(sim[1])
        try:
            await self._call("POST", "messages", message)
        except NEVER_LEFT:
            raise not_connected() from None
        except ClientResponseError as error:
            if error.status != web.HTTPConflict.status_code:  # it has this very reply already
                raise _failure(error.status) from None
        return own_id

    async def account_state(self) -> AccountState:
        return AccountState.UNCERTAIN if await self._out_of_reach() else AccountState.WORKING

    async def outage(self) -> str | None:
        heard_at = (await self._wiring.database.read(LastPing.load)).at
        if not heard_at:
            return (
                "The phone has not called the line yet. It should within a minute of `oletalk doctor`. "
                "If not, check OLETALK_ANDROID_SIGNING_KEY and OLETALK_PUBLIC_URL."
            )
        if abs(now() - heard_at) > QUIET_AFTER:
            return "The phone has stopped calling the line. Check its battery, its internet and the app."
        return await self._out_of_reach()

    async def _out_of_reach(self) -> str | None:
        try:
            await self._call("GET", "webhooks")
        except (ClientError, TimeoutError) as error:
            return _explained(error)
        return None

    async def check(self) -> list[str]:
        """The app has no page to paste a webhook into, so this registers them."""
        if not self._wiring.settings.public_url:
            raise Refusal("The phone needs OLETALK_PUBLIC_URL, to know where to pass texts on.")
        url = self._wiring.public_url + PATH
        wanted = {"ping": {"interval_seconds": PING_SECONDS}, "messages": {"processing_order": "FIFO"}}
        try:
            for event in (_TEXT, _PICTURE, _PING, *_STATUSES):
                hook = {"id": f"oletalk-{event.replace(':', '-')}", "url": url, "event": event}
                await self._call("POST", "webhooks", hook)
            await self._call("PATCH", "settings", wanted)
        except (ClientError, TimeoutError) as error:
            raise Refusal(_explained(error)) from None
        return [f"The phone now passes texts and reports to {url}, and calls it every minute."]

    async def _call(self, method: str, path: str, body: object = None) -> None:
        async with self._http.request(method, f"{self._api}/{path}", json=body, raise_for_status=True):
            pass


def _failure(status: int) -> SendFailure:
    if status in _REFUSALS:
        return SendFailure(*_REFUSALS[status])
    if status >= web.HTTPInternalServerError.status_code:
        return SendFailure(Outcome.UNKNOWN, "The app had a fault of its own.")
    return SendFailure(Outcome.FAILED, f"The app refused it (status {status}).")


def _explained(error: Exception) -> str:
    match getattr(error, "status", None):
        case 401:
            return _WRONG_LOGIN
        case 400:
            return "The app refuses the line's settings. Update it, and give OLETALK_PUBLIC_URL as https://."
        case _:
            return "The app does not answer at OLETALK_ANDROID_API_URL. Check that address, and the phone."
