import asyncio
import re

import pytest

from bot.line import LINE
from models.base import now
from services.channels import Inbound
from services.intake.storage import store
from tests.fakes.providers import PICTURE
from tests.harness import LINE_NUMBER, SENDER, eventually, telegram_message


async def test_a_claim_keeps_others_out_until_it_expires(line, desk, colleague):
    conversation = await line.sms("hello")
    claims = await asyncio.gather(desk.act(conversation, "claim"), colleague.act(conversation, "claim"))
    assert claims.count(None) == 1
    loser = desk if claims[0] else colleague
    assert "has claimed" in await loser.send(conversation)
    assert "has claimed" in await loser.act(conversation, "close")
    assert not line.outgoing()

    desk.long_ago("held_until", conversation)
    assert await asyncio.gather(loser.send(conversation), loser.send(conversation)) == [None, None]
    assert len(line.outgoing()) == 1


@pytest.mark.sqlite_only
async def test_nothing_is_done_to_a_thread_that_has_moved_on(line, desk):
    conversation = await line.sms("hello")
    await line.sms("i want to kill myself")
    assert "written again" in await desk.send(conversation, seen=1)
    for action in ("close", "mute", "clear-urgent"):
        assert "written again" in await desk.act(conversation, action, seen=1)
    assert "just become urgent" in await desk.act(conversation, "close")
    assert await desk.listed(state="urgent") == [conversation]
    assert not await desk.act(conversation, "clear-urgent")
    assert not await desk.listed(state="urgent")


async def test_an_edit_stops_whatever_a_new_message_would(line, desk):
    async def hidden(path, pattern):
        return re.search(pattern + r'="(.*?)"', await desk.page(path))[1]

    await line.telegram(message=telegram_message(1, "I took two"))
    for text in ("I took twelve", "I took twenty"):
        seen, mark = await hidden("/inbox/1", "data-seen"), await hidden("/inbox/all", 'name="mark" value')
        await line.telegram(edited_message=telegram_message(1, text))

        assert "edited a message" in await desk.send(1, seen=seen)
        for action in ("close", "mute", "clear-urgent"):
            assert "edited a message" in await desk.act(1, action, seen=seen)
        for action in ("reply", "close"):
            await desk.http.post(f"/inbox/all/{action}", data={"mark": mark, "ids": "1", "text": "All"})
        assert (await desk.listed(), line.outgoing()) == ([1], [])

    assert not await desk.send(1, seen=await hidden("/inbox/1", "data-seen"))
    await desk.http.post("/inbox/all/close", data={"mark": f"9 {now().isoformat()}", "ids": "1"})
    assert await desk.listed(state="closed") == [1]


@pytest.mark.sqlite_only
async def test_only_danger_brings_back_a_muted_conversation(line, desk):
    conversation = await line.sms("spam")
    await desk.act(conversation, "mute")
    await line.sms("more spam")
    assert not await desk.listed()
    await line.sms("i want to kill myself")
    assert await desk.listed() == [conversation]


@pytest.mark.sqlite_only
async def test_a_late_reply_to_a_shared_phone_needs_a_second_thought(line, desk):
    conversation = await line.sms("hello")
    await desk.act(conversation, "mark-shared")
    assert "Send anyway" not in await desk.page(f"/inbox/{conversation}")
    desk.long_ago("last_heard_at", conversation)
    assert "Send anyway" in await desk.page(f"/inbox/{conversation}")
    assert "shared" in await desk.send(conversation)
    assert not await desk.send(conversation, late="true")


@pytest.mark.sqlite_only
async def test_a_reply_in_doubt_is_explained_and_resent_once(line, desk, colleague):
    conversation = await line.sms("hello")
    line.providers.answers["twilio"].append((500, {}))
    await desk.send(conversation)
    await eventually(lambda: line.outgoing() == ["unknown"])
    page = await desk.page(f"/inbox/{conversation}")
    for words in ("Check reply", "may or may not have arrived", "Send again"):
        assert words in page

    for moderator in (desk, colleague):
        assert not await moderator.post("/inbox/messages/2/resend")
    await eventually(lambda: line.outgoing() == ["unknown", "sent"])
    assert "Send again" not in await desk.page(f"/inbox/{conversation}")
    assert "not sent again" in await desk.post("/inbox/messages/3/resend")


