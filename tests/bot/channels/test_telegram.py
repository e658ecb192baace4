import json
import logging
import time

import pytest
from sqlalchemy.exc import OperationalError

from services.core.logs import set_up_logging
from services.intake import queue
from tests.harness import eventually, telegram_message


def update(number, text):
    return {"update_id": number, "message": telegram_message(number, text)}


async def test_polling_confirms_nothing_that_is_not_stored(start_line, providers, monkeypatch):
    providers.updates = [update(10, "ten"), update(11, "eleven"), update(12, "twelve")]
    offsets_at_the_fault = []
    store = queue.store

    def failing_once(session, *batch):
        if not offsets_at_the_fault:
            offsets_at_the_fault.append(list(providers.offsets))
            raise OperationalError("INSERT", None, Exception("disk full"))
        return store(session, *batch)

    monkeypatch.setattr(queue, "store", failing_once)
    line = await start_line(telegram_webhook_secret=None)

    await eventually(lambda: providers.offsets)
    assert offsets_at_the_fault == [[]]
    assert providers.offsets[0] == 13
    assert line.column("SELECT text FROM messages ORDER BY id") == ["ten", "eleven", "twelve"]


async def test_polling_survives_ids_that_restart_lower_and_updates_it_cannot_read(start_line, providers):
    providers.updates = [{"update_id": 699_999_999, "message": "odd"}, update(700_000_000, "before")]
    line = await start_line(telegram_webhook_secret=None)
    await eventually(lambda: providers.offsets)

    providers.updates = [update(100_000_000, "after")]

    await eventually(lambda: providers.offsets[-1] == 100_000_001)
    assert line.column("SELECT text FROM messages ORDER BY id") == ["before", "after"]


async def test_an_edit_takes_the_place_of_what_the_message_said_of_the_variety(line):
    await line.telegram(message=telegram_message(1, "abeg wetin dey happen, I no sabi am"))
    await line.analyse()
    assert line.value("SELECT variety FROM conversations") == "pcm"
    edit = telegram_message(1, "please tell me when the clinic is open", edit_date=int(time.time()))
    await line.telegram(edited_message=edit)
    await line.analyse()
    assert line.value("SELECT variety FROM conversations") == "eng"


async def test_an_edit_keeps_both_versions_and_returns_to_the_inbox(line):
    await line.telegram(message=telegram_message(1, "need 2 tents"))
    await line.analyse()
    await line.reply(1)
    edit = telegram_message(1, "need 20 tents", edit_date=int(time.time()))

    for _ in range(2):
        await line.telegram(edited_message=edit)
    await line.telegram(edited_message=edit | {"text": "need 3 tents", "edit_date": edit["edit_date"] - 5})
    await line.analyse()

    [(text, normalised)] = line.rows("SELECT text, normalised FROM message_log WHERE direction = 'in'")
    assert text == normalised == "need 20 tents"
    assert json.loads(line.value("SELECT CAST(earlier AS text) FROM originals WHERE message_id = 1")) == [
        "need 2 tents"
    ]
    assert line.value("SELECT state FROM conversations") == "waiting"


async def test_a_group_is_never_merged_into_a_members_own_thread(start_line):
    line = await start_line(telegram_groups=True)
    in_group = {"chat": {"id": -1001000000001, "type": "supergroup"}, "from": {"id": 42}}

    await line.telegram(message=telegram_message(1, "in private"))
    await line.telegram(message=telegram_message(1, "in the group") | in_group)

    assert len(set(line.column("SELECT contact FROM message_log"))) == 2


async def test_start_gets_the_welcome_once_and_stays_out_of_analysis(line):
    for _ in range(2):
        await line.telegram(message=telegram_message(1, "/start"))
    await eventually(lambda: line.outgoing() == ["sent"])
    await line.analyse()

    assert [sent.text[:7] for sent in line.providers.sent] == ["Welcome"]
    assert line.rows("SELECT kind, variety FROM message_log WHERE direction = 'in'") == [("command", None)]
    assert line.value("SELECT state FROM conversations") != "waiting"


