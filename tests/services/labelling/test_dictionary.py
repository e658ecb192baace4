from datetime import timedelta

import pytest

from services.labelling.dictionary import store_proposals
from services.language.spelling.traffic import WordProposal
from services.privacy.erasure import erase
from services.training.runs import queue_what_is_due
from tests.players import Player, hear, run_jobs, slang_messages

WORDS = "/learning/dictionary"


@pytest.fixture
def line(calm_line):
    return calm_line


async def analysed(line, text):
    number = (await hear(line, [text]))[text]
    return line.rows("SELECT normalised, sentiment FROM message_log WHERE id = :n", n=number)[0]


async def test_a_word_is_proposed_once_five_people_use_it_and_only_while_they_do(line):
    texts = [text for text, sentiment in slang_messages(60).items() if sentiment == "positive"][:5]
    await hear(line, [*texts, *(f"we were all very blarft on day {n}" for n in range(4))])
    analyst = await line.console("analyst")
    await analyst.post(f"{WORDS}/find")
    await run_jobs(line)
    page = await (await analyst.get(WORDS)).text()
    assert "zorbly" in page
    assert "blarft" not in page

    await erase(line.database, line.value("SELECT contact FROM message_log WHERE text LIKE '%zorbly%'"), None)
    await queue_what_is_due(line.database)
    await run_jobs(line)
    assert "zorbly" not in await (await analyst.get(WORDS)).text()


async def test_players_judge_pairs_and_an_analyst_accepts_or_splits_them(line):
    found = [WordProposal("klinnik", "eng", "clinic", 9), WordProposal("klink", "eng", "clinic", 5)]
    store_proposals(line.database, found)
    for name in ("ama", "ben"):
        player = await Player.joined(line, name)
        assert len(await player.play(lambda card: card.options[card.text == "klink clinic"])) == 2
    analyst = await line.console("analyst")
    page = await (await analyst.get(WORDS)).text()
    assert "Players say same" in page
    assert "Players say different" in page

    ids = dict(line.rows("SELECT word, id FROM words"))
    form = [("offered", ids["klinnik"]), ("offered", ids["klink"]), ("kept", ids["klinnik"])]
    await analyst.post(f"{WORDS}/groups", data=form)
    store_proposals(line.database, found)
    after = await analysed(line, "is there a klinnik or a klink near the market")
    assert after.normalised == "is there a clinic or a klink near the market"
    assert line.value("SELECT standard FROM words WHERE word = 'klink'") == ""
    moderator = await line.console("moderator")
    assert "klinnik" in await (await moderator.get("/search?q=clinic")).text()

    await analyst.post(f"{WORDS}/words/{ids['klinnik']}/dismiss")
    assert "klinnik" in (await analysed(line, "where is the nearest klinnik please")).normalised


@pytest.mark.sqlite_only
async def test_a_group_stays_one_word_when_its_standard_is_changed(line):
    store_proposals(line.database, [WordProposal("klinnik", "eng", "clinic", 9)])
    analyst, number = await line.console("analyst"), line.value("SELECT id FROM words")
    await analyst.post(f"{WORDS}/groups", data={"offered": number, "kept": number, "standard": "Klinnik"})
    text = "is the klinnik the same as the clinic or the cliniccc"
    assert (await analysed(line, text)).normalised.count("klinnik") == 3

    await analyst.post(f"{WORDS}/words", data={"word": "klinnik", "variety": "eng", "standard": "clinic"})
    assert (await analysed(line, f"{text} here")).normalised.split().count("clinic") == 3


async def test_chains_hyphens_and_apostrophes_are_one_word_in_old_messages_too(line, monkeypatch):
    text = "the zorbli and zorbly people sent M-Pesaa, m-pesaa, for a ng’ombi or a ng'ombi to sell tmrw"
    await hear(line, [text])
    analyst = await line.console("analyst")

    async def add_and_catch_up(**standards):
        for word, standard in standards.items():
            await analyst.post(f"{WORDS}/words", data={"word": word, "standard": standard})
        await queue_what_is_due(line.database)
        await run_jobs(line)
        await line.analyse()
        return line.value("SELECT normalised FROM message_log")

    spelt = {"zorbli": "zorbly", "zorbly": "zorble", "m-pesaa": "m-pesa", "ng’ombi": "ng'ombe"}
    expected = "the zorble and zorble people sent M-pesa, m-pesa, for a ng'ombe or a ng'ombe to sell tomorrow"
    assert await add_and_catch_up(**spelt) == expected
    assert await add_and_catch_up(tomorrow="kesho") == expected  # the analyst may have more to add
    monkeypatch.setattr("services.training.history.DICTIONARY_EVERY", timedelta(0))
    assert await add_and_catch_up() == expected.replace("tomorrow", "kesho")
    moderator = await line.console("moderator")
    for word in ("zorble", "kesho", "ng'ombe", "m-pesa"):
        assert "people sent" in await (await moderator.get("/search", params={"q": word})).text(), word


@pytest.mark.sqlite_only
async def test_a_meaning_takes_effect_in_the_sentiment_model(line):
    analyst = await line.console("analyst")
    for word, gloss in [("zorbly", "wonderful"), ("skrunt", "terrible")]:
        await analyst.post(
            f"{WORDS}/words", data={"word": word, "gloss": gloss, "part_of_speech": "adjective"}
        )
    assert (await analysed(line, "the market was zorbly")).sentiment == "positive"
    assert (await analysed(line, "the market was skrunt")).sentiment == "negative"


@pytest.mark.sqlite_only
async def test_a_bad_entry_is_refused_with_the_reason(line):
    analyst = await line.console("analyst")
    for form, reason in [
        ({"word": "two words"}, "Give one word"),
        ({"word": "a", "gloss": "x" * 101}, "Keep the meaning"),
        ({"word": "a", "variety": "klingon"}, "Choose from"),
        ({"word": "a", "part_of_speech": "gerund"}, "part of speech"),
    ]:
        assert reason in await (await analyst.post(f"{WORDS}/words", data=form)).text()
    assert not line.rows("SELECT * FROM words")
