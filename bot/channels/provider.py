"""What an adapter offers the app, and the little that adapters share."""

import hmac
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Protocol, Self

from aiohttp import (
    ClientConnectorError,
    ClientResponse,
    ClientSession,
    ClientTimeout,
    ConnectionTimeoutError,
    web,
)
from multidict import MultiMapping

from bot.forms import form_of
from bot.settings import Settings
from models.base import now
from models.database import Database
from services.channels import MAX_MEDIA_BYTES, Channel, Outcome, Outgoing, Rules, SendFailure
from services.core.background_jobs import BackgroundJob
from services.core.errors import NotFound, Unavailable
from services.core.preferences import Identity
from services.intake.queue import Intake
from services.language.errors import Refusal
from services.language.text.sms import sms_cost

LONGEST_FIELD = 200  # of an id or an address
CONNECT_SECONDS = 5  # well within the sender's patience, so that a send that never left is known as one
NEVER_LEFT = (ClientConnectorError, ConnectionTimeoutError)
_SILENCE_SECONDS = 30
_LONGEST_DELAY = timedelta(days=30)  # no provider holds a message for longer
_PHONE_NUMBER = re.compile(r"\+[1-9][0-9]{7,14}")
_WHATSAPP_USER_ID = re.compile(r"[A-Z]{2}\.[A-Za-z0-9.]{1,140}")
_OWN_ID = re.compile(r"oletalk-([0-9]{1,15})-[0-9a-f]{12}")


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


class WebAdapter:
    """What a provider with one channel and a plain web API starts from. Its defaults are those of SMS."""

    def __init__(self, wiring: Wiring, headers: Mapping[str, str]) -> None:
        self._wiring = wiring
        self._headers = headers
        with wiring.database.reading() as session:
            self._identity = Identity.load(session)

    @cached_property
    def _http(self) -> ClientSession:
        return ClientSession(headers=self._headers, timeout=timeouts())

    @property
    def channels(self) -> list[Self]:
        return [self]

    def jobs(self) -> list[BackgroundJob]:
        return []

    def reaches_a_person(self, address: str) -> bool:
        return is_phone_number(address)

    async def fetch(self, reference: str) -> tuple[str, bytes]:
        raise NotFound("Messages on this channel have no attachments.")

    async def close(self) -> None:
        if "_http" in vars(self):
            await self._http.close()

    def _own_id(self, reply: Outgoing) -> str:
        """For reports to quote. A restored line uses reply numbers again, so the number alone will not do."""
        return f"oletalk-{reply.id}-{self._identity.hashed('reply', reply.id, reply.expires_at)[:12]}"


def own_link_rules(parts_per_second: float) -> Rules:
    """A SIM or a link takes SMS parts one by one, so long replies to many must not pile up before it."""
    return Rules(
        parts_per_second,
        max_length=1600,
        billed_by_sms_part=True,
        seconds_in_queue=lambda reply: sms_cost(reply.text).parts / parts_per_second,
    )


def reply_id_in(own_id: str) -> int | None:
    return int(found[1]) if (found := _OWN_ID.fullmatch(own_id)) else None


def matches(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())


def signature(key: str, content: bytes) -> str:
    return hmac.new(key.encode(), content, "sha256").hexdigest()


def if_recent(sent_at: datetime | None) -> datetime | None:
    """Phones' and carriers' clocks can be years out, and retention would soon delete such a message."""
    return sent_at if sent_at and abs(now() - sent_at) < _LONGEST_DELAY else None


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


def is_whatsapp_user_id(address: str) -> bool:
    """Someone with a username may hide their number, and is then known by this alone."""
    return _WHATSAPP_USER_ID.fullmatch(address) is not None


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
