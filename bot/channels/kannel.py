"""Kannel, which holds a carrier's SMPP link or a modem. deploy/kannel is the other half of this file.

Texts go by POST both ways, so no URL holds a text or a number.
"""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime

from aiohttp import ClientError, encode_basic_auth, web

from bot.channels.provider import (
    NEVER_LEFT,
    WebAdapter,
    Wiring,
    if_recent,
    matches,
    not_connected,
    own_link_rules,
    reply_id_in,
    required,
)
from models.base import now
from models.log import Kind, Status
from services.channels import AccountState, Inbound, Outcome, Outgoing, Report, SendFailure
from services.language.errors import Refusal
from services.language.text.sms import sms_cost
from services.outbox.ledger import record_report

PATH = "/hooks/kannel"
USERNAME = "oletalk"
_WRONG_PASSWORD = "Kannel refuses OLETALK_KANNEL_PASSWORD. It must be the same in kannel.conf."
_REPORTS = {
    1: (Status.DELIVERED, None),
    2: (Status.FAILED, "The carrier did not deliver it."),
    8: (Status.SENT, None),
    16: (Status.FAILED, "The carrier refused it, or the link was down until it was too late."),
}
_CODINGS = {"GSM-7": "0", "UCS-2": "2"}
_BINARY = "application/octet-stream"
_LINK_STATE = re.compile(r"<smsc>.*?<status>(\w+)", re.DOTALL)


class Kannel(WebAdapter):
    name = "kannel"

    def __init__(self, wiring: Wiring, password: str) -> None:
        super().__init__(wiring, {"X-Kannel-Username": USERNAME, "X-Kannel-Password": password})
        self.rules = own_link_rules(wiring.settings.kannel_sends_per_second)
        self._password = password
        self._url = f"{wiring.settings.kannel_api_url}/cgi-bin/sendsms"

    def routes(self) -> list[web.RouteDef]:
        return [web.post(PATH, self._receive), web.get(f"{PATH}/reports", self._report)]

    async def _receive(self, request: web.Request) -> web.Response:
        if not matches(request.headers.get("Authorization", ""), encode_basic_auth(USERNAME, self._password)):
            raise web.HTTPForbidden(text="The password in post-url does not match OLETALK_KANNEL_PASSWORD.")
        await self._wiring.intake.receive(_inbound(request, await request.read()))
        return web.Response(text="")  # Kannel would text any words here to the person

    async def _report(self, request: web.Request) -> web.Response:
        own_id = request.query.get("reply", "")
        if reply_id_in(own_id) is None or not matches(request.query.get("key", ""), self._key_of(own_id)):
            raise web.HTTPForbidden(text="The key does not match.")
        if (code := required(request.query, "status")).isdecimal() and int(code) in _REPORTS:
            status, problem = _REPORTS[int(code)]
            report = Report(own_id, status, reply_id_in(own_id), problem)
            await self._wiring.database.write(record_report, report)
        return web.Response(text="")

    def _key_of(self, own_id: str) -> str:
        """Kannel keeps a report's URL on disk, so each has a key that is good for nothing else."""
        return self._identity.hashed("kannel report", own_id)

    async def send(self, reply: Outgoing) -> str:
        own_id, hook = self._own_id(reply), self._wiring.settings.kannel_callback_url + PATH
        headers = {
            "X-Kannel-From": reply.line,
            "X-Kannel-To": reply.to,
            "X-Kannel-Coding": _CODINGS[sms_cost(reply.text).encoding],
            "X-Kannel-Validity": str(max(1, math.ceil((reply.expires_at - now()).total_seconds() / 60))),
            "X-Kannel-DLR-Mask": str(sum(_REPORTS)),
            "X-Kannel-DLR-Url": f"{hook}/reports?reply={own_id}&key={self._key_of(own_id)}&status=%d",
        }
        try:
            async with self._http.post(self._url, data=reply.text, headers=headers) as response:
                status, answer = response.status, await response.text(errors="replace")
        except NEVER_LEFT:
            raise not_connected() from None
        if status != web.HTTPAccepted.status_code:
            raise _failure(status, answer)
        return own_id

    async def account_state(self) -> AccountState:
        try:
            await self.check()
        except Refusal:
            return AccountState.UNCERTAIN
        return AccountState.WORKING

    async def outage(self) -> str | None:
        url = self._wiring.settings.kannel_status_url
        try:
            async with self._http.get(f"{url}/status.xml", params={"password": self._password}) as response:
                status = await response.text(errors="replace")
        except (ClientError, TimeoutError):
            return "Kannel's bearerbox does not answer. Start Kannel, and check OLETALK_KANNEL_STATUS_URL."
        if "Denied" in status:
            return _WRONG_PASSWORD
        if "<type>smsbox</type>" not in status:
            return "Kannel's smsbox is not running, so no text is passed on. Restart Kannel."
        if set(_LINK_STATE.findall(status)) != {"online"}:
            return (
                "Kannel's link to the carrier or the modem is down. Read bearerbox.log, or ask the carrier."
            )
        return None

    async def check(self) -> list[str]:
        """A text to nobody: Kannel looks at the password before it misses the number."""
        try:
            async with self._http.post(self._url, data="check") as response:
                failure = _failure(response.status, await response.text(errors="replace"))
        except (ClientError, TimeoutError):
            raise Refusal(f"Kannel's smsbox does not answer at {self._url}. Start Kannel.") from None
        if failure.outcome == Outcome.PAUSE:
            raise Refusal(failure.reason)
        return [
            f"It takes the password. It must reach the line at {self._wiring.settings.kannel_callback_url}"
        ]


def _inbound(request: web.Request, body: bytes) -> Inbound:
    sender, line = (required(request.headers, name) for name in ("X-Kannel-From", "X-Kannel-To"))
    # A carrier may cut a long text in the middle of a letter, and the rest of it still counts.
    is_unicode = request.headers.get("X-Kannel-Coding") == _CODINGS["UCS-2"]
    text = body.decode("utf-16-be" if is_unicode else "utf-8", errors="replace")
    message = Inbound(Kannel.name, required(request.query, "id"), sender, line, text)
    if request.content_type == _BINARY:  # some carriers mark ordinary words so
        message.kind = Kind.MEDIA
        message.attachments = [{"kind": "other", "description": "It came as data, and may not be readable."}]
    with suppress(ValueError):
        sent_at = datetime.fromisoformat(request.headers.get("X-Kannel-Time", ""))
        message.sent_at = if_recent(sent_at.replace(tzinfo=UTC))
    return message


def _failure(status: int, answer: str) -> SendFailure:
    if answer.startswith("Authorization failed"):
        return SendFailure(Outcome.PAUSE, _WRONG_PASSWORD)
    if status == web.HTTPNotFound.status_code:
        return SendFailure(Outcome.PAUSE, "OLETALK_KANNEL_API_URL is not Kannel's sendsms port.")
    if status == web.HTTPServiceUnavailable.status_code:
        return SendFailure(Outcome.RETRY, "Kannel cannot take it just now.")
    if web.HTTPBadRequest.status_code <= status < web.HTTPInternalServerError.status_code:
        return SendFailure(Outcome.FAILED, f"Kannel cannot send to this number (status {status}).")
    return SendFailure(Outcome.UNKNOWN, "Kannel had a fault of its own.")
