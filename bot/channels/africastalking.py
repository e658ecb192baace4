"""Africa's Talking SMS. Its SDK blocks and hides HTTP statuses, so this makes the calls itself."""

import asyncio
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from aiohttp import ClientError, ClientResponseError, web
from multidict import MultiDict, MultiMapping

from bot.channels.provider import NEVER_LEFT, WebAdapter, Wiring, fields_of, matches, not_connected, required
from models.log import Origin, Status
from services.channels import AccountState, Inbound, Outcome, Outgoing, Report, Rules, SendFailure
from services.core.background_jobs import BackgroundJob
from services.intake.reconciliation import LineNumber, keep_reconciled
from services.intake.storage import store_opt_out
from services.language.errors import Refusal
from services.language.text.characters import storable
from services.outbox.ledger import record_report

log = logging.getLogger(__name__)

PATH = "/hooks/africastalking"
_CALLBACKS = {"messages": "Incoming messages", "reports": "Delivery reports", "opt-outs": "Bulk SMS opt out"}
_LIKELY_YEARS = range(2010, 2200)  # retention would soon delete a message with a wild date
_REPORT_WAITS = (0, 0.2, 0.8, 2)  # a report can overtake the answer to its send, and has no other id

_ACCEPTED = {100, 101, 102}
_REFUSALS = {
    401: (Outcome.PAUSE, "Africa's Talking has put the account on hold."),
    402: (Outcome.PAUSE, "Africa's Talking does not accept the line's short code as a sender."),
    403: (Outcome.FAILED, "The contact's number is not valid."),
    404: (Outcome.FAILED, "Africa's Talking cannot send to this kind of number."),
    405: (Outcome.PAUSE, "The Africa's Talking account is out of credit."),
    406: (Outcome.FAILED, "The contact has blocked such messages at Africa's Talking or at their carrier."),
    407: (Outcome.FAILED, "Africa's Talking has no route to this number."),
    409: (Outcome.FAILED, "The carrier's do-not-disturb rule refused it."),
    500: (Outcome.RETRY, "Africa's Talking had a fault, and did not send it."),
    501: (Outcome.RETRY, "The carrier's gateway had a fault."),
    502: (Outcome.FAILED, "The carrier's gateway rejected it."),
}
# With no recipients, the answer gives the refusal by name.
_CODES = {"RiskHold": 401, "InvalidSenderId": 402, "InsufficientBalance": 405}
_HTTP_REFUSALS = {
    401: (Outcome.PAUSE, "Africa's Talking refuses the username or API key."),
    429: (Outcome.RETRY, "Africa's Talking asked the line to slow down."),
}
_STATUSES = {"Success": Status.DELIVERED} | dict.fromkeys(
    ("Failed", "Rejected", "Expired", "AbsentSubscriber"), Status.FAILED
)