async def test_a_reply_arrives_character_for_character(line):
    await line.telegram(message=telegram_message(1, "hi", chat=5_000_000_000))

    await line.reply(1, "use form_b if age < 5 *")

    [sent] = await eventually(lambda: line.providers.sent)
    assert sent.form == {"chat_id": "5000000000", "text": "use form_b if age < 5 *"}
    assert "5000000000" not in str(line.rows("SELECT * FROM message_log"))


async def test_a_refused_token_is_in_no_log_and_no_stored_error(start_line, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    set_up_logging("debug")
    line = await start_line(telegram_token="4242:a-revoked-token")
    await start_line(telegram_token="4242:a-revoked-token", telegram_webhook_secret=None)
    await line.telegram(message=telegram_message(1, "a private matter"))

    await line.reply(1)

    reason = await eventually(lambda: line.value("SELECT reason FROM pauses"))
    logs = capsys.readouterr().err
    assert "outbox.not_sent" in logs
    for secret in ("a-revoked-token", "a private matter"):
        assert secret not in logs + reason + line.value("SELECT problem FROM replies")


@pytest.mark.sqlite_only
async def test_an_unknown_command_gets_the_welcome(line):
    await line.telegram(message=telegram_message(1, "/help"))
    await eventually(lambda: line.providers.sent)
    assert line.providers.sent[0].text.startswith("Welcome")


@pytest.mark.sqlite_only
async def test_only_the_menus_own_help_is_no_plea(line):
    for chat, words in enumerate(("/help", "/HELP@line_bot", "/suicide", "help"), start=1):
        await line.telegram(message=telegram_message(1, words, chat))

    assert line.column("SELECT urgent FROM conversations ORDER BY id") == [False, False, True, True]


async def test_a_live_location_shows_where_they_are_now_and_holds_up_no_reply(line):
    def at(latitude, **fields):
        return telegram_message(1, location={"latitude": latitude, "longitude": 3.4}, **fields)

    await line.telegram(message=at(6.1))
    await line.reply(1)
    moment = int(time.time())

    await line.telegram(edited_message=at(6.3, edit_date=moment))
    await line.telegram(edited_message=at(6.2, edit_date=moment - 5))

    page = await (await (await line.console("moderator")).get("/inbox/1")).text()
    assert [f"{latitude}, 3.4" in page for latitude in (6.1, 6.2, 6.3)] == [False, False, True]
    assert line.rows("SELECT state, edited_at FROM conversations") == [("answered", None)]


async def test_a_venue_keeps_its_name_from_all_but_analysts(line):
    place = {"latitude": 6.5, "longitude": 3.4}
    venue = {"location": place, "title": "Yaba Clinic", "address": "1 Market Road"}

    await line.telegram(message=telegram_message(1, location=place, venue=venue))

    page = await (await (await line.console("moderator")).get("/inbox/1")).text()
    assert "Yaba Clinic, 1 Market Road, 6.5, 3.4" in page
    assert "Yaba" not in str(line.rows("SELECT * FROM message_log"))


async def test_a_service_message_opens_no_conversation_but_an_unknown_kind_does(line):
    for field in ("pinned_message", "message_auto_delete_timer_changed", "write_access_allowed"):
        assert (await line.telegram(message=telegram_message(1, **{field: {}}))).status == 200
    assert not line.rows("SELECT 1 FROM contacts")

    await line.telegram(message=telegram_message(2, hologram={}))

    assert line.column("SELECT state FROM conversations") == ["waiting"]


@pytest.mark.sqlite_only
async def test_skipped_group_messages_are_counted(line):
    for number in (1, 2):
        await line.telegram(message=telegram_message(number, "hi") | {"chat": {"id": -5, "type": "group"}})

    metrics = await (await line.api("analyst").get("/metrics")).text()

    assert "oletalk_skipped_total 2.0" in metrics
    assert not line.rows("SELECT 1 FROM contacts")
