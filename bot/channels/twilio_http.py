"""The transport under Twilio's SDK, whose own turns every time-out off."""

import logging
from typing import Any

from aiohttp import ClientSession, encode_basic_auth
from twilio.http import AsyncHttpClient
from twilio.http.response import Response

from bot.channels.provider import timeouts


class Transport(AsyncHttpClient):  # type: ignore[misc]
    def __init__(self, account: str, token: str) -> None:
        super().__init__(logging.getLogger(__name__), is_async=True)
        credentials = {"Authorization": encode_basic_auth(account, token)}
        self.session = ClientSession(headers=credentials, timeout=timeouts())

    async def request(self, method: str, url: str, **given: Any) -> Response:
        parts = {name: given[name] for name in ("params", "data", "headers", "allow_redirects")}
        async with self.session.request(method, url, **parts) as response:
            return Response(response.status, await response.text(), response.headers)