class AfricasTalking(WebAdapter):
    name = "africastalking"
    channel_names = (name,)

    def __init__(self, wiring: Wiring, key: str) -> None:
        super().__init__(wiring, {"apiKey": key, "Accept": "application/json"})
        self.rules = Rules(wiring.settings.africastalking_sends_per_second, 1600, billed_by_sms_part=True)
        self._username = wiring.settings.africastalking_username or ""
        self._api = f"{wiring.settings.africastalking_api_url}/version1"
        self._url = f"{self._api}/messaging"
        self._secret = self._identity.hashed("africastalking callbacks")

    def routes(self) -> list[web.RouteDef]:
        return [web.post(f"{PATH}/{{secret}}/{{callback:{'|'.join(_CALLBACKS)}}}", self._receive)]

    def jobs(self) -> list[BackgroundJob]:
        return [
            BackgroundJob(
                "reconciling", partial(keep_reconciled, self._wiring.database, self._wiring.intake, self)
            )
        ]

    async def _receive(self, request: web.Request) -> web.Response:
        # Africa's Talking signs nothing, so the address itself is the credential.
        if not matches(request.match_info["secret"], self._secret):
            raise web.HTTPForbidden(text="The secret does not match. `oletalk doctor` prints the URLs.")
        form = await fields_of(request)
        match request.match_info["callback"]:
            case "messages":
                await self._wiring.intake.receive(_inbound(form))
            case "reports":
                await self._report(form)
            case _:
                await self._wiring.database.write(store_opt_out, self.name, required(form, "phoneNumber"))
        return web.Response()

    async def _report(self, form: MultiMapping[str]) -> None:
        message_id, word = required(form, "id"), required(form, "status")
        if status := _STATUSES.get(word):
            reason = "".join(filter(str.isalpha, form.get("failureReason") or word))[:40]
            problem = f"The carrier did not deliver it ({reason})." if status == Status.FAILED else None
            for wait in _REPORT_WAITS:
                await asyncio.sleep(wait)
                if await self._wiring.database.write(
                    record_report, Report(message_id, status, problem=problem)
                ):
                    break

    async def send(self, reply: Outgoing) -> str:
        form = {"username": self._username, "to": reply.to, "from": reply.line, "message": reply.text}
        url, payer = self._url, {"bulkSMSMode": "1"}  # the account
        if reply.reply_token and self._wiring.settings.africastalking_premium:
            url, payer = premium_url(url), {"bulkSMSMode": "0", "linkId": reply.reply_token}
        try:
            async with self._http.post(url, data=form | payer, raise_for_status=True) as response:
                answer = (await response.json(content_type=None))["SMSMessageData"]
        except NEVER_LEFT:
            raise not_connected() from None
        except ClientResponseError as error:
            if error.status >= web.HTTPInternalServerError.status_code:
                raise SendFailure(Outcome.UNKNOWN, "Africa's Talking had a fault of its own.") from None
            refused = (Outcome.FAILED, f"Africa's Talking refused it (status {error.status}).")
            raise SendFailure(*_HTTP_REFUSALS.get(error.status, refused)) from None
        if not answer.get("Recipients"):
            reason = "".join(filter(str.isalpha, str(answer.get("Message"))))[:40]
            refused = (Outcome.FAILED, f"Africa's Talking refused it ({reason}).")
            raise SendFailure(*_REFUSALS.get(_CODES.get(reason, 0), refused))
        code, message_id = answer["Recipients"][0]["statusCode"], answer["Recipients"][0].get("messageId")
        if code not in _ACCEPTED:
            raise SendFailure(
                *_REFUSALS.get(code, (Outcome.FAILED, f"Africa's Talking refused it (code {code})."))
            )
        if message_id in (None, "None"):
            raise SendFailure(Outcome.UNKNOWN, "Africa's Talking took it, but gave it no id.")
        return str(message_id)

    async def account_state(self) -> AccountState:
        """Never `STOPPED`: an account that is billed afterwards can send with no credit."""
        with suppress(ClientResponseError):
            async with self._http.get(
                f"{self._api}/user", params={"username": self._username}, raise_for_status=True
            ) as reply:
                balance = (await reply.json(content_type=None))["UserData"]["balance"]  # as in "KES 17.50"
            if float(re.sub(r"[^0-9.-]", "", balance)) > 0:
                return AccountState.WORKING
        return AccountState.UNCERTAIN

    async def numbers(self, heard: set[LineNumber]) -> set[LineNumber]:
        return {(self.name, number) for number in self._wiring.settings.africastalking_numbers} or heard

    async def received(self, since: datetime, cursor: str | None) -> tuple[list[Inbound], str]:
        messages, last = [], int(cursor or 0)
        while page := [entry for entry in await self._page(last) if int(entry["id"]) > last]:
            last = max(int(entry["id"]) for entry in page)
            # A first reading starts at the account's oldest message, from before this line existed.
            messages += [m for m in _recovered(page) if cursor or not m.sent_at or m.sent_at >= since]
        return messages, str(last)

    async def _page(self, after: int) -> list[dict[str, Any]]:
        async with self._http.get(
            self._url, params={"username": self._username, "lastReceivedId": after}, raise_for_status=True
        ) as reply:
            return list((await reply.json(content_type=None))["SMSMessageData"]["Messages"])

    async def check(self) -> list[str]:
        try:
            await self._page(0)
        except (ClientError, TimeoutError, ValueError, KeyError) as error:
            if getattr(error, "status", None) == web.HTTPUnauthorized.status_code:
                raise Refusal(
                    "It refuses OLETALK_AFRICASTALKING_USERNAME or OLETALK_AFRICASTALKING_API_KEY. "
                    "A sandbox key also needs OLETALK_AFRICASTALKING_API_URL."
                ) from None
            raise Refusal(f"It does not answer at {self._url}. Check the network, and try again.") from None
        base = f"{self._wiring.public_url}{PATH}/{self._secret}"
        return [f"“{title}” callback: {base}/{callback}" for callback, title in _CALLBACKS.items()]


def premium_url(url: str) -> str:
    """Premium texts have a host of their own, except in the sandbox."""
    return url.replace("//api.africastalking.com/", "//content.africastalking.com/")


def _inbound(fields: MultiMapping[str], origin: Origin = Origin.LIVE) -> Inbound:
    number, sender, line = (required(fields, name) for name in ("id", "from", "to"))
    message = Inbound(AfricasTalking.name, number, sender, line, fields.get("text", ""), origin=origin)
    message.reply_token, message.ids_vary = storable(fields.get("linkId", "")) or None, True
    with suppress(ValueError):
        sent_at = datetime.fromisoformat(fields.get("date", ""))
        if sent_at.year in _LIKELY_YEARS:
            message.sent_at = sent_at.replace(tzinfo=sent_at.tzinfo or UTC)
    return message


def _recovered(page: list[dict[str, Any]]) -> Iterator[Inbound]:
    for entry in page:
        fields = {name: str(value) for name, value in entry.items() if value is not None}
        try:
            yield _inbound(MultiDict(fields | {"id": f"listed-{entry['id']}"}), Origin.RECOVERED)
        except Refusal:
            log.warning("africastalking.unreadable_entry")
