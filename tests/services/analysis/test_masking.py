import asyncio
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from models.base import now
from models.insights import Episode
from models.leader_lock import is_held
from models.log import MaskingTurn, Message, Pending
from services.analysis.masking import Masker, finish_masking
from services.analysis.remasking import Remasking
from services.core.background_jobs import ANALYSIS_LOCK
from services.core.erasures import latest_erasure
from services.language.masking.names import NameRecogniser
from services.packs.live import LiveModels
from services.questions.samples import consenting
from services.words.messages import audience_messages
from tests.commands import shown
from tests.harness import eventually, telegram_message

SAID = "Hi am Testa Personn from Nyeri, pls help me wit the clinic"
HIDDEN = "Hi am <name> from Nyeri, pls help me wit the clinic"


def texts(line):
    return line.column("SELECT text FROM message_log ORDER BY id")


async def everything_for_analysts(line):
    analyst = await line.console("analyst")
    pages = ("/insights/messages", "/api/v1/messages", "/insights/messages?word=nyeri")
    responses = [await analyst.get(page) for page in pages[::2]] + [await line.api("analyst").get(pages[1])]
    assert {response.status for response in responses} == {200}
    with line.database.reading() as session:
        learned = session.execute(consenting(Message.text, Message.normalised)).all()
    rest = [line.rows("SELECT * FROM message_log"), learned, [*audience_messages(line.database)]]
    return " ".join([*[await response.text() for response in responses], str(rest)]).lower()


async def found_by_word(line, word):
    return (await (await line.api("analyst").get(f"/api/v1/messages?word={word}")).json())["items"]


async def list_figures(line, names):
    admin = await line.console()
    assert (await admin.post("/admin/privacy/figures", data={"names": names})).status == 200


async def test_analysts_get_no_words_until_the_names_are_hidden(line):
    conversation = await line.sms(SAID)
    await line.reply(conversation, "Thank you Testa Personn, we will call")
    await line.analyse(masking=False)

    [incoming, _] = line.rows("SELECT text, normalised, variety FROM message_log ORDER BY id")
    assert (incoming.text, incoming.normalised) == (None, None)
    assert incoming.variety
    assert "testa" not in await everything_for_analysts(line)
    assert not await found_by_word(line, "clinic")

    await line.analyse()

    assert texts(line) == [HIDDEN, "Thank you <name>, we will call"]
    assert "<name>" in line.value("SELECT normalised FROM message_log ORDER BY id")
    assert "testa" not in await everything_for_analysts(line)
    assert await found_by_word(line, "clinic")
    for hidden in ("personn", "qqqpersonn", '"testa personn"'):
        assert not await found_by_word(line, hidden)


async def test_moderators_read_and_find_the_name_before_and_after(line):
    conversation, moderator = await line.sms(SAID), await line.console("moderator")
    for masking in (False, True):
        await line.analyse(masking=masking)
        for query in ("personn", '"am testa personn from" clinic'):
            assert "Nyeri" in await (await moderator.get("/search", params={"q": query})).text()
        assert "Testa Personn" in await (await moderator.get(f"/inbox/{conversation}")).text()


async def test_an_episodes_keyword_tells_nothing_of_a_name(line):
    during = {"starts_at": now() - timedelta(1), "ends_at": now() + timedelta(1)}
    line.database.transact(lambda session: session.add(Episode(name="Probe", pattern="Personn", **during)))
    await line.sms(SAID)
    for masking in (False, True):
        await line.analyse(masking=masking)
        assert line.column("SELECT episode FROM message_log") == [None]


async def test_masking_waits_for_the_danger_check(line):
    await line.sms(SAID)
    assert not await asyncio.to_thread(Masker(line.database, LiveModels()).mask_next)
    assert texts(line) == [None]


async def test_an_edit_is_hidden_until_it_is_masked_again(line):
    await line.telegram(message=telegram_message(1, "good show by Mary Personn"))
    await line.analyse()
    await line.telegram(edited_message=telegram_message(1, SAID, edit_date=1_900_000_000))
    assert texts(line) == [None]
    await line.analyse()
    assert texts(line) == [HIDDEN]


async def test_analysing_again_brings_no_name_back(line):
    await line.sms(SAID)
    await line.analyse()
    before = line.rows("SELECT * FROM message_log")
    line.database.transact(lambda session: session.execute(update(Message).values(pending=Pending.BACKLOG)))
    await line.analyse()
    assert line.rows("SELECT * FROM message_log") == before


async def test_a_text_that_breaks_the_recogniser_stays_hidden_and_holds_up_no_other(line, monkeypatch):
    working = NameRecogniser.masked
    with monkeypatch.context() as patch:
        patch.setattr(
            NameRecogniser,
            "masked",
            lambda own, some, *rest: 1 / 0 if SAID in some else working(own, some, *rest),
        )
        await line.sms(SAID)
        await line.sms("when is the clinic open")
        await line.analyse()
    assert texts(line) == [None, "when is the clinic open"]

    await line.analyse()  # as after a restart
    assert texts(line)[0] == HIDDEN


