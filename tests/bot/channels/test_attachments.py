"""What a moderator is told when an attachment cannot be had."""

import asyncio

import pytest

from bot.line import LINE
from services.inbox import attachments
from tests.fakes.gateways import meta_message
from tests.harness import telegram_message
from tests.postgres import free_port

pytestmark = pytest.mark.sqlite_only


async def opened(line, provider):
    if provider == "twilio":
        await line.sms("", NumMedia="1", MediaContentType0="image/png")
    elif provider == "meta":
        await line.meta({"messages": [meta_message("image", {"id": "1"})]})
    else:
        await line.telegram(message=telegram_message(1, photo=[{"file_id": "f"}]))
    response = await (await line.console("moderator")).get("/inbox/messages/1/attachments/0")
    return response.status, (await response.json())["error"]


@pytest.mark.parametrize("provider", ["twilio", "telegram", "meta"])
async def test_one_that_is_gone(start_line, provider):
    line = await start_line(gateways=["meta"])
    line.providers.media_is_gone = True

    status, reason = await opened(line, provider)

    assert (status, "no longer has this attachment" in reason) == (404, True)


@pytest.mark.parametrize("provider", ["twilio", "telegram", "meta"])
async def test_a_provider_out_of_reach(start_line, provider):
    line = await start_line(gateways=["meta"], **{f"{provider}_api_url": f"http://127.0.0.1:{free_port()}"})

    status, reason = await opened(line, provider)

    assert (status, "attachment. Try again." in reason) == (503, True)


async def test_a_provider_that_never_finishes(line, monkeypatch):
    monkeypatch.setattr(attachments, "FETCH_SECONDS", 0.05)
    monkeypatch.setattr(line.app[LINE].channels["twilio"], "fetch", lambda _: asyncio.Event().wait())

    status, reason = await opened(line, "twilio")

    assert (status, "in time" in reason) == (503, True)
