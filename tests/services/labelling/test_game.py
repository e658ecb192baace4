import random
import re
from collections import Counter

import pytest

from services.labelling.reliability import update_reliability
from services.labelling.scores import score_of
from services.privacy.contact_data import record_intent
from tests.harness import telegram_message
from tests.players import Player, hear, hear_labelled, held_out, slang_messages

TEXT = "the doctor was lovely and explained everything"


@pytest.fixture
def line(calm_line):
    return calm_line


def saying(sentiment):
    return lambda card: sentiment if card.question == "sentiment" else None


def shown(line):
    return tuple(line.rows("SELECT sentiment, sentiment_source FROM message_log")[0])


async def test_two_who_agree_settle_a_message_and_no_third_is_asked(line):
    await hear(line, [TEXT])
    ama, ben = [await Player.joined(line, name) for name in ("ama", "ben")]
    await ama.play(saying("negative"))
    assert shown(line) == ("positive", "model")
    await ben.play(saying("negative"))
    assert shown(line) == ("negative", "person")
    cai = await Player.joined(line, "cai")
    assert [card.question for card in await cai.play(saying("neutral"))] == ["variety"]


@pytest.mark.sqlite_only
async def test_a_player_who_ticks_no_variety_is_asked_again(line):
    page = (await Player.joined(line, "ama", varieties=())).page
    assert "Start playing" in page


async def test_a_dispute_goes_to_an_analyst(line):
    await hear(line, [TEXT])
    for name, answer in [("ama", "negative"), ("ben", "neutral"), ("cai", "negative")]:
        await (await Player.joined(line, name)).play(saying(answer))
    assert shown(line) == ("positive", "model")
    analyst = await line.console("analyst")
    page = await (await analyst.get("/learning/disputes")).text()
    assert TEXT in page
    assert "2 votes" in page

    task = line.value("SELECT id FROM tasks WHERE state = 'disputed'")
    assert (await analyst.post(f"/learning/disputes/{task}", data={"label": "furious"})).status == 400
    page = await (await analyst.post(f"/learning/disputes/{task}", data={"label": "neutral"})).text()
    assert "There are no disputes" in page
    assert shown(line) == ("neutral", "person")


async def test_undo_takes_back_a_verdict_and_a_repeated_tap_counts_once(line):
    await hear(line, [TEXT])
    ana = await Player.joined(line, "ana", "analyst")
    card = ana.card
    assert await ana.look() == card
    for _ in range(2):
        await ana.post("answer", {"task": card.task, "label": "negative"})
    assert line.column("SELECT label FROM labels") == ["negative"]
    assert shown(line) == ("negative", "person")

    await ana.post("undo")
    assert ana.card == card
    assert shown(line) == ("positive", "model")
    assert (await ana.http.post("/label/undo")).status == 409


@pytest.mark.sqlite_only
async def test_players_see_only_masked_calm_messages_in_their_varieties(line):
    await line.sms("I want to kill myself", "+254700000001")
    await line.sms("the weather has been nice all this week", "+254700000001")
    await line.sms("please do not use any of my messages for this", "+254700000002")
    await line.sms("habari za asubuhi, ninahitaji msaada wa daktari leo", "+254700000003")
    await line.sms("please call me back on 0712 345 678 <b>after work</b>", "+254700000004")
    await line.analyse()
    with line.database.writing() as session:
        contact = line.value("SELECT contact FROM message_log WHERE text LIKE 'please do not%'")
        record_intent(session, contact, "confirm withdrawal", None)

    ama = await Player.joined(line, "ama", varieties=["eng"])
    assert not [name for name in line.column("SELECT pseudonym FROM contacts") if name in ama.page]
    assert "<b>" not in ama.page
    cards = await ama.play(lambda card: None)
    assert {card.text for card in cards} == {"please call me back on <phone> <b>after work</b>"}


