"""WhatsApp, straight from Meta's Cloud API."""

import asyncio
import json
import logging
from datetime import timedelta
from typing import Any

from aiohttp import ClientError, web

from bot.access import STRANGERS_BODY_BYTES
from bot.channels.meta_updates import (
    CHANNEL,
    Notification,
    NumberNews,
    StatusChange,
    messages_in,
    opt_outs_in,
    provider_id,
    readable,
)
from bot.channels.provider import (
    NEVER_LEFT,
    WebAdapter,
    Wiring,
    attachment_gone,
    is_phone_number,
    is_whatsapp_user_id,
    matches,
    media_in,
    not_connected,
    reply_id_in,
    signature,
)
from models.log import Status
from services.channels import AccountState, MessageTemplate, Outcome, Outgoing, Report, Rules, SendFailure
from services.core.errors import Unavailable
from services.intake.storage import store_opt_out
from services.language.errors import Refusal
from services.outbox.ledger import record_report

log = logging.getLogger(__name__)

PATH = "/hooks/meta"
LARGEST_BATCH_BYTES = 3 * 2**20
_LARGE_AT_ONCE = 4  # each is read before its sender is known
_BAD_PARAMETER = 100
_CUT_OFF = {"BANNED", "DELETED", "DISCONNECTED", "MIGRATED", "PENDING"}
_STATUSES = {"sent": Status.SENT, "delivered": Status.DELIVERED, "read": Status.READ, "failed": Status.FAILED}
_ERRORS = {
    code: (outcome, reason)
    for codes, outcome, reason in (
        ((0, 3, 10, 190, 200, 131005), Outcome.PAUSE, "Meta refuses OLETALK_META_ACCESS_TOKEN"),
        ((368, 131031), Outcome.PAUSE, "Meta has restricted the WhatsApp account"),
        ((131042,), Outcome.PAUSE, "The WhatsApp account has a problem with payment"),
        ((133010,), Outcome.PAUSE, "The number is not registered for the Cloud API"),
        ((4, 80007, 130429, 131048, 131056), Outcome.RETRY, "Meta asked the line to slow down"),
        ((131016, 131057), Outcome.RETRY, "WhatsApp is not available just now"),
        ((131026,), Outcome.FAILED, "The contact is not on WhatsApp, or their app is too old"),
        ((131030,), Outcome.FAILED, "A test number can send only to numbers that you have listed at Meta"),
        ((131047,), Outcome.FAILED, "WhatsApp's 24-hour window has closed"),
        ((131049,), Outcome.FAILED, "Meta held it back, as the contact has had many templates lately"),
        ((131050,), Outcome.FAILED, "The contact has stopped your offers and announcements in WhatsApp"),
        ((132000, 132012), Outcome.FAILED, "The values do not fit the template's variables"),
        ((132001,), Outcome.FAILED, "Meta has no approved template with that name and language"),
        ((132015, 132016), Outcome.FAILED, "Meta has paused or disabled the template"),
    )
    for code in codes
}


