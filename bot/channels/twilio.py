"""Twilio: SMS and WhatsApp."""

import asyncio
import hmac
import json
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any

from aiohttp import ClientError, web
from twilio.base.exceptions import TwilioException
from twilio.request_validator import RequestValidator

from bot.channels.provider import (
    NEVER_LEFT,
    Wiring,
    attachment_gone,
    fields_of,
    is_phone_number,
    is_whatsapp_user_id,
    media_in,
    not_connected,
)
from bot.channels.twilio_updates import (
    STATUSES,
    WHATSAPP_PREFIX,
    channel_of,
    failure_from,
    message_in,
    recovered,
    report_in,
)
from models.base import now
from services.channels import (
    AccountState,
    Inbound,
    Outcome,
    Outgoing,
    Rules,
    SendFailure,
)
from services.core.background_jobs import BackgroundJob
from services.core.errors import Unavailable
from services.intake.reconciliation import LineNumber, keep_reconciled
from services.language.errors import Refusal
from services.language.text.sms import sms_cost
from services.outbox.ledger import record_report

PATH = "/hooks/twilio"
RETRY_FRAGMENT = "#rc=3&rp=ct,rt,5xx&rt=4000"  # without it, Twilio never redelivers after a 503
_LIST_SECONDS = 300
_CHECK_SECONDS = 10


class Twilio:
    name = "twilio"
    channel_names = ("twilio", "whatsapp")

    def __init__(self, wiring: Wiring, token: str) -> None:
        self.settings = wiring.settings
        self._token = token
        self._wiring = wiring
        self._validator = RequestValidator(token)
        rate = wiring.settings.twilio_sends_per_second
        in_queue = (
            None if "twilio_sends_per_second" in wiring.settings.model_fields_set else _seconds_in_queue
        )
        self.channels = [
            _Sender(
                self,
                "twilio",
                "",
                Rules(rate, max_length=1600, billed_by_sms_part=True, seconds_in_queue=in_queue),
            ),
            _Sender(
                self,
                "whatsapp",
                WHATSAPP_PREFIX,
                Rules(rate, max_length=1600, window=timedelta(hours=24), takes_templates=True),
            ),
        ]

    @cached_property
    def client(self) -> Any:
        from twilio.rest import Client

        from bot.channels.twilio_http import Transport

        account = self.settings.twilio_account_sid or ""
        client = Client(account, self._token, http_client=Transport(account, self._token))
        client.api.base_url = self.settings.twilio_api_url
        return client

    def routes(self) -> list[web.RouteDef]:
        return [web.post(PATH, self._receive)]

    def jobs(self) -> list[BackgroundJob]:
        return [
            BackgroundJob(
                "reconciling", partial(keep_reconciled, self._wiring.database, self._wiring.intake, self)
            )
        ]

    async def _receive(self, request: web.Request) -> web.Response:
        if not (signature := request.headers.get("X-Twilio-Signature", "")).isascii() or not signature:
            raise web.HTTPForbidden(text="The request is not signed.")
        form = await fields_of(request)
        # `raw_path` keeps the escapes that Twilio signed. `validate` is far slower, but also tries the port.
        url = (self.settings.public_url or f"http://{request.host}") + request.raw_path
        usual = self._validator.compute_signature(url + "".join(map("".join, sorted(form.items()))), None)
        if not hmac.compare_digest(usual, signature) and not self._validator.validate(url, form, signature):
            raise web.HTTPForbidden(
                text="The signature does not match. Check OLETALK_PUBLIC_URL and the token."
            )
        if form.get("MessageStatus", "received") in ("received", "receiving"):
            await self._wiring.intake.receive(message_in(form))
        elif form["MessageStatus"] in STATUSES:
            await self._wiring.database.write(record_report, report_in(form, request.query.get("reply", "")))
        return web.Response(body=b"<Response/>", content_type="text/xml")

    async def numbers(self, heard: set[LineNumber]) -> set[LineNumber]:
        if named := self.settings.twilio_numbers:
            return {(channel_of(number), number.removeprefix(WHATSAPP_PREFIX)) for number in named}
        # A number whose webhook is this line's is its own, even before a text has got through.
        with suppress(TwilioException, ClientError, TimeoutError):
            async with asyncio.timeout(_CHECK_SECONDS):
                bought = await self.client.incoming_phone_numbers.list_async(page_size=1000)
            hook = self._wiring.public_url + PATH
            return heard | {("twilio", n.phone_number) for n in bought if (n.sms_url or "").startswith(hook)}
        return heard

    async def received(self, since: datetime, cursor: str | None) -> tuple[list[Inbound], None]:
        async with asyncio.timeout(_LIST_SECONDS):
            listed = await self.client.messages.stream_async(date_sent_after=since, page_size=1000)
            return [recovered(message) async for message in listed if message.direction == "inbound"], None

    async def check(self) -> list[str]:
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                await self.client.messages.list_async(limit=1)
        except TwilioException:
            raise Refusal("Twilio refuses OLETALK_TWILIO_ACCOUNT_SID or OLETALK_TWILIO_AUTH_TOKEN.") from None
        except (ClientError, TimeoutError):
            raise Refusal(f"Twilio cannot be reached at {self.settings.twilio_api_url}.") from None
        return [f"“A message comes in” (HTTP POST): {self._wiring.public_url}{PATH}{RETRY_FRAGMENT}"]

    async def close(self) -> None:
        if "client" in vars(self):
            await self.client.http_client.session.close()


