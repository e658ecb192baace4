from tests.harness import eventually
from tests.services.saved_replies.test_adviser import save


async def test_the_composer_writes_like_the_team_and_the_practice_phone_like_the_audience(line):
    conversation = await line.sms("hello, where can I get a test?")
    browser = await line.console("moderator")

    async def offered(text, **where):
        response = await browser.post("/inbox/hints", data={"text": text, **where})
        return (await response.json())["words"]

    assert "clinic" in await offered("Please go to the ", conversation=conversation)
    assert "clinic" not in await offered("Please go to the ", variety="eng")

    save(line, "Youth centre", {"eng": "Come to the Kwetuville youth centre."})

    async def learned():
        return "Kwetuville" in await offered("Come to the Kw", conversation=conversation)

    await eventually(learned)
    assert "Kwetuville" not in await offered("Come to the Kw", variety="eng")
