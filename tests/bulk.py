"""Texts to many, sent as a moderator sends them."""

import re

from services.outbox import pauses
from tests.harness import eventually


async def reply_to_all(http, text, **fields):
    """Return the page that showed the count."""
    preview = await (await http.post("/inbox/all", data={"text": text, **fields})).text()
    shown = dict(re.findall(r'type="hidden" name="(mark|ids|despite_doubt)" value="(.*?)"', preview))
    response = await http.post("/inbox/all/reply", data=shown | {"text": text}, allow_redirects=False)
    assert response.status == 303
    return preview


async def hold_sending(line):
    await line.database.write(pauses.pause, pauses.EVERY_CHANNEL, "Testing.", retry=False)


async def send_everything(line):
    await line.analyse()
    await line.database.write(pauses.resume, None)
    await eventually(lambda: not line.rows("SELECT 1 FROM replies WHERE due_at IS NOT NULL"))


def given(line, text):
    """The addresses that a provider was asked to send this text to."""
    return sorted(sent.to for sent in line.providers.requests if sent.text == text)
