import asyncio
import html
import json
import re
import sys
from pathlib import Path

import pytest

from models.learning import Word
from models.words import ListedWord
from services.language.embeddings import why_no_vectors
from services.words import state
from services.words.survey import Surveyor
from tests.commands import oletalk, printed
from tests.harness import eventually
from tests.words import PEOPLE, fill_line


@pytest.fixture
def without_children(monkeypatch):
    """The survey runs in a thread, which spares each test the imports of a new process."""

    async def run_here(_module, database):
        await asyncio.to_thread(Surveyor(database).run)
        return 0

    monkeypatch.setattr(state, "run_child", run_here)


async def read(client, path):
    response = await client.get(path, headers={"Accept": "text/html"})
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", await response.text())).split())


async def surveyed(line):
    analyst = await line.console("analyst")
    await analyst.get("/words")

    async def finished():
        return await (await analyst.get("/words/progress")).json() is None

    await eventually(finished)
    return analyst


async def test_a_first_visit_sets_off_a_survey_that_fills_every_page(line, without_children):
    fill_line(line.database)
    line.database.transact(
        lambda session: session.add(Word(word="doo", variety="sheng", state="accepted", gloss="money"))
    )
    assert "Surveying" in await read(await line.console("analyst"), "/words/word/doo")
    analyst = await surveyed(line)

    page = await read(analyst, "/words/word/DOO")
    assert "“money”" in page
    assert why_no_vectors() or re.search(r"Neighbours (pesa|chapaa|mullah) ", page)
    assert "Negative 100%" in page
    assert "Sheng 100%" in page
    assert re.search(r"Spellings people \d+ people ppl \d+ people", await read(analyst, "/words/word/ppl"))
    assert "ọmọ 6 people" in await read(analyst, "/words/word/ọmọ")

    rising = await read(analyst, "/words?rising=true")
    assert "mbogi" in rising
    assert "pesa" not in rising
    assert re.findall(r"(\w+) Sheng \d", await read(analyst, "/words?q=MBO&variety=sheng")) == ["mbogi"]
    assert "No such word" in await read(analyst, "/words?q=%25")

    for method in ("context", "classic"):
        ranking = await read(analyst, f"/words/borrowing?method={method}")
        assert ranking.index(" phone ") < ranking.index(" should ")
    assert re.search(r"Into Swahili : [\d.]+ number 1 of", await read(analyst, "/words/word/phone"))


async def test_only_what_five_consenting_people_wrote_is_listed(line, without_children):
    for number in range(6):
        sender = f"+25470000001{number}"
        await line.sms("kwetuville ring 0712345678 or @amina", sender)
        conversation = await line.sms("zibbaloo " * 20 if number < 4 else "hello", sender)
        assert (await line.reply(conversation, "helplinium")).status == 202
    await line.sms("zibbaloo", "whatsapp:+254700000010")  # a fifth conversation, but no fifth person
    analyst = await surveyed(line)
    assert sorted(line.column("SELECT word FROM listed_words")) == ["kwetuville", "or", "ring"]
    rare, unheard = [await analyst.get(f"/words/word/{word}") for word in ("zibbaloo", "unheard")]
    assert (rare.status, await rare.text()) == (404, await unheard.text())
    assert "ring <phone> or <handle>" in await read(analyst, "/words/word/ring")

    for number in range(2):
        await line.sms("WITHDRAW", f"+25470000001{number}")
    assert "kwetuville" not in await read(analyst, "/words")
    await eventually(lambda: not line.column("SELECT word FROM listed_words"))


@pytest.mark.sqlite_only
async def test_a_failed_survey_says_so_and_waits_to_be_asked_again(line, monkeypatch):
    runs = []

    async def fail(*arguments):
        runs.append(arguments)
        return 1

    monkeypatch.setattr(state, "run_child", fail)
    analyst = await surveyed(line)
    assert "survey of the line's words failed" in await read(analyst, "/words")
    await state.survey_if_wanted(line.database)
    assert len(runs) == 1
    await analyst.post("/words/survey")
    await eventually(lambda: len(runs) == 2)


@pytest.mark.sqlite_only
async def test_an_empty_line_has_pages_and_is_surveyed_again_once_it_has_grown(line, without_children):
    analyst = await surveyed(line)
    assert "No word has been used by five people yet" in await read(analyst, "/words")
    assert "Nothing to rank yet" in await read(analyst, "/words/borrowing?host=xx")
    assert (await analyst.get("/words?page=0")).status in (400, 422)
    for number in range(5):
        await line.sms("habari", f"+25470000001{number}")
    assert "Used by 5 people" in await read(await surveyed(line), "/words/word/habari")


@pytest.mark.sqlite_only
async def test_a_survey_that_was_cut_short_is_done_again_by_a_child(database):
    fill_line(database)
    with database.writing() as session:
        state.ask_for_survey(session)
        state.SurveyProgress(causes=state.causes(session), state="running").save(session)
        session.add(ListedWord(survey=1, word="pesa", variety="swa", people=5, messages=5, facts={}))
    await state.survey_if_wanted(database)
    status = await database.read(state.survey_status)
    assert (status.under_way, status.failed, status.survey.people) == (None, False, PEOPLE)


@pytest.mark.sqlite_only
@pytest.mark.skipif(bool(why_no_vectors()), reason="needs gensim")
def test_vectors_of_the_line_hold_only_listed_words(database):
    fill_line(database)
    command = "embeddings --near doo --save vectors.txt --min-count 1 --epochs 5 --format jsonl"
    assert json.loads(oletalk(command).stdout)["seen"]
    assert "\nmbogi " in Path("vectors.txt").read_text()
    assert "wanjiku" not in Path("vectors.txt").read_text()


@pytest.mark.sqlite_only
async def test_without_gensim_the_pages_work_and_say_what_neighbours_need(
    line, without_children, monkeypatch
):
    monkeypatch.setitem(sys.modules, "gensim", None)
    fill_line(line.database)

    page = await read(await surveyed(line), "/words/word/doo")

    assert "Sheng 100%" in page
    assert "Python 3.11, 3.12 or 3.13" in page
    assert "Python 3.11, 3.12 or 3.13" in printed("embeddings")
