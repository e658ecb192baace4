"""A moderator at the inbox, without a browser."""

import html
import re

from sqlalchemy import text as sql


class Desk:
    """A signed-in moderator, doing what the pages' scripts do."""

    def __init__(self, line, http):
        self.line, self.http = line, http

    async def page(self, path, **query):
        response = await self.http.get(path, params=query)
        assert response.status == 200, await response.text()
        return await response.text()

    async def listed(self, **filters):
        return [int(number) for number in re.findall(r'id="row-(\d+)"', await self.page("/inbox", **filters))]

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
        """The thread's words, without their markup."""
        return html.unescape(re.sub("<.*?>", "", await self.page(f"/inbox/{conversation}"), flags=re.DOTALL))

    async def send(self, conversation, text="We are listening.", key="draft", **fields):
        return await self.post(f"/inbox/{conversation}/replies", text=text, key=key, **fields)

    def long_ago(self, column, conversation):
        change = sql(f"UPDATE conversations SET {column} = '2020-01-01 00:00:00' WHERE id = {conversation}")
        self.line.database.transact(lambda session: session.execute(change))
