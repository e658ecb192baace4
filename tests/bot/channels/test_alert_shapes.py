"""Chat services that refuse the line's usual JSON."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

DISCORD, GOOGLE_CHAT = "/api/webhooks/123/a-token_1", "/v1/spaces/AAAA/messages"
ACCEPTS = {
    DISCORD: lambda body: "content" in body,
    f"{DISCORD}/slack": lambda body: "text" in body,
    GOOGLE_CHAT: lambda body: set(body) == {"text"},
}


@pytest.mark.sqlite_only
@pytest.mark.parametrize("path", ACCEPTS)
async def test_an_alert_has_the_shape_that_its_service_takes(line, path):
    taken = []

    async def receive(request):
        if not ACCEPTS[path](body := await request.json()):
            raise web.HTTPBadRequest
        taken.append(body)
        return web.Response()

    service = web.Application()
    service.router.add_post(path, receive)
    async with TestServer(service) as server:
        form = {"after_minutes": 2, "webhook": str(server.make_url(f"{path}?key=k"))}
        await (await line.console()).post("/admin/alerts/test", data=form)

    assert "this is a test" in str(taken)
