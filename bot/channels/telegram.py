"""Telegram, by webhook or by polling."""

import asyncio
import logging
import mimetypes
import warnings
from datetime import timedelta
from typing import Any

import httpx
from aiohttp import web
from pydantic import ValidationError
from telegram import Bot, error
from telegram.request import HTTPXRequest

from bot.access import MAX_BODY_BYTES
from bot.channels.provider import Wiring, attachment_gone, matches, not_connected, timeouts
from bot.channels.telegram_updates import ADDRESS_PREFIX, Update, translate
from services.channels import AccountState, Inbound, Outcome, Outgoing, Rules, SendFailure
from services.core.background_jobs import BackgroundJob
from services.core.errors import Unavailable
from services.core.preferences import Identity
from services.language.errors import Refusal
from services.outbox.sender import MAX_IN_FLIGHT

log = logging.getLogger(__name__)

PATH = "/hooks/telegram"
_POLL_SECONDS = 25
_READ_SECONDS = 10
_UPDATE_KINDS = ["message", "edited_message", "my_chat_member"]
_NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)

# Voice notes, audio and stickers. Python knows these endings only where the system has a table of its own.
for _ending, _type in {".oga": "audio/ogg", ".m4a": "audio/mp4", ".webp": "image/webp"}.items():
    mimetypes.add_type(_type, _ending)

# Polling asks for raw JSON on purpose; see `telegram_updates`.
warnings.filterwarnings("ignore", message=r"Please use 'Bot\.getUpdates'")


