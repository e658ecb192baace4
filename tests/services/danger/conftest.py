import html
import re

import pytest


class Moderator:
    def __init__(self, line, http):
        self.line, self.http = line, http

    async def post(self, path, **fields):
        """Return the reason, if it is refused."""
        seen = self.line.value("SELECT max(id) FROM messages")
        response = await self.http.post(path, data={"seen": seen, **fields})
        return None if response.ok else (await response.json())["error"]

    async def act(self, conversation, action, **fields):
        return await self.post(f"/inbox/{conversation}/actions", action=action, **fields)

    async def label(self, message, is_real, **fields):
        return await self.post(f"/inbox/messages/{message}/danger", is_real=str(is_real), **fields)

    async def read(self, conversation):
        page = await (await self.http.get(f"/inbox/{conversation}")).text()
        return html.unescape(re.sub("<.*?>", "", page, flags=re.DOTALL))


@pytest.fixture
async def moderator(line):
    return Moderator(line, await line.console("moderator"))
