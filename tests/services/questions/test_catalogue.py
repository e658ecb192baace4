import asyncio

import numpy as np
import pytest

from models.learning import CustomQuestion
from services.analysis.answers import QuestionAnswerer
from services.labelling.corrections import correct
from services.language.meaning import space
from services.language.meaning.lexicon import Lexicon
from services.language.pack import Pack
from services.privacy.erasure import erase
from services.training.runs import queue_what_is_due
from services.vectors.backlog import VectorBacklog
from tests.harness import telegram_message
from tests.players import Player, hear, hear_labelled, held_out, run_jobs, slang_messages

QUESTION = {"name": "Visit", "prompt": "How was the visit?", "options": "good\r\nbad\r\n\r\nso-so"}
MEANING = {"positive": "good", "negative": "bad", "neutral": "so-so"}
LABELS = {text: MEANING[sentiment] for text, sentiment in slang_messages(120).items()}


@pytest.fixture
def line(calm_line):
    return calm_line


@pytest.fixture
async def analyst(line):
    http = await line.console("analyst")
    assert (await http.post("/learning/questions", data=QUESTION)).status == 200
    return http


async def catch_up(line):
    await line.analyse()
    await queue_what_is_due(line.database)
    await run_jobs(line)
    await asyncio.to_thread(QuestionAnswerer(line.database).answer_all)


def answer_to(line, text):
    joined = "answer_log JOIN message_log ON id = message_id"
    return [tuple(row) for row in line.rows(f"SELECT answer, source FROM {joined} WHERE text = :t", t=text)]


async def test_a_model_answers_old_new_and_edited_messages(line, analyst, monkeypatch):
    monkeypatch.setattr("services.analysis.answers.IDS_AT_ONCE", 50)
    await hear(line, ["that old film was skrunt"])
    await hear_labelled(line, "visit", LABELS)
    await catch_up(line)
    assert answer_to(line, "that old film was skrunt") == [("bad", "model")]

    await line.telegram(message=telegram_message(1, "my new shoes are zorbly"))
    await catch_up(line)
    assert answer_to(line, "my new shoes are zorbly") == [("good", "model")]
    await line.telegram(
        edited_message=telegram_message(1, "my new shoes are skrunt", edit_date=2_000_000_000)
    )
    await catch_up(line)
    assert answer_to(line, "my new shoes are skrunt") == [("bad", "model")]
    assert line.value("SELECT count(*) FROM training_runs") == 1

    assert f"{len(held_out(line) & set(line.column('SELECT message_id FROM tasks')))} audited" in (
        await (await analyst.get("/learning")).text()
    )
    assert "fewer mistakes" in (await Player.joined(line, "ama")).page

    await analyst.post("/learning/questions/visit/remove")
    assert not line.rows("SELECT 1 FROM answers UNION SELECT 1 FROM tasks WHERE question = 'visit'")


@pytest.mark.sqlite_only
async def test_a_worse_model_is_refused_until_the_live_one_knows_someone_erased(line, analyst):
    await hear_labelled(line, "visit", LABELS)
    await catch_up(line)
    first = line.value("SELECT model FROM questions")

    wrong = {f"{text}!": "bad" if label == "good" else "good" for text, label in LABELS.items()}
    ids = await hear(line, wrong)
    audited = held_out(line)
    with line.database.writing() as session:
        for text, label in wrong.items():
            correct(session, ids[text], "visit", label, None)
    assert audited & set(map(ids.get, wrong))  # corrected, which must not bring them into the audit sample
    await catch_up(line)
    assert line.value("SELECT model FROM questions") == first
    assert "The new model was refused" in await (await analyst.get("/learning/training")).text()

    await erase(line.database, line.value("SELECT contact FROM message_log"), None)
    await catch_up(line)
    assert line.value("SELECT model FROM questions") != first
    assert first not in line.column("SELECT digest FROM model_chunks")


@pytest.mark.sqlite_only
async def test_training_replaces_a_model_that_is_damaged(line, analyst):
    await hear_labelled(line, "visit", dict(list(LABELS.items())[:30]))
    with line.database.writing() as session:
        session.get(CustomQuestion, "visit").model = "a file that is lost"
    await catch_up(line)
    assert line.value("SELECT count(predicted) FROM answers") == 30


@pytest.mark.sqlite_only
async def test_a_question_can_gain_answers_and_leave_the_game(line, analyst):
    await hear(line, ["the doctor was lovely and explained everything"])
    await analyst.post("/learning/questions/visit/codes", data={"options": "great"})
    ama = await Player.joined(line, "ama")
    assert ama.card.options == ["good", "bad", "so-so", "great"]
    await analyst.post("/learning/questions/visit", data={"prompt": "How?"})
    assert (await Player.joined(line, "ben")).card.question == "sentiment"


@pytest.mark.sqlite_only
async def test_a_bad_question_is_refused_with_the_reason(analyst):
    for change, reason in [
        ({}, "already in use"),
        *(({"name": name}, "already in use") for name in ("text", "withdrawn", "time", "phone", "createdat")),
        ({"name": "vi_sit"}, "already in use"),
        ({"name": "visit source"}, "already in use"),
        ({"name": "drop table; --"}, "letters, digits or underscores"),
        ({"name": "one", "options": "Yes\nyes"}, "between 2 and 200"),
        ({"name": "one", "options": f"a\n{'b' * 61}"}, "fit on a button"),
        ({"name": "one", "prompt": " "}, "Write the question"),
    ]:
        assert reason in await (await analyst.post("/learning/questions", data=QUESTION | change)).text()


@pytest.mark.sqlite_only
async def test_a_model_learns_from_the_encoders_vectors_and_reads_those_that_are_ready(line, analyst):
    meant = LABELS | {"qqq": "good", "zzz": "bad"}
    axes = dict(zip(MEANING.values(), np.eye(3, space.DIMENSIONS), strict=True))
    await hear(line, ["qqq", "zzz"])
    await hear_labelled(line, "visit", LABELS)
    version = Lexicon(Pack.starter()).space.version
    backlog = VectorBacklog(
        line.database, version, lambda texts: [space.to_bytes(axes[meant[t]]) for t in texts]
    )
    while backlog.store_next():
        pass
    await hear(line, ["that old film was skrunt"])
    await catch_up(line)

    answers = [answer_to(line, text)[0][0] for text in ("qqq", "zzz", "that old film was skrunt")]
    assert answers == ["good", "bad", "bad"]
