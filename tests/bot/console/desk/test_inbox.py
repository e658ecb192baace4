import html
import re

import pytest

from models.log import Origin
from services.channels import IMPORTED_LINE, Inbound
from services.inbox.conversation_list import PAGE_SIZE
from services.intake.storage import store
from services.questions.editing import add_question
from tests.harness import LINE_NUMBER, eventually, telegram_message

DANGER = "i want to kill myself"


def link(page, pattern):
    return html.unescape(re.search(pattern, page)[1])


def crowd(line, size):
    texts = [Inbound("twilio", f"SM{n}", f"+25471{n:07}", LINE_NUMBER, "hello") for n in range(size)]
    line.database.transact(lambda session: store(session, texts))


async def test_filters_narrow_a_list_that_is_urgent_first(line, desk):
    line.database.transact(lambda session: add_question(session, "topic", "About?", ["a: b", "c"], None))
    old = Inbound("import", "old", "someone", IMPORTED_LINE, "history", origin=Origin.IMPORTED)
    first = await line.sms("hello", "+254700000001")
    second = await line.sms("hello", "whatsapp:+254700000002")
    urgent = await line.sms(DANGER, "+254700000003")
    line.database.transact(lambda session: store(session, [old]))
    assert await desk.listed() == [urgent, first, second]

    me = line.value("SELECT id FROM users WHERE name = 'first'")
    await desk.act(first, "assign", assignee=me)
    await desk.act(second, "tag", text=" C#  club ")
    for question, label in {"variety": "jam", "sentiment": "positive", "topic": "a: b"}.items():
        assert not await desk.post("/inbox/messages/1/corrections", question=question, label=label)
    for filters, found in [
        ({"state": "urgent"}, [urgent]),
        ({"channel": "whatsapp"}, [second]),
        ({"tag": "C# club"}, [second]),
        ({"assignee": me}, [first]),
        ({"assignee": 0}, [urgent, second]),
        ({"variety": "jam"}, [first]),
        ({"sentiment": "positive"}, [first]),
        ({"answer": "topic:a: b"}, [first]),
        ({"answer": "topic:c"}, []),
        ({"variety": "jam", "channel": "whatsapp"}, []),
    ]:
        assert await desk.listed(**filters) == found, filters
    assert 'href="/inbox?state=urgent"' in await desk.page("/inbox", variety="jam")

    await desk.send(first)
    await desk.act(second, "close")
    assert [await desk.listed(state=state) for state in ("waiting", "answered", "closed")] == [
        [urgent], [first], [second],
    ]  # fmt: skip


@pytest.mark.parametrize("state", ["waiting", "closed"])
async def test_pages_show_everyone_once(line, desk, state):
    crowd(line, PAGE_SIZE + 5)
    if state == "closed":
        await desk.http.post("/inbox/all/close", data={"mark": 999, "ids": " ".join(map(str, range(99)))})
    following = link(await desk.page("/inbox", state=state), r'cursor=(\w+)">Next page')
    both = await desk.listed(state=state) + await desk.listed(state=state, cursor=following)
    assert sorted(both) == list(range(1, PAGE_SIZE + 6))


async def test_arrivals_are_counted_and_rows_keep_their_places(line, desk):
    first, second = await line.sms("one", "+254700000001"), await line.sms("two", "+254700000002")
    closed = await line.sms("three", "+254700000003")
    await desk.act(closed, "close")
    watched = link(await desk.page("/inbox"), r'data-watch="(.+?)"')
    version = (await (await desk.http.get(watched)).json())["version"]
    assert await (await desk.http.get(f"{watched}&version={version}")).json() == {}

    await desk.act(first, "close")
    await desk.act(closed, "reopen")
    await line.sms("two again", "+254700000002")
    await line.sms(DANGER, "+254700000004")
    part = (await (await desk.http.get(f"{watched}&version={version}")).json())["html"]
    assert re.findall(r'id="row-(\d+)" class=" (\w*)"', part) == [(str(first), "gone"), (str(second), "")]
    assert "two again" in part
    assert ">2 new, 1 urgent<" in part


@pytest.mark.sqlite_only
async def test_bad_addresses_are_refused_with_a_reason(line, desk):
    await line.sms("hello")
    for path, status in {
        "/inbox/2": 404, "/inbox/1?at=x": 400, "/inbox?cursor=9_9": 400, "/inbox?state=lost": 400,
        "/inbox?assignee=99999999999999999999": 400, "/inbox/messages/1/attachments/0": 404, "/phone": 404,
        "/inbox/2/suggestions": 404, "/search?q=" + "a+" * 13: 400,
    }.items():  # fmt: skip
        response = await desk.http.get(path)
        assert (response.status, bool((await response.json())["error"])) == (status, True), path


async def confirmed(desk, page, action, **fields):
    given = dict(re.findall(r'name="(mark|ids)" value="(.*?)"', page))
    response = await desk.http.post(f"/inbox/all/{action}", data=given | fields, allow_redirects=False)
    assert response.status == 303


async def test_a_reply_to_all_shows_its_cost_and_spares_those_who_need_a_person(line, desk, colleague):
    people = [f"+25470000000{n}" for n in range(7)]
    _, _, claimed, _, shared, overtaken, _ = [await line.sms("hello", person) for person in people]
    await line.telegram(message=telegram_message(1, "hello"))
    await line.sms(DANGER, people[1])
    await colleague.act(claimed, "claim")
    await line.sms("STOP", people[3])
    await desk.act(shared, "mark-shared")
    desk.long_ago("last_heard_at", shared)

    text = "a" * 100 + "’\r\nb"
    preview = await (await desk.http.post("/inbox/all", data={"text": text})).text()
    for words in (
        "to 4 conversations",
        "6 SMS parts",
        "1 urgent",
        "1 claimed",
        "1 opted out",
        "1 on a shared",
    ):
        assert words in preview
    await line.sms("one more thing", people[5])
    await line.sms("a latecomer", "+254700000099")
    for _ in range(2):
        await confirmed(desk, preview, "reply", text=text)
    await line.analyse()

    await eventually(lambda: line.outgoing() == ["sent"] * 3)
    assert {sent.to for sent in line.providers.sent} == {people[0], people[6], "42"}
    assert {sent.text for sent in line.providers.sent} == {text.replace("\r", "")}
    assert overtaken in await desk.listed()


async def test_closing_all_spares_a_conversation_that_has_just_become_urgent(line, desk):
    crowd(line, 300)
    urgent = await line.sms(DANGER)
    preview = await desk.page("/inbox/all")
    assert "Close 300 conversations" in preview
    await desk.act(7, "mark-urgent")
    await confirmed(desk, preview, "close")
    assert set(await desk.listed()) == {7, urgent}


@pytest.mark.sqlite_only
async def test_a_reply_to_one_person_does_not_wait_behind_a_reply_to_all(start_line):
    line = await start_line(twilio_sends_per_second=1)
    http = await line.console("moderator")
    crowd(line, 100)
    await http.post(
        "/inbox/all/reply", data={"mark": 100, "ids": " ".join(map(str, range(101))), "text": "All"}
    )
    await http.post("/inbox/100/replies", data={"seen": 999, "key": "k", "text": "Just you"})
    await eventually(lambda: "Just you" in [sent.text for sent in line.providers.sent])
    assert line.outgoing().count("queued") > 50
