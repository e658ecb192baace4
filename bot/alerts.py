"""Getting an alert to the team's Telegram chat or webhook."""

import re

from aiohttp import ClientError, ClientSession, ClientTimeout
from yarl import URL

from bot.line import Line
from models.base import now
from services.channels import Outcome, Outgoing, SendFailure
from services.core.errors import Unavailable
from services.operations.alerts import Bulletin, Target

NO_BOT = "Alerts on Telegram need the line's bot. Set OLETALK_TELEGRAM_TOKEN, or use a webhook."
_TIMEOUT = ClientTimeout(total=10)
_DISCORD_PATH = re.compile(r"/api/(v\d+/)?webhooks/\d+/[\w-]+/?")
_DISCORD_LONGEST = 2000
_GOOGLE_CHAT_PATH = re.compile(r"/v1/spaces/[^/]+/messages")


async def deliver(line: Line, target: Target, address: str, bulletin: Bulletin) -> None:
    if target == Target.TELEGRAM:
        await _to_telegram(line, address, bulletin)
    else:
        await _to_webhook(address, bulletin)


async def _to_telegram(line: Line, chat: str, bulletin: Bulletin) -> None:
    """By the line's own bot, and past the outbox, which may be what is paused."""
    if not (bot := line.channels.get("telegram")):
        raise Unavailable(NO_BOT)
    try:
        await bot.send(Outgoing(0, 0, chat, "", bulletin.text, None, now()))
    except SendFailure as failure:
        if failure.outcome in (Outcome.FAILED, Outcome.OPTED_OUT):
            raise Unavailable(
                "Telegram refuses that chat. Check its number, and add the bot to it."
            ) from None
        raise Unavailable(f"Telegram did not take the alert. {failure.reason}") from None


async def _to_webhook(url: str, bulletin: Bulletin) -> None:
    """The address is often the secret, so no error quotes it."""
    try:
        async with (
            ClientSession(timeout=_TIMEOUT) as http,
            http.post(url, json=_body(URL(url), bulletin), allow_redirects=False) as response,
        ):
            if not 200 <= response.status < 300:
                raise Unavailable(f"The webhook answered with status {response.status}.")
    except (ClientError, TimeoutError):
        raise Unavailable("The webhook could not be reached.") from None


def _body(url: URL, bulletin: Bulletin) -> dict[str, object]:
    """Discord wants another name for the text, and Google Chat refuses any field that it does not know."""
    if _DISCORD_PATH.fullmatch(url.path):
        return {"content": bulletin.text[:_DISCORD_LONGEST]}
    if _GOOGLE_CHAT_PATH.fullmatch(url.path):
        return {"text": bulletin.text}
    return bulletin._asdict()
