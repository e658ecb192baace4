import asyncio
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select, update

from models.base import now
from models.log import Conversation
from services.analysis import stages
from services.analysis.batches import Batches
from services.danger.flags import Urgency
from services.intake.storage import store
from services.language.danger.model import PART, DangerModel
from services.language.pack import Pack
from tests.analysts import said

IN_OTHER_WORDS = "i dont want to be in this world any longer, nobody would care if i was gone"
MODEL = DangerModel(Pack.starter().part(PART))


def urgent(line):
    return line.column("SELECT id FROM conversations WHERE urgent")


async def test_the_model_marks_what_the_phrases_let_through_and_only_once(line):
    line.database.transact(Urgency(edited=dict.fromkeys(Urgency().phrases, ())).save)
    in_danger = await line.sms(IN_OTHER_WORDS)
    await line.sms("what time does the clinic open on saturday", "+254700000002")
    assert urgent(line) == []

    await line.analyse()
    assert urgent(line) == [in_danger]

    with line.database.writing() as session:
        session.connection().exec_driver_sql("UPDATE conversations SET urgent = false")
        session.connection().exec_driver_sql("UPDATE messages SET pending = 1")
    await line.analyse()
    assert urgent(line) == []


async def test_an_emergency_behind_a_backlog_is_marked_by_the_first_batch(line, monkeypatch):
    line.database.transact(Urgency(edited=dict.fromkeys(Urgency().phrases, ())).save)
    backlog = [said(person, text="what time does the clinic open")[0] for person in range(100, 500)]
    await line.database.write(store, backlog)
    in_danger = await line.sms(IN_OTHER_WORDS)
    monkeypatch.setattr(stages, "_MOST_CHARACTERS", 1000)

    assert await asyncio.to_thread(Batches(line.database).analyse_next) < 50

    assert urgent(line) == [in_danger]
    await line.analyse()
    assert line.value("SELECT count(variety) FROM message_log") == 401


@pytest.mark.parametrize("state", ["closed", "answered"])
async def test_the_model_puts_a_muted_thread_back_among_those_that_raise_alerts(line, state):
    line.database.transact(Urgency(edited=dict.fromkeys(Urgency().phrases, ())).save)
    await line.sms("hello")
    muted_at = now() - timedelta(days=9)
    with line.database.writing() as session:
        session.execute(update(Conversation).values(muted=True, state=state, since=muted_at))
    await line.sms(IN_OTHER_WORDS)
    await line.analyse()

    waiting = select(Conversation.state, Conversation.urgent, Conversation.since > muted_at)
    assert await line.database.read(lambda session: session.execute(waiting).all()) == [
        ("waiting", True, True)
    ]


@pytest.mark.sqlite_only
async def test_an_idiom_that_the_team_lists_silences_the_model(line):
    line.database.transact(Urgency(edited=dict.fromkeys(Urgency().phrases, ("-in this world",))).save)
    await line.sms(IN_OTHER_WORDS)
    await line.analyse()
    assert urgent(line) == []


@pytest.mark.parametrize(
    "sentence",
    [
        "my baby has stopped breathing and her lips are blue",
        pytest.param(IN_OTHER_WORDS, marks=pytest.mark.xfail(reason="Despair is read in longer passages")),
    ],
)
def test_a_long_message_does_not_drown_the_sentence_that_matters(sentence):
    padding = "thanks for the programme on the radio today, we all liked the music and the quiz. " * 4
    assert MODEL.flags([padding, padding + sentence]) == [False, True]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.text() | st.just(IN_OTHER_WORDS), max_size=5))
def test_any_text_gets_the_same_answer_alone_as_in_a_batch(texts):
    assert MODEL.flags(texts) == [MODEL.flags([text])[0] for text in texts]


@pytest.mark.sqlite_only
async def test_a_fault_in_the_model_does_not_stop_analysis(line, monkeypatch):
    monkeypatch.setattr(DangerModel, "flags", lambda *_: 1 / 0)
    await line.sms("habari, nataka msaada")
    await line.analyse()
    assert line.column("SELECT variety FROM message_log") == ["swa"]