class Telegram:
    name = "telegram"
    rules = Rules(per_second=25, max_length=4096, reports_delivery=False, contact_gap=1)

    def __init__(self, wiring: Wiring, token: str) -> None:
        self._wiring = wiring
        secret = wiring.settings.telegram_webhook_secret
        self._secret = secret.get_secret_value() if secret else None
        self._bot_id = token.partition(":")[0]
        with wiring.database.reading() as session:
            self._identity = Identity.load(session)
        origin = wiring.settings.telegram_api_url
        self._http = HTTPXRequest(
            2 * MAX_IN_FLIGHT, read_timeout=_READ_SECONDS, connect_timeout=timeouts().connect
        )
        self.bot = Bot(
            token, f"{origin}/bot", f"{origin}/file/bot", request=self._http, get_updates_request=self._http
        )

    @property
    def channels(self) -> list["Telegram"]:
        return [self]

    def routes(self) -> list[web.RouteDef]:
        return [web.post(PATH, self._receive)]

    def jobs(self) -> list[BackgroundJob]:
        return [] if self._secret else [BackgroundJob("polling", self._poll)]

    async def _receive(self, request: web.Request) -> web.Response:
        offered = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        if not self._secret or not matches(offered, self._secret):
            raise web.HTTPForbidden(text="The secret token does not match.")
        body = await request.clone(client_max_size=MAX_BODY_BYTES).read()
        try:
            message = self._translate(Update.model_validate_json(body))
        except ValidationError:
            raise Refusal("The body is not a Telegram update.") from None
        if message:
            await self._wiring.intake.receive(message)
        return web.Response()

    async def _poll(self) -> None:
        """Asking past an update deletes it, so the offset moves only once the whole batch is stored."""
        asking: dict[str, Any] = {"timeout": _POLL_SECONDS, "allowed_updates": _UPDATE_KINDS}
        while True:
            updates = await self.bot.do_api_request(
                "getUpdates", asking, read_timeout=_POLL_SECONDS + _READ_SECONDS
            )
            await asyncio.gather(*map(self._take, updates))
            # With nothing left to confirm, a kept offset could only delete updates whose ids restart lower.
            asking.pop("offset", None)
            if updates:
                asking["offset"] = updates[-1]["update_id"] + 1
            else:
                await asyncio.sleep(0.1)

    async def _take(self, update: object) -> None:
        try:
            message = self._translate(Update.model_validate(update))
        except ValidationError:
            log.warning("telegram.unreadable_update")
            return
        if message:
            await self._wiring.intake.receive(message)

    def _translate(self, update: Update) -> Inbound | None:
        message = translate(update, self._bot_id, self._identity)
        if (
            message
            and not self.reaches_a_person(message.sender)
            and not self._wiring.settings.telegram_groups
        ):
            self._wiring.intake.skipped += 1
            return None
        return message

    def reaches_a_person(self, address: str) -> bool:
        """A group's id is negative."""
        return address.startswith(ADDRESS_PREFIX) and address.removeprefix(ADDRESS_PREFIX).isdecimal()

    async def send(self, reply: Outgoing) -> str:
        chat = int(reply.to.removeprefix(ADDRESS_PREFIX))
        try:
            try:
                sent = await self.bot.send_message(chat, reply.text)
            except error.ChatMigrated as moved:
                sent = await self.bot.send_message(moved.new_chat_id, reply.text)
        except error.TelegramError as fault:
            raise _failure(fault) from None
        return self._identity.hashed("telegram", self._bot_id, "sent", chat, sent.message_id)

    async def account_state(self) -> AccountState:
        try:
            await self.bot.get_me()
        except error.TelegramError:
            return AccountState.UNCERTAIN
        return AccountState.WORKING

    async def fetch(self, reference: str) -> tuple[str, bytes]:
        """Telegram's link holds the bot's token, so it never leaves the server."""
        try:
            file = await self.bot.get_file(reference)
            content = bytes(await file.download_as_bytearray())
        except error.TelegramError as fault:
            raise _not_handed_over(fault) from None
        return mimetypes.guess_type(file.file_path or "")[0] or "application/octet-stream", content

    async def check(self) -> list[str]:
        """Telegram has no page to paste a webhook into, so this registers it."""
        public_url = self._wiring.settings.public_url
        try:
            me = await self.bot.get_me()
            if self._secret and public_url:
                await self.bot.set_webhook(
                    public_url + PATH, secret_token=self._secret, allowed_updates=_UPDATE_KINDS
                )
                return [f"@{me.username} now delivers to {public_url}{PATH}"]
            if self._secret:
                raise Refusal(
                    "A Telegram webhook needs OLETALK_PUBLIC_URL. Set it, or unset the secret to poll."
                )
            await self.bot.delete_webhook()
        except error.BadRequest:
            raise Refusal(
                "Telegram refuses the webhook. It needs HTTPS on port 443, 80, 88 or 8443."
            ) from None
        except error.TelegramError as fault:
            raise Refusal(_failure(fault).reason) from None
        return [f"@{me.username} is polled, so it needs no webhook."]

    async def close(self) -> None:
        await self._http.shutdown()


def _not_handed_over(fault: error.TelegramError) -> Refusal:
    if "too big" in fault.message:
        return Refusal("The attachment is larger than 20 MB, which is the most that Telegram gives to a bot.")
    # The library reads every 404 as a bad token.
    if isinstance(fault, error.BadRequest) or "Not Found" in fault.message:
        return attachment_gone()
    return Unavailable("Telegram would not hand over the attachment. Try again.")


def _failure(fault: error.TelegramError) -> SendFailure:
    match fault:
        case error.RetryAfter(retry_after=wait):
            seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
            return SendFailure(Outcome.RETRY, "Telegram asked the line to slow down.", seconds)
        case error.InvalidToken():
            return SendFailure(Outcome.PAUSE, "Telegram refuses the bot's token, OLETALK_TELEGRAM_TOKEN.")
        case error.Forbidden():
            return SendFailure(Outcome.OPTED_OUT, "The contact has blocked the bot, or has left Telegram.")
        case error.BadRequest():
            return SendFailure(Outcome.FAILED, "Telegram refused it. The chat may no longer exist.")
        case _ if isinstance(fault.__cause__, _NEVER_LEFT):
            return not_connected()
        case _:
            return SendFailure(Outcome.UNKNOWN, "Telegram did not say whether it took the reply.")
