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