@pytest.mark.sqlite_only
async def test_the_thread_says_why_a_reply_cannot_go(line, desk):
    await line.telegram(message=telegram_message(1, "STOP"))
    assert "Nothing can be sent unless they write again" in await desk.page("/inbox/1")
    await line.telegram(message=telegram_message(2, location={"latitude": -1.29, "longitude": 36.82}))
    page = await desk.page("/inbox/1")
    assert "You may send one reply" in page
    assert "-1.29, 36.82" in page

    whatsapp = await line.sms("hello", "whatsapp:+254700000002")
    desk.long_ago("last_heard_at", whatsapp)
    assert "24-hour window" in await desk.page(f"/inbox/{whatsapp}")


@pytest.mark.sqlite_only
async def test_an_attachment_that_could_run_a_script_is_only_downloaded(line, desk, monkeypatch):
    await line.telegram(message=telegram_message(1, photo=[{"file_id": "f"}]))
    await desk.page("/inbox/1")
    assert "getFile" not in dict(line.providers.telegram_calls)
    picture = await desk.http.get("/inbox/messages/1/attachments/0")
    assert (picture.content_type, await picture.read()) == ("image/png", PICTURE)
    assert picture.headers["Cache-Control"] == "no-store"

    for content_type in ("text/html", "image/svg+xml", "text/javascript"):

        async def fetch(reference, content_type=content_type):
            return content_type, b"<script></script>"

        monkeypatch.setattr(line.app[LINE].channels["telegram"], "fetch", fetch)
        response = await desk.http.get("/inbox/messages/1/attachments/0")
        assert response.content_type == "application/octet-stream"
        assert response.content_disposition.type == "attachment"


@pytest.mark.sqlite_only
async def test_a_voice_note_is_served_in_parts_and_logged_once(line, desk):
    await line.telegram(message=telegram_message(1, voice={"file_id": "voice"}))
    size = len(PICTURE)
    for asked, expected in {
        "bytes=0-1": (206, f"bytes 0-1/{size}", PICTURE[:2]),
        "bytes=0-": (206, f"bytes 0-{size - 1}/{size}", PICTURE),
        "bytes=5-9999": (206, f"bytes 5-{size - 1}/{size}", PICTURE[5:]),
        "bytes=-3": (206, f"bytes {size - 3}-{size - 1}/{size}", PICTURE[-3:]),
        f"bytes={size}-": (416, f"bytes */{size}", b""),
        "bytes=0-1,4-5": (200, None, PICTURE),
        "bytes=" + "9" * 5000 + "-": (200, None, PICTURE),
    }.items():
        response = await desk.http.get("/inbox/messages/1/attachments/0", headers={"Range": asked})
        assert (response.status, response.headers.get("Content-Range"), await response.read()) == expected
        assert response.content_type == "audio/ogg"
    assert line.value("SELECT count(*) FROM audit_log WHERE action = 'opened an attachment'") == 1


async def test_every_message_of_a_long_thread_can_be_reached(line, desk):
    texts = [Inbound("twilio", f"SM{n}", SENDER, LINE_NUMBER, "hello") for n in range(130)]
    line.database.transact(lambda session: store(session, texts[:10]))
    await desk.act(1, "note", text="An early note")
    line.database.transact(lambda session: store(session, texts[10:]))

    for direction, start in (("earlier", ""), ("later", "1")):
        pages, at = "", [start]
        while at:
            pages += (page := await desk.page("/inbox/1", at=at[0]))
            at = re.findall(rf'id="{direction}".*data-at="(\d+)"', page)
        assert len(set(re.findall(r'id="message-\d+"', pages))) == len(texts)
        assert "An early note" in pages
    assert "An early note" not in await desk.page("/inbox/1")


@pytest.mark.sqlite_only
async def test_tags_and_notes_have_limits_and_tags_are_masked(line, desk):
    conversation = await line.sms("hello")
    assert "1 to 40" in await desk.act(conversation, "tag", text="x" * 41)
    assert "1 to 4,000" in await desk.act(conversation, "note", text="  ")
    assert "moderator or an admin" in await desk.act(conversation, "assign", assignee=99)
    await desk.act(conversation, "tag", text="call 0712 345 678")
    [tag] = line.column("SELECT name FROM tags")
    assert "345" not in tag
    await desk.act(conversation, "untag", text=tag)
    assert not line.column("SELECT name FROM tags")
