"""Whose list a conversation is in, and taking an action back."""

import re
from collections import Counter
from datetime import timedelta

from bot.jobs.inbox import jobs
from bot.line import LINE
from services.core.preferences import Profile
from services.inbox import reminders

STANDING = """SELECT state, since, urgent, muted, assignee_id, holder_id,
    (SELECT count(*) FROM danger_flags WHERE cleared OR is_real IS NOT NULL) FROM conversations"""


def user(line, name):
    return line.value("SELECT id FROM users WHERE name = :name", name=name)


async def undoable(desk, conversation, action, **fields):
    seen = desk.line.value("SELECT max(id) FROM messages")
    form = {"action": action, "seen": seen, **fields}
    return (await (await desk.http.post(f"/inbox/{conversation}/actions", data=form)).json())["undo"]


async def test_a_hand_over_waits_in_the_colleagues_list_with_no_claim_on_it(line, desk, colleague):
    closed, answered = await line.sms("one", "+254700000001"), await line.sms("two", "+254700000002")
    await desk.act(closed, "close")
    await desk.send(answered)

    for conversation in (closed, answered):
        await desk.act(conversation, "claim")
        await desk.act(conversation, "assign", assignee=user(line, "second"))

    mine = await colleague.listed(state="open", assignee=user(line, "second"))
    assert await colleague.listed() == mine == [closed, answered]
    assert not await colleague.send(closed)
    assert (await (await colleague.http.get("/account/news")).json())["handed_over"] == 1


async def test_each_action_can_be_undone_until_something_else_happens(line, desk, colleague):
    conversation = await line.sms("i want to kill myself")
    await desk.act(conversation, "claim")
    before = line.rows(STANDING)

    for action in ("close", "mute", "release", "clear-urgent", "false-alarm", "assign"):
        undo = await undoable(desk, conversation, action, urgent="true", assignee=user(line, "second"))
        assert line.rows(STANDING) != before
        for _ in range(2):
            assert not await desk.act(conversation, "undo", undo=undo)
            assert line.rows(STANDING) == before, action

    await desk.act(conversation, "clear-urgent")
    undo = await undoable(desk, conversation, "mark-urgent")
    await line.sms("i have taken all the pills")
    assert "nothing was undone" in await desk.act(conversation, "undo", undo=undo)
    assert await desk.listed(state="urgent") == [conversation]
    assert await desk.act(conversation, "undo", undo="{")


async def test_a_reminder_brings_a_conversation_back_once(line, desk, monkeypatch):
    line.database.transact(Profile(time_zone="Pacific/Kiritimati").save)
    soon, later, dropped = [await line.sms("hello", f"+25470000000{n}") for n in range(3)]
    today = await line.database.read(reminders.today)
    for day in ("", today, today + timedelta(days=400)):
        assert "from tomorrow" in await desk.act(soon, "remind", day=str(day))
    for conversation, days in ((soon, 1), (later, 9), (dropped, 1)):
        assert not await desk.act(conversation, "remind", day=str(today + timedelta(days)))
        await desk.act(conversation, "close")
    await desk.act(dropped, "forget")
    assert (await desk.page("/inbox", state="closed")).count("Back on") == 2
    assert not await line.database.read(reminders.due)
    ids = Counter(re.findall(r' id="(.*?)"', await desk.page(f"/inbox/{soon}")))
    assert [name for name, uses in ids.items() if uses > 1] == []  # labels and live updates go by them

    monkeypatch.setattr(reminders, "today", lambda _: today + timedelta(days=3))
    [job] = jobs(line.app[LINE])
    await job.work()

    assert await desk.listed() == [soon]
    assert ">Reminder</span>" in await desk.page("/inbox")
    await desk.act(soon, "close")
    await job.work()
    assert await desk.listed() == []
    assert ">Reminder</span>" not in await desk.page("/inbox", state="closed")


async def test_a_moderator_works_their_own_varieties_and_every_emergency(line, desk, colleague):
    texts = {"jam": "hello", "yor": "hello", "hau": "i want to kill myself", "ibo": "hello"}
    jam, yor, urgent, given = [
        await line.sms(text, f"+25470000000{n}") for n, text in enumerate(texts.values())
    ]
    unknown = await line.sms("👍", "+254700000009")
    for message, variety in enumerate(texts, 1):
        await desk.post(f"/inbox/messages/{message}/corrections", question="variety", label=variety)
    await colleague.act(given, "assign", assignee=user(line, "first"))

    await desk.post("/inbox/settings", varieties="jam")

    assert await desk.listed() == [urgent, jam, given, unknown]
    assert "Waiting in others: 1" in await desk.page("/inbox")
    assert "Close 3 conversations" in await desk.page("/inbox/all")
    assert await desk.listed(variety="yor") == [yor]
    everyone = [urgent, jam, yor, given, unknown]
    assert await desk.listed(all_varieties="true") == await colleague.listed() == everyone


async def test_capitals_do_not_make_a_new_tag(line, desk):
    first, second = await line.sms("one", "+254700000001"), await line.sms("two", "+254700000002")

    for conversation, tag in ((first, "Follow up"), (first, "follow up"), (second, "FOLLOW  UP")):
        assert not await desk.act(conversation, "tag", text=tag)

    assert line.column("SELECT tag FROM tag_log") == ["Follow up"] * 2
    assert await desk.listed(tag="follow up") == [first, second]