class Meta(WebAdapter):
    name = CHANNEL

    def __init__(self, wiring: Wiring, token: str) -> None:
        super().__init__(wiring, {"Authorization": f"Bearer {token}"})
        settings = wiring.settings
        self.rules = Rules(
            settings.meta_sends_per_second, 4096, window=timedelta(hours=24), takes_templates=True
        )
        assert settings.meta_app_secret
        self._app_secret = settings.meta_app_secret.get_secret_value()
        self._proof = signature(self._app_secret, token.encode())
        self._verify_token = self._identity.hashed("meta verify token")
        self._api, self._number_id = settings.meta_api_url, settings.meta_phone_number_id
        self._large_bodies = asyncio.Semaphore(_LARGE_AT_ONCE)

    def routes(self) -> list[web.RouteDef]:
        return [web.get(PATH, self._verify), web.post(PATH, self._receive)]

    async def _verify(self, request: web.Request) -> web.Response:
        if not matches(request.query.get("hub.verify_token", ""), self._verify_token):
            raise web.HTTPForbidden(text="The verify token does not match. `oletalk doctor` prints it.")
        return web.Response(text=request.query.get("hub.challenge", ""))

    async def _receive(self, request: web.Request) -> web.Response:
        offered = request.headers.get("X-Hub-Signature-256", "")
        body = await self._body_of(request) if offered else b""
        if not matches(offered, f"sha256={signature(self._app_secret, body)}"):
            raise web.HTTPForbidden(text="The signature does not match. Check OLETALK_META_APP_SECRET.")
        ours = []
        for news in Notification.model_validate_json(body).news:
            if news.metadata.phone_number_id == self._number_id:
                ours.append(news)
            elif news.messages:
                log.warning("meta.for_another_number")  # the account's other numbers may serve other products
        messages = [message for news in ours for message in messages_in(news, self._identity)]
        await asyncio.gather(*map(self._wiring.intake.receive, messages))
        for news in ours:
            await self._record(news)
        return web.Response()

    async def _body_of(self, request: web.Request) -> bytes:
        if request.content_length is not None and request.content_length < STRANGERS_BODY_BYTES:
            return await request.read()
        if self._large_bodies.locked():
            raise Unavailable("Too many large batches are arriving. Send it again.")
        async with self._large_bodies:
            return await request.clone(client_max_size=LARGEST_BATCH_BYTES).read()

    async def _record(self, news: NumberNews) -> None:
        for address in opt_outs_in(news):
            await self._wiring.database.write(store_opt_out, self.name, address)
        for change in readable(StatusChange, news.statuses):
            if status := _STATUSES.get(change.status):
                code = change.errors[0].code if change.errors else None
                failure = _failure(code) if status == Status.FAILED else None
                report = Report(
                    provider_id(self._identity, change.id),
                    status,
                    reply_id_in(change.biz_opaque_callback_data),
                    problem=failure.reason if failure else None,
                    outcome=failure.outcome if failure else None,
                )
                await self._wiring.database.write(record_report, report)

    def reaches_a_person(self, address: str) -> bool:
        return is_phone_number(address) or is_whatsapp_user_id(address)

    async def send(self, reply: Outgoing) -> str:
        kind = "template" if reply.template else "text"
        message = {
            "messaging_product": "whatsapp",
            "recipient" if is_whatsapp_user_id(reply.to) else "to": reply.to,
            "biz_opaque_callback_data": self._own_id(reply),  # settles a send whose answer never came
            "type": kind,
            kind: _template(reply.template) if reply.template else {"body": reply.text},
        }
        try:
            async with self._http.post(f"{self._api}/{reply.line}/messages", json=message) as response:
                status, answer = response.status, await response.json(content_type=None)
        except NEVER_LEFT:
            raise not_connected() from None
        if status != web.HTTPOk.status_code:
            raise _failure(_code_in(answer), status)
        return provider_id(self._identity, answer["messages"][0]["id"])

    async def fetch(self, reference: str) -> tuple[str, bytes]:
        """Meta is asked for the link, so the token goes nowhere that a payload names."""
        try:
            async with self._http.get(f"{self._api}/{reference}") as response:
                if _code_in(await response.json(content_type=None)) == _BAD_PARAMETER:
                    raise attachment_gone()
                response.raise_for_status()
                link = (await response.json(content_type=None))["url"]
            async with self._http.get(link) as response:
                return await media_in(response)
        except (ClientError, json.JSONDecodeError):
            raise Unavailable("Meta would not hand over the attachment. Try again.") from None

    async def account_state(self) -> AccountState:
        return AccountState.UNCERTAIN if await self.outage() else AccountState.WORKING

    async def outage(self) -> str | None:
        try:
            status = (await self._number()).get("status")
        except Refusal as refusal:
            return str(refusal)
        if status in _CUT_OFF:
            return f"Meta says that the number is {status.lower()}. Open WhatsApp Manager to see why."
        return None

    async def check(self) -> list[str]:
        return [
            f"The number is {(await self._number()).get('display_phone_number')}.",
            f"“Callback URL”: {self._wiring.public_url}{PATH}",
            f"“Verify token”: {self._verify_token}",
        ]

    async def _number(self) -> dict[str, Any]:
        """The proof has Meta check the app secret too. With a wrong one, every message would be refused."""
        asked = {"fields": "display_phone_number,status", "appsecret_proof": self._proof}
        try:
            async with self._http.get(f"{self._api}/{self._number_id}", params=asked) as response:
                status, answer = response.status, await response.json(content_type=None)
        except (ClientError, TimeoutError, json.JSONDecodeError):
            raise Refusal(f"Meta does not answer at {self._api}. Check the server's network.") from None
        if _code_in(answer) == _BAD_PARAMETER:
            raise Refusal("Meta refuses OLETALK_META_PHONE_NUMBER_ID or OLETALK_META_APP_SECRET.")
        if status != web.HTTPOk.status_code:
            raise Refusal(_failure(_code_in(answer), status).reason)
        return dict(answer)


def _template(template: MessageTemplate) -> dict[str, object]:
    if not template.language:
        raise SendFailure(Outcome.FAILED, "Meta needs the template's language, such as en or sw.")
    values = [{"type": "text", "text": value} for value in template.variables]
    components = [{"type": "body", "parameters": values}] if values else []
    return {"name": template.name, "language": {"code": template.language}, "components": components}


def _code_in(answer: Any) -> int | None:
    match answer:
        case {"error": {"code": int(code)}}:
            return code
    return None


def _failure(code: int | None, status: int = 400) -> SendFailure:
    outcome, reason = Outcome.FAILED, "Meta could not deliver it"
    if code is not None and code in _ERRORS:
        outcome, reason = _ERRORS[code]
    elif status == web.HTTPTooManyRequests.status_code:
        outcome = Outcome.RETRY
    elif status >= web.HTTPInternalServerError.status_code:
        outcome, reason = Outcome.UNKNOWN, "Meta had a fault of its own"
    return SendFailure(outcome, f"{reason}." if code is None else f"{reason} (Meta error {code}).")
