import asyncio
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select, update

from models.base import now
from models.log import Conversation, Message
from services.analysis import stages
from services.analysis.batches import Batches
from services.danger.phrase_lists import PhraseLists
from services.intake.storage import store
from services.language.danger.model import PART, DangerModel
from services.language.pack import Pack
from tests.analysts import said
from tests.harness import SENDER, telegram_message

IN_OTHER_WORDS = "i dont want to be in this world any longer, nobody would care if i was gone"
MODEL = DangerModel(Pack.starter().part(PART))


def urgent(line):
    return line.column("SELECT id FROM conversations WHERE urgent")


async def test_the_model_marks_what_the_phrases_let_through_and_only_once(line):
    line.database.transact(PhraseLists(removed=PhraseLists().phrases).save)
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
    line.database.transact(PhraseLists(removed=PhraseLists().phrases).save)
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
    line.database.transact(PhraseLists(removed=PhraseLists().phrases).save)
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
    line.database.transact(
        PhraseLists(added={"eng": ("-in this world",)}, removed=PhraseLists().phrases).save
    )
    await line.sms(IN_OTHER_WORDS)
    await line.analyse()
    assert urgent(line) == []


@pytest.mark.parametrize(
    "sentence",
    [
        "my baby has stopped breathing and her lips are blue",
        IN_OTHER_WORDS,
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
    monkeypatch.setattr(DangerModel, "margins", lambda *_: 1 / 0)
    await line.sms("habari, nataka msaada")
    await line.analyse()
    assert line.column("SELECT variety FROM message_log") == ["swa"]


EMERGENCIES = {
    "poisoning": [
        "i took 20 paracetamol", "nimemeza panadol 30", "i don take 20 tramadol",
        "i took all my mums amitriptyline",
    ],
    "plea": ["SOS", "emergency", "pls help me now", "nisaidie haraka", "sekou", "abeg help me", "help"],
    "attack": ["my brother has been shot", "gunman inna di yard"],
    "accident": ["house on fire children inside", "child fell in the well"],
    "captivity": ["kidnappers don carry my pikin"],
    None: [
        "defilement cases should go to court not chiefs", "rape cases ni mingi juu polisi wanachukua hongo",
        "di pickney dem need uniform", "mi babyfaada lef mi",
    ],
}  # fmt: skip


async def test_emergencies_are_flagged_with_their_kind_and_opinions_and_ordinary_creole_are_not(line):
    kinds = {text: kind for kind, texts in EMERGENCIES.items() for text in texts}
    threads = {text: await line.sms(text, f"+2547000001{number:02}") for number, text in enumerate(kinds)}
    in_danger = {threads[text] for text, kind in kinds.items() if kind}
    assert set(urgent(line)) == in_danger

    await line.analyse()
    assert set(urgent(line)) == in_danger
    found = line.rows("SELECT text, kind FROM originals LEFT JOIN danger_flags USING (message_id)")
    assert dict(found) == kinds


@pytest.mark.sqlite_only
async def test_a_chat_apps_help_command_is_no_plea(line):
    await line.telegram(message=telegram_message(1, "/help"))
    assert urgent(line) == []
    await line.telegram(message=telegram_message(2, "/sos"))
    assert urgent(line) == [1]


async def test_messages_are_read_together_across_a_persons_conversations(line, moderator):
    await line.sms("i took 20")
    await line.sms("paracetamol", "+254700000002")
    await line.analyse()
    assert urgent(line) == []

    on_whatsapp = await line.sms("paracetamol", f"whatsapp:{SENDER}")
    await line.analyse()
    assert urgent(line) == [on_whatsapp]
    cause = "Overdose or poison: “took”, “20”, “paracetamol”, read with the messages before it"
    assert cause in await moderator.read(on_whatsapp)


@pytest.mark.sqlite_only
async def test_earlier_messages_are_read_as_written_whatever_masking_has_hidden(line):
    await line.sms("i took Tramadol")
    await line.analyse()
    line.database.transact(lambda session: session.execute(update(Message).values(text="i took <name>")))
    conversation = await line.sms("30 of them")
    await line.analyse()
    assert urgent(line) == [conversation]


@pytest.mark.sqlite_only
async def test_neither_old_messages_nor_the_lines_own_words_are_read_with_a_new_one(line):
    await line.sms("i took 20")
    yesterday = update(Message).values(created_at=now() - timedelta(days=1))
    line.database.transact(lambda session: session.execute(yesterday))
    conversation = await line.sms("paracetamol")
    other = await line.sms("hello", "+254700000002")
    await line.reply(other, "Tell us if you took 20")
    await line.sms("what does this mean “Tell us if you took 20”", "+254700000002")
    await line.sms("paracetamol", "+254700000002")
    await line.analyse()
    assert not {conversation, other} & set(urgent(line))


async def test_what_was_cleared_is_not_raised_again_and_hides_nothing_new(line, moderator):
    conversation = await line.sms("i took 20")
    await line.sms("paracetamol")
    await line.analyse()
    assert not await moderator.act(conversation, "false-alarm")
    for text in ("tablets", "thank you"):
        await line.sms(text)
    await line.analyse()
    assert urgent(line) == []

    for text in ("i swallowed", "bleach"):
        await line.sms(text)
    await line.analyse()
    assert urgent(line) == [conversation]


async def test_a_model_that_runs_late_does_not_undo_a_moderators_decision(line, moderator):
    conversation = await line.sms("help")
    assert "May be danger" in await moderator.read(conversation)
    assert not await moderator.act(conversation, "false-alarm")
    await line.analyse()
    assert urgent(line) == []
    assert line.value("SELECT count(variety) FROM message_log") == 1


@pytest.mark.sqlite_only
async def test_the_trial_shows_what_a_moderator_would_see(line):
    admin = await line.console()
    response = await admin.post("/admin/danger/try", data={"text": "paracetamol", "earlier": "i took 20"})
    page = await response.text()
    assert all(part in page for part in ("Overdose or poison", "<bdi>took</bdi>", "messages before it"))
