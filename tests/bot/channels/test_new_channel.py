"""A channel is one class and one setting."""

import hmac
from typing import Annotated

import pytest
from aiohttp import web
from pydantic import SecretStr

from bot import settings
from bot.channels.provider import fields_of, required
from services.channels import AccountState, Inbound, Rules
from services.core.errors import NotFound
from tests.harness import SENDER, eventually


class Pigeon:
    name = "pigeon"
    rules = Rules(per_second=5, max_length=80)

    def __init__(self, wiring, token):
        self.channels = [self]
        self._intake, self._token = wiring.intake, token

    def routes(self):
        return [web.post("/hooks/pigeon", self._receive)]

    def jobs(self):
        return []

    async def _receive(self, request):
        if not hmac.compare_digest(
            request.headers.get("Ring", "").encode(errors="replace"), self._token.encode()
        ):
            raise web.HTTPForbidden(text="The ring does not match.")
        form = await fields_of(request)
        number, sender = required(form, "id"), required(form, "from")
        await self._intake.receive(
            Inbound(self.name, f"pigeon-{number}", sender, "loft", form.get("text", ""))
        )
        return web.Response()

    def reaches_a_person(self, address):
        return True

    async def send(self, reply):
        return f"pigeon-reply-{reply.id}"

    async def account_state(self):
        return AccountState.WORKING

    async def fetch(self, reference):
        raise NotFound("Pigeons carry no attachments.")

    async def check(self):
        return []

    async def close(self):
        pass


class WithPigeons(settings.Settings):
    pigeon_token: Annotated[SecretStr | None, settings.TurnsOn(f"{__name__}:Pigeon")] = None


@pytest.fixture(autouse=True)
def with_the_setting(monkeypatch):
    monkeypatch.setattr(settings, "Settings", WithPigeons)


@pytest.mark.sqlite_only
async def test_a_new_channel_gets_the_whole_line(start_line):
    line = await start_line(pigeon_token="coo")
    form = {"id": "1", "from": SENDER, "text": "i want to kill myself"}

    for _ in range(2):
        assert (await line.http.post("/hooks/pigeon", data=form, headers={"Ring": "coo"})).ok

    assert line.rows("SELECT channel, urgent FROM conversations") == [("pigeon", True)]
    assert (await line.reply(1, "too long " * 10)).status == 409
    assert (await line.reply(1)).status == 202
    await eventually(lambda: line.outgoing() == ["sent"])
    admin = await line.console()
    for path in ("/inbox/1", "/admin/channels"):
        assert "pigeon" in await (await admin.get(path)).text()
