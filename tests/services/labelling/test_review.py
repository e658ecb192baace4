import re

import pytest

from models.learning import VarietyExample
from services.labelling.corrections import correct, store_imported
from services.labelling.dictionary import store_proposals
from services.language.spelling.traffic import WordProposal
from services.privacy.contact_data import record_intent
from services.questions.catalogue import TeamVarieties
from tests.players import Player, hear, hear_labelled, slang_messages

TEXT = "the doctor was lovely and explained everything"


@pytest.fixture
def line(calm_line):
    return calm_line


@pytest.fixture
async def analyst(line):
    return await line.console("analyst", "ana")


async def vote(line, question, **answers):
    players = [await Player.joined(line, name) for name in answers]
    for player in players:
        answer = answers[player.name]
        await player.play(lambda card, answer=answer: answer if card.question == question else None)
    return players


async def page_of(http, path, **params):
    return await (await http.get(f"/learning/{path}", params=params)).text()


def shown(line):
    return tuple(line.rows("SELECT sentiment, sentiment_source FROM message_log")[0])


def has_a_badge(page):
    return "Disputes <span" in page


async def test_two_who_disagree_make_a_dispute_which_goes_if_the_writer_withdraws(line, analyst):
    await hear(line, [TEXT])
    await vote(line, "sentiment", ama="negative", ben="neutral")
    page = await page_of(analyst, "disputes")
    assert TEXT in page
    assert has_a_badge(page)

    with line.database.writing() as session:
        record_intent(session, line.value("SELECT contact FROM message_log"), "confirm withdrawal", None)
    page = await page_of(analyst, "disputes")
    assert TEXT not in page
    assert not has_a_badge(page)


@pytest.mark.sqlite_only
async def test_a_dispute_about_a_spelling_ends_when_the_spelling_is_decided(line, analyst):
    store_proposals(line.database, [WordProposal("klinnik", "eng", "clinic", 9)])
    await vote(line, "spelling", ama="same word", ben="different words")
    assert has_a_badge(await page_of(analyst, "disputes"))
    number = line.value("SELECT id FROM words")
    await analyst.post("/learning/dictionary/groups", data={"offered": number, "kept": number})
    assert not has_a_badge(await page_of(analyst, "disputes"))


async def test_a_late_vote_does_not_bring_back_what_was_set_aside(line, analyst):
    await hear(line, [TEXT])
    await vote(line, "sentiment", ama="negative", ben="neutral")
    late = await Player.joined(line, "cai")
    await analyst.post(f"/learning/disputes/{late.card.task}")
    await late.post("answer", {"task": late.card.task, "label": "positive"})
    assert "There are no disputes" in await page_of(analyst, "disputes")
    assert "Decided by ana" in await page_of(analyst, "labels", question="sentiment")


async def test_a_settled_label_is_seen_changed_and_asked_again(line, analyst):
    await hear(line, [TEXT])
    ama, _ = await vote(line, "sentiment", ama="negative", ben="negative")
    page = await page_of(analyst, "labels", question="sentiment", answer="negative", q="DOCTOR")
    assert "Votes: Negative 2." in page
    assert TEXT not in await page_of(analyst, "labels", question="sentiment", answer="neutral")

    path = "/learning/labels/{}".format(line.value("SELECT id FROM tasks WHERE question = 'sentiment'"))
    for label in ("positive", "neutral"):
        saved = await analyst.post(f"{path}?question=sentiment", data={"label": label})
        assert "Decided by ana" in await saved.text()
        assert shown(line) == (label, "person")

    await analyst.post(f"{path}/reopen")
    assert shown(line) == ("positive", "model")
    assert (await ama.look()).question == "sentiment"


async def test_a_changed_label_outlasts_importing_its_file_again(line, analyst):
    ids = await hear_labelled(line, "sentiment", {TEXT: "negative"})
    await analyst.post(f"/learning/labels/{line.value('SELECT id FROM tasks')}", data={"label": "neutral"})
    line.database.transact(lambda session: store_imported(session, [(ids[TEXT], "sentiment", "negative")]))
    assert shown(line) == ("neutral", "person")


@pytest.mark.sqlite_only
async def test_labels_come_a_page_at_a_time(line, analyst, monkeypatch):
    monkeypatch.setattr("services.labelling.review.SHOWN", 2)
    texts = slang_messages(3)
    await hear_labelled(line, "sentiment", texts)
    first = await page_of(analyst, "labels", question="sentiment")
    second = await page_of(
        analyst, "labels", question="sentiment", before=re.search(r"before=(\d+)", first)[1]
    )
    assert [(first + second).count(text) for text in texts] == [1, 1, 1]
    assert "Older labels" not in second


async def test_a_removed_variety_leaves_no_button_vote_or_label(line, analyst):
    with line.database.writing() as session:
        TeamVarieties(codes=("bajan",)).save(session)
        session.add(VarietyExample(variety="bajan", text="wunna gine"))
    ids = await hear(line, [TEXT, f"{TEXT} again"])
    ama = await Player.joined(line, "ama", varieties=["eng", "bajan"])
    await ama.play(lambda card: "bajan" if card.question == "variety" else None)
    with line.database.writing() as session:
        correct(session, ids[TEXT], "variety", "bajan", None)

    await analyst.post("/learning/varieties/remove", data={"name": "bajan"})

    assert line.column("SELECT variety FROM message_log") == ["eng", "eng"]
    cards = await ama.play(lambda card: None)
    assert [card.question for card in cards] == ["variety", "variety"]
    assert "bajan" not in cards[0].options