class _Sender:
    def __init__(self, twilio: Twilio, name: str, prefix: str, rules: Rules) -> None:
        self.name = name
        self.rules = rules
        self._twilio = twilio
        self._prefix = prefix

    def reaches_a_person(self, address: str) -> bool:
        return is_phone_number(address) or bool(self._prefix and is_whatsapp_user_id(address))

    async def send(self, reply: Outgoing) -> str:
        # The reply's id in the callback settles a send whose answer never came.
        public_url = self._twilio.settings.public_url
        url = f"{public_url}{PATH}?reply={reply.id}{RETRY_FRAGMENT}"
        callback = {"status_callback": url} if public_url else {}
        try:
            sent = await self._twilio.client.messages.create_async(
                to=self._prefix + reply.to,
                from_=self._prefix + reply.line,
                validity_period=max(1, int((reply.expires_at - now()).total_seconds())),
                **self._content(reply),
                **callback,
            )
        except NEVER_LEFT:
            raise not_connected() from None
        except TwilioException as error:
            raise failure_from(error) from None
        if not sent.sid:
            raise SendFailure(Outcome.UNKNOWN, "Twilio's answer named no message.")
        return str(sent.sid)

    def _content(self, reply: Outgoing) -> dict[str, str]:
        if not (reply.template and self.rules.takes_templates):
            return {"body": reply.text}
        variables = dict(enumerate(reply.template.variables, start=1))
        return {"content_sid": reply.template.name, "content_variables": json.dumps(variables)}

    async def account_state(self) -> AccountState:
        client = self._twilio.client
        try:
            account = await client.api.accounts(client.account_sid).fetch_async()
        except TwilioException as error:
            stopped = failure_from(error).outcome == Outcome.PAUSE
            return AccountState.STOPPED if stopped else AccountState.UNCERTAIN
        return AccountState.WORKING if account.status == "active" else AccountState.STOPPED

    async def fetch(self, reference: str) -> tuple[str, bytes]:
        """The address is built from ids, so the credentials go nowhere that a payload names."""
        client = self._twilio.client
        sid, _, position = reference.rpartition("/")
        http = client.http_client.session
        url = f"{client.api.base_url}/2010-04-01/Accounts/{client.account_sid}/Messages/{sid}/Media"
        try:
            # The SDK's own listing drops the status that tells what is gone from what is refused.
            async with http.get(f"{url}.json") as response:
                _, listing = await media_in(response)
            media = json.loads(listing)["media_list"]
            if int(position) >= len(media):
                raise attachment_gone()
            async with http.get(f"{url}/{media[int(position)]['sid']}") as response:
                return await media_in(response)
        except ClientError:
            raise Unavailable("Twilio could not be reached for the attachment. Try again.") from None


def _seconds_in_queue(reply: Outgoing) -> float:
    """To the US and Canada, Twilio sends one SMS part a second from a long number, or three if toll-free."""
    if not (reply.to.startswith("+1") and reply.line.startswith("+")):
        return 0
    import phonenumbers  # slow to load

    if phonenumbers.region_code_for_number(phonenumbers.parse(reply.to)) not in ("US", "CA"):
        return 0
    toll_free = (
        phonenumbers.number_type(phonenumbers.parse(reply.line)) == phonenumbers.PhoneNumberType.TOLL_FREE
    )
    return sms_cost(reply.text).parts / (3 if toll_free else 1)