@pytest.mark.sqlite_only
async def test_nothing_shows_if_the_recogniser_cannot_load(line, monkeypatch):
    monkeypatch.setattr("services.language.masking.names.starter_recogniser", lambda: 1 / 0)
    await line.sms(SAID)
    with pytest.raises(ZeroDivisionError):
        await line.analyse()
    assert "testa" not in await everything_for_analysts(line)


@pytest.mark.parametrize("apart", [False, True])
async def test_a_number_split_over_two_texts_goes_from_both(line, apart):
    await line.sms("call me on 0700 00")
    await line.sms("0001 please", "+254700000002")
    if apart:
        await line.analyse()
    await line.sms("0001 please")
    await line.analyse()

    assert texts(line) == ["call me on <phone>", "0001 please", "<phone> please"]
    assert not await found_by_word(line, "0700")
    assert "call me" not in await (await (await line.console("moderator")).get("/search?q=0700")).text()


async def test_an_age_before_a_whole_number_stays(line):
    await line.sms("25")
    await line.sms("0700000001")
    await line.analyse()
    assert texts(line) == ["25", "<phone>"]


async def test_an_export_hides_names_itself_and_numbers_in_imported_ids(line, tmp_path):
    ids = ["254700000001_17", "254700000002_17", "SM" + "1234567890" * 3 + "ab", "row-7"]
    file = tmp_path / "old.csv"
    file.write_text("provider_id,text\n" + "".join(f'{each},"{SAID}"\n' for each in ids))
    assert "Added: 4" in await shown("import", file, "--no-analyse")
    assert line.rows("SELECT DISTINCT provider_id, text FROM message_log") == [(None, None)]

    exported = await shown("export", "-")

    assert (exported.count(HIDDEN), exported.count("Testa"), exported.count("25470000000")) == (4, 0, 0)
    first, second, *rest = line.column("SELECT provider_id FROM message_log ORDER BY id")
    assert first != second
    assert rest == ids[2:]
    assert "Added: 0" in await shown("import", file, "--no-analyse")
    await line.analyse()
    assert "Nyeri" in await (await (await line.console("moderator")).get("/search?q=personn")).text()
    assert "testa" not in await everything_for_analysts(line)


async def test_history_follows_the_list_of_public_figures(line, monkeypatch):
    monkeypatch.setattr("services.analysis.remasking._SEARCHED_AT_ONCE", 2)
    praise = "I think President Testa Personn should fix the road"
    for text in (praise, "good show by Mary Personn", "we need water", "we need a clinic"):
        await line.sms(text)
    await line.analyse()
    hidden = texts(line)
    assert "Testa" not in hidden[0]

    await list_figures(line, "testa personn\r\nSomeone Else")
    await line.analyse()
    assert texts(line) == [praise, *hidden[1:]]
    assert "Testa" in line.value("SELECT normalised FROM message_log ORDER BY id")
    learned_until = await line.database.read(latest_erasure)

    await list_figures(line, "Someone Else")
    await asyncio.to_thread(Masker(line.database, LiveModels()).mask_next)  # and then the line restarts
    await line.analyse()
    assert texts(line) == hidden
    assert "testa" not in await everything_for_analysts(line)
    assert await line.database.read(latest_erasure) > learned_until
    assert not (await line.database.read(Remasking.load)).under_way


@pytest.mark.sqlite_only
async def test_a_figure_whom_nobody_has_named_retrains_nothing(line):
    await line.sms(SAID)
    await list_figures(line, "Someone Else")
    await line.analyse()
    assert await line.database.read(latest_erasure) is None


@pytest.mark.sqlite_only
async def test_too_long_a_name_is_refused(line):
    response = await (await line.console()).post("/admin/privacy/figures", data={"names": "a" * 81})
    assert (response.status, "80 characters at most" in await response.text()) == (400, True)


async def test_history_is_masked_from_its_originals(line):
    await line.sms("my number is 0700/000/001, good show by Mary Personn")
    await line.analyse()
    by_older_rules = {"text": "my number is 0700/000/001, good show by Mary Personn", "with_names": None}
    with line.database.writing() as session:
        stored = update(Message).values(masking=MaskingTurn.HISTORY, **by_older_rules)
        session.execute(stored.values(normalised=by_older_rules["text"]))

    await line.analyse()

    with line.database.reading() as session:
        assert "0700" not in str(
            session.execute(select(Message.__table__.c["text", "normalised", "with_names"])).all()
        )
    assert texts(line) == ["my number is <phone>, good show by <name>"]


async def test_the_analysis_process_hides_names_and_other_work_waits_for_it(start_line, monkeypatch):
    line = await start_line(analysing=True)
    await line.sms(SAID)
    await eventually(lambda: is_held(line.database, ANALYSIS_LOCK))
    monkeypatch.delattr("services.analysis.masking._without_names")  # a second recogniser would fill memory
    await asyncio.to_thread(finish_masking, line.database)
    assert texts(line) == [HIDDEN]