@pytest.mark.sqlite_only
async def test_a_card_is_withdrawn_when_its_thread_turns_urgent(line):
    await line.sms(TEXT)
    await line.analyse()
    ama = await Player.joined(line, "ama")
    assert ama.card.text == TEXT
    await line.sms("I want to kill myself")
    assert await ama.look() is None


async def test_an_edit_clears_what_people_said_of_the_old_text(line):
    await line.telegram(message=telegram_message(1, TEXT))
    await line.analyse()
    await (await Player.joined(line, "ana", "analyst")).play(saying("neutral"))
    await line.telegram(
        edited_message=telegram_message(1, "that was awful, I hate it", edit_date=2_000_000_000)
    )
    await line.analyse()
    assert shown(line) == ("negative", "model")
    assert not line.rows("SELECT * FROM labels")


@pytest.mark.sqlite_only
async def test_a_fifth_of_the_cards_are_audits_and_the_rest_are_the_least_sure(line):
    await hear(line, slang_messages(200))
    await (await Player.joined(line, "ana", "analyst")).play(lambda card: card.options[0], cards=80)
    answered = line.rows("SELECT message_id, reason FROM tasks WHERE label IS NOT NULL")
    assert 8 <= sum(reason == "audit" for _, reason in answered) <= 26
    audited = held_out(line)
    assert all((number in audited) == (reason == "audit") for number, reason in answered)
    picked = "SELECT message_id FROM tasks WHERE reason = 'doubt' AND question = 'sentiment'"
    confidence = "SELECT avg(sentiment_confidence) FROM messages"
    assert line.value(f"{confidence} WHERE id IN ({picked})") < line.value(confidence)


async def test_a_player_who_taps_at_random_earns_nothing_and_loses_their_weight(line, monkeypatch):
    monkeypatch.setattr("services.labelling.game.ROUND", 1000)  # so that sentiment is asked first
    truth = slang_messages(30)
    await hear(line, truth)
    chance = random.Random(3)
    players = {name: await Player.joined(line, name) for name in ("rex", "ama", "ben")}
    await players["rex"].play(lambda card: chance.choice(card.options), len(truth))
    for name in ("ama", "ben"):
        await players[name].play(
            lambda card: truth[card.text] if card.question == "sentiment" else None, len(truth)
        )
    assert line.value("SELECT count(*) FROM tasks WHERE state = 'disputed'") > 10

    await update_reliability(line.database)
    skills = dict(line.rows("SELECT name, skill FROM players JOIN users ON users.id = user_id"))
    assert skills["rex"] < 0.35 < 0.7 < min(skills["ama"], skills["ben"])
    assert (
        dict(line.rows("SELECT text, sentiment FROM message_log WHERE sentiment_source = 'person'")) == truth
    )
    for player in players.values():
        await player.look()
    assert players["rex"].points == 0 < players["ben"].points
    assert re.findall(r'"said">(\w+)<', players["rex"].page)[2:] == ["rex"]
    assert "κ 0." in await (await (await line.console("analyst")).get("/learning")).text()


@pytest.mark.sqlite_only
async def test_known_answers_earn_a_lone_player_points(line, monkeypatch):
    monkeypatch.setattr("services.labelling.game.KNOWN_ANSWER_SHARE", 1)
    truth = slang_messages(30)
    await hear_labelled(line, "sentiment", truth)
    ama = await Player.joined(line, "ama")
    await ama.play(lambda card: truth[card.text], cards=9)
    assert ama.points > 0


def test_no_way_of_tapping_that_ignores_the_message_earns_points():
    chance = random.Random(5)
    truths = chance.choices("abc", [8, 1, 1], k=300)
    assert score_of([Counter(("a", truth) for truth in truths)]).points == 0
    lucky = [
        score_of([Counter((chance.choice("abc"), truth) for truth in truths)]).points for _ in range(200)
    ]
    assert sum(map(bool, lucky)) <= 5
    assert max(lucky) < score_of([Counter(zip(truths, truths, strict=True))]).points / 10
