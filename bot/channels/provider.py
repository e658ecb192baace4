"""What an adapter offers the app, and the little that adapters share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from aiohttp import ClientConnectorError, ClientResponse, ClientTimeout, ConnectionTimeoutError, web
from multidict import MultiMapping

from bot.forms import form_of
from bot.settings import Settings
from models.database import Database
from services.channels import MAX_MEDIA_BYTES, Channel, Outcome, SendFailure
from services.core.background_jobs import BackgroundJob
from services.core.errors import NotFound, Unavailable
from services.intake.queue import Intake
from services.language.errors import Refusal

LONGEST_FIELD = 200  # of an id or an address
CONNECT_SECONDS = 5  # well within the sender's patience, so that a send that never left is known as one
NEVER_LEFT = (ClientConnectorError, ConnectionTimeoutError)
_SILENCE_SECONDS = 30
_PHONE_NUMBER = re.compile(r"\+[1-9][0-9]{7,14}")


@dataclass(frozen=True)
class Wiring:
    settings: Settings
    database: Database
    intake: Intake

    @property
    def public_url(self) -> str:
        return self.settings.public_url or "https://YOUR-PUBLIC-URL"


class Provider(Protocol):
    name: str

    @property
    def channels(self) -> Sequence[Channel]: ...

    def routes(self) -> list[web.RouteDef]:
        """Its webhooks, under `/hooks/`. They authenticate their callers themselves."""

    def jobs(self) -> list[BackgroundJob]:
        """Polling or reconciling, which one process does for all."""

    async def check(self) -> list[str]:
        """Try the credentials, raising `Refusal` if they fail. Return what the operator must set up there."""

    async def close(self) -> None: ...


async def fields_of(request: web.Request) -> MultiMapping[str]:
    if request.content_type != "application/x-www-form-urlencoded":
        raise Refusal("The body must be a URL-encoded form.")
    return await form_of(request)


def required(form: MultiMapping[str], name: str) -> str:
    value = form.get(name, "")
    if not value or len(value) > LONGEST_FIELD or not value.isprintable():
        raise Refusal(f"The field {name} is missing or malformed.")
    return value


def is_phone_number(address: str) -> bool:
    """Short codes, and sender names such as "Orange", are not."""
    return _PHONE_NUMBER.fullmatch(address) is not None


def timeouts() -> ClientTimeout:
    return ClientTimeout(connect=CONNECT_SECONDS, sock_read=_SILENCE_SECONDS)


def attachment_gone() -> NotFound:
    return NotFound("The provider no longer has this attachment. Ask the person to send it again.")


def not_connected() -> SendFailure:
    return SendFailure(Outcome.RETRY, "The provider could not be reached.")


async def media_in(response: ClientResponse) -> tuple[str, bytes]:
    if response.status in (web.HTTPNotFound.status_code, web.HTTPGone.status_code):
        raise attachment_gone()
    if response.status != web.HTTPOk.status_code:
        raise Unavailable(f"The provider would not hand over the attachment (status {response.status}).")
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > MAX_MEDIA_BYTES:
            raise Refusal(f"The attachment is larger than {MAX_MEDIA_BYTES // 2**20} MB.")
    return response.content_type, bytes(content)
