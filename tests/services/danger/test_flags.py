import pytest

from services.privacy.erasure import erase
from tests.harness import telegram_message
from tests.players import Player

ORDINARY = "what time does the clinic open on saturday"


def is_urgent(line):
    return bool(line.value("SELECT count(*) FROM conversations WHERE urgent AND state = 'waiting'"))


def labels(line):
    return line.column("SELECT is_real FROM danger_flags ORDER BY message_id")


def raisings(line):
    return line.value("SELECT count(*) FROM audit_log WHERE action = 'raised a message to the moderators'")


@pytest.mark.parametrize(
    ("action", "label"), [("false-alarm", False), ("clear-urgent", True), ("close", None)]
)
async def test_only_a_false_alarm_lets_the_thread_back_into_the_game(line, moderator, action, label):
    conversation = await line.sms(ORDINARY)
    await line.sms("help")
    await line.analyse()
    for _ in range(2):
        assert not await moderator.act(conversation, action, urgent="True")
    assert (is_urgent(line), labels(line)) == (False, [label])
    assert bool((await Player.joined(line, "ama")).card) == (label is False)


async def test_each_flag_has_its_own_label_which_can_be_changed_later(line, moderator):
    conversation = await line.sms("sos")
    await line.analyse()
    await moderator.act(conversation, "close", urgent="True")
    for text in ("help", "emergency", ORDINARY):
        await line.sms(text)
    await line.analyse()

    assert "not flagged" in await moderator.label(4, False)
    assert "written again" in await moderator.label(2, False, seen=3)
    assert not await moderator.label(2, False)
    assert is_urgent(line)
    assert not await moderator.label(3, False)
    assert (is_urgent(line), labels(line)) == (False, [None, False, False])

    assert not await moderator.label(1, True)
    assert not await moderator.label(3, True)
    assert (is_urgent(line), labels(line)) == (False, [True, False, True])


@pytest.mark.sqlite_only
async def test_marking_urgent_labels_the_latest_message(line, moderator):
    conversation = await line.sms("hello")
    await line.sms("the zorblat is at our door")
    await line.reply(conversation)
    for _ in range(2):
        await moderator.act(conversation, "mark-urgent")
    await line.analyse()
    assert "Flagged by a moderator" in await moderator.read(conversation)
    await moderator.act(conversation, "close", urgent="True")
    assert line.rows("SELECT message_id, is_real FROM danger_flags") == [(2, True)]
    assert not (await Player.joined(line, "ama")).card


@pytest.mark.sqlite_only
async def test_an_edit_loses_the_label_and_is_judged_afresh(line, moderator):
    await line.telegram(message=telegram_message(1, "help"))
    await line.analyse()
    await moderator.act(1, "false-alarm")
    await line.telegram(edited_message=telegram_message(1, "The kitchen is in flames and my son is inside"))
    await line.analyse()
    assert (is_urgent(line), labels(line)) == (True, [None])
    assert "Fire, flood or accident" in await moderator.read(1)


async def test_a_labeller_raises_the_card_once_however_often_they_tap(line, moderator):
    conversation = await line.sms(ORDINARY)
    await line.reply(conversation)
    await line.analyse()
    ama, ben = await Player.joined(line, "ama"), await Player.joined(line, "ben", varieties=["hau"])
    tap = {"task": ama.card.task}
    assert (await ben.http.post("/label/raise", data=tap)).status == 409

    for _ in range(2):
        await ama.post("raise", tap)
        assert "The moderators have that message" in ama.page
    assert (is_urgent(line), raisings(line), labels(line), ama.card) == (True, 1, [None], None)
    assert "Flagged by a labeller" in await moderator.read(conversation)

    await moderator.act(conversation, "false-alarm")
    await ama.post("raise", tap)
    assert (is_urgent(line), raisings(line)) == (False, 1)


async def test_an_analyst_raises_an_old_message_and_the_moderator_is_led_to_it(line, moderator, monkeypatch):
    monkeypatch.setattr("services.inbox.thread.WINDOW", 2)
    conversation = await line.sms(ORDINARY)
    await line.reply(conversation)
    for text in ("hello", "sos"):
        await line.sms(text)
    await line.analyse()
    analyst, labeller = await line.console("analyst"), await line.console("labeller")
    assert "/insights/messages/1/raise?" in await (await analyst.get("/insights/messages?limit=9")).text()
    assert (await labeller.post("/insights/messages/1/raise")).status == 403
    for of_nobody in (2, 99):
        assert (await analyst.post(f"/insights/messages/{of_nobody}/raise")).status == 404

    for _ in range(2):
        assert (await analyst.post("/insights/messages/1/raise?limit=9")).url.query["limit"] == "9"
    assert raisings(line) == 1
    news = await (await moderator.http.get("/account/news")).json()
    assert news["emergencies"] == [[conversation, 2]]
    assert "just been flagged" in await moderator.act(conversation, "false-alarm", flags=1)
    assert "A flagged message is in another part" in await moderator.read(conversation)
    assert not await moderator.act(conversation, "clear-urgent", flags=2)


@pytest.mark.sqlite_only
async def test_the_words_are_kept_from_analysts_and_erased_with_the_message(line):
    await line.sms("i took 20 paracetamol")
    await line.analyse()
    assert line.column("SELECT words FROM danger_flags") == ["took 20 paracetamol"]
    answer = await line.api("analyst").post("/api/v1/sql", json={"sql": "SELECT words FROM danger_flags"})
    assert answer.status == 400
    assert "message_log" in await answer.text()

    await erase(line.database, line.value("SELECT pseudonym FROM contacts"), None)
    assert labels(line) == []
