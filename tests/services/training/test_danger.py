import itertools

import pytest

from services.language.danger.examples import danger_examples
from services.language.danger.model import PART, DangerModel
from services.language.pack import Pack
from services.privacy.erasure import erase
from services.training import runs
from services.training.danger import DangerLearner
from tests.players import hear, held_out, run_jobs, train

PLACES = "door gate window school farm church market shop road clinic river well yard bridge office field"
SIGHTINGS = [f"the zorblat is at our {place}" for place in PLACES.split()]
DRAMA = "in the play the kitchen is in flames and my son is inside"
_senders = itertools.count(254_733_000_000)


@pytest.fixture
def line(calm_line):
    return calm_line


@pytest.fixture
def danger_alone(monkeypatch):
    monkeypatch.setattr("services.training.candidates.LEARNERS", (DangerLearner,))


async def decide(line, texts, *actions):
    ids, moderator = await hear(line, texts), await line.console("moderator")
    for text, action in itertools.product(texts, actions):
        conversation = line.value("SELECT conversation_id FROM messages WHERE id = :id", id=ids[text])
        form = {"action": action, "seen": ids[text]}
        assert (await moderator.post(f"/inbox/{conversation}/actions", data=form)).ok
    return ids


async def is_flagged(line, text):
    conversation = await line.sms(text, f"+{next(_senders)}")
    await line.analyse()
    return bool(line.value("SELECT urgent FROM conversations WHERE id = :id", id=conversation))


async def test_flags_that_were_set_and_cleared_change_what_is_found(line):
    await decide(line, SIGHTINGS, "mark-urgent")
    await decide(line, [f"{DRAMA} in act {act}" for act in ("one", "two", "three")], "false-alarm")
    texts = ("the zorblat is at our house", DRAMA, "when does the market open")
    assert DangerModel(Pack.starter().part(PART)).flags(texts) == [False, True, False]

    assert "passed the gate with: spellings, typing help, danger" in await train(line)
    assert [await is_flagged(line, text) for text in texts] == [True, False, False]


@pytest.mark.sqlite_only
async def test_a_model_that_finds_fewer_emergencies_is_refused(line, danger_alone):
    """Someone has cleared real emergencies as false alarms, over and over."""
    written = [example.text for example in danger_examples() if example.urgent][::40]
    margins = DangerModel(Pack.starter().part(PART)).margins(written)
    unsure = [text for margin, text in sorted(zip(margins, written, strict=True)) if margin > 0][:6]
    await decide(line, [text + "!" * count for text in unsure for count in range(4)], "false-alarm")

    assert "The new model of danger was refused. It is worse at finding emergencies" in await train(line)
    assert not line.value("SELECT count(*) FROM packs")


@pytest.mark.sqlite_only
@pytest.mark.parametrize("how", ["erased", "withdrew"])
async def test_it_forgets_the_people_who_leave(line, danger_alone, how, monkeypatch):
    probes = danger_examples()[::50]  # the tests above put the gate to all of them
    monkeypatch.setattr("services.training.danger.danger_examples", lambda: probes)
    ids = await decide(line, SIGHTINGS, "mark-urgent")
    theirs = "the quibbet has come"
    for count in range(4):
        conversation = await line.sms(theirs + "!" * count, "+254700000099")
        moderator = await line.console("moderator")
        for action in ("mark-urgent", "clear-urgent"):
            await moderator.post(f"/inbox/{conversation}/actions", data={"action": action, "seen": 999})
    await line.analyse()
    assert max(ids.values()) + 1 not in held_out(line)
    await train(line)
    assert await is_flagged(line, theirs)

    if how == "erased":
        pseudonym = line.value("SELECT contact FROM message_log WHERE conversation = :id", id=conversation)
        await erase(line.database, pseudonym, None)
    else:
        await line.sms("WITHDRAW", "+254700000099")
    await runs.queue_what_is_due(line.database)
    await run_jobs(line)
    assert [await is_flagged(line, text) for text in (theirs, SIGHTINGS[0])] == [False, True]
