import asyncio
import random
from datetime import timedelta

import pytest
from aiohttp import FormData
from sqlalchemy import text as sql

from models.base import now
from models.learning import CustomQuestion, StoredPack, TrainingJob, Word, WordState
from services.analysis.answers import QuestionAnswerer
from services.core.erasures import Erasures
from services.labelling.corrections import store_imported
from services.packs.live import LivePack, live_row
from services.privacy.erasure import erase
from services.questions.catalogue import find_question
from services.questions.editing import add_question
from services.training import runs, versions
from services.training.data import labelled_split, recent_traffic
from services.training.evaluation import PackEvaluation
from tests.commands import oletalk, shown
from tests.harness import eventually
from tests.players import (
    SLANG,
    TRAINING,
    Player,
    hear,
    hear_labelled,
    held_out,
    run_jobs,
    slang_messages,
    train,
)


@pytest.fixture
def line(calm_line):
    return calm_line


async def let_history_follow(line):
    await runs.queue_what_is_due(line.database)
    await run_jobs(line)
    await line.analyse()


async def test_players_label_and_a_pack_passes_changes_a_live_answer_and_is_rolled_back(
    start_line, monkeypatch
):
    """With the line's own analysis and training processes, and no restart."""
    monkeypatch.setattr("services.labelling.game.ROUND", 1000)  # so that only sentiment is asked
    line = await start_line(analysing=True)
    unseen = [f"the party was really {word}" for word in SLANG.values()]

    async def live_answers():
        last = line.value("SELECT max(id) FROM messages")
        for text in unseen:
            await line.sms(text)
        answers = "SELECT sentiment FROM message_log WHERE id > :last AND text LIKE 'the party%' ORDER BY id"
        await eventually(lambda: len([*filter(None, line.column(answers, last=last or 0))]) == len(unseen))
        return line.column(answers, last=last or 0)

    before = await live_answers()
    assert before != list(SLANG)
    truth = slang_messages(115)
    await asyncio.gather(*(line.sms(text, f"+2547220{n:05}") for n, text in enumerate(truth)))
    await eventually(
        lambda: (
            not line.value("SELECT count(*) FROM messages WHERE pending IS NOT NULL OR masking IS NOT NULL")
        )
    )
    # Each card is slow, so the players settle a few and the rest are imported.
    players = [await Player.joined(line, name) for name in ("ama", "ben")]
    assert "asleep" in players[0].page
    for player in players:
        await player.play(lambda card: truth.get(card.text), 20)
    await players[0].look()
    assert all(player.points for player in players)
    played = line.value("SELECT count(*) FROM tasks WHERE state = 'agreed'")
    rest = line.rows("SELECT id, text FROM messages")
    with line.database.writing() as session:
        session.execute(sql("DELETE FROM tasks WHERE state != 'agreed'"))
        store_imported(
            session, [(number, "sentiment", truth[text]) for number, text in rest if text in truth]
        )
    assert line.value("SELECT count(*) FROM tasks WHERE state = 'agreed'") == played > 10

    analyst = await line.console("analyst")
    await analyst.post(TRAINING)
    while not line.value("SELECT finished_at FROM training_runs"):  # noqa: ASYNC110
        await asyncio.sleep(0.2)
    assert (
        "passed the gate with: spellings, typing help, sentiment."
        in await (await analyst.get(TRAINING)).text()
    )
    audited = held_out(line)
    taught = [number for number, text in rest if text in truth and number not in audited]
    assert line.value("SELECT labels FROM packs") == len(taught)
    assert await live_answers() == list(SLANG)
    await players[0].look()
    assert "fewer mistakes" in players[0].page

    leaving = {"leaving": line.value("SELECT id FROM packs")}
    assert (
        "The starter pack is live" in await (await analyst.post(f"{TRAINING}/rollback", data=leaving)).text()
    )
    assert await live_answers() == before


@pytest.mark.sqlite_only
async def test_a_pack_trained_on_bad_labels_is_refused(line):
    feelings = {"wonderful": "positive", "terrible": "negative", "closed": "neutral"}
    swapped = {"positive": "negative", "negative": "neutral", "neutral": "positive"}
    truth = {
        text.replace(f"really {SLANG[sentiment]}", word): sentiment
        for text, sentiment in slang_messages(250).items()
        for word in feelings
        if feelings[word] == sentiment
    }
    await hear_labelled(line, "sentiment", truth)
    audited = held_out(line)
    with line.database.writing() as session:
        for number, text in line.rows("SELECT id, text FROM messages"):
            if number not in audited:
                change = sql("UPDATE tasks SET label = :label WHERE message_id = :number")
                session.execute(change, {"label": swapped[truth[text]], "number": number})

    refused = await asyncio.to_thread(oletalk, "train")
    assert refused.exit_code == 1
    assert "Learning sentiment" in refused.output
    assert "sentiment was refused. It is worse at sentiment on the audit sample" in refused.output
    assert not line.rows("SELECT 1 FROM packs UNION SELECT 1 FROM model_chunks")
    assert await shown("rollback") == "The starter pack is live, so there is nothing to roll back."


@pytest.mark.sqlite_only
async def test_with_too_little_data_it_says_so(line):
    await hear_labelled(line, "sentiment", slang_messages(30))
    page = await train(line)
    assert "too few labels" in page
    audited = len(held_out(line))
    assert f"{30 - audited} labels to learn from and {audited} in the audit sample" in page


async def test_nothing_is_learned_from_the_model_or_from_audited_contacts(line):
    ids = await hear_labelled(line, "sentiment", slang_messages(30))
    await hear(line, ["nobody has labelled this wonderful message"])
    audited = {text for text, number in ids.items() if number in held_out(line)}
    with line.database.reading() as session:
        found = labelled_split(session, find_question(session, "sentiment"))
        traffic = {said.text for said in recent_traffic(session)}
    assert {one.text for one in found.audit} == audited
    assert {one.text for one in found.training} == ids.keys() - audited
    assert traffic >= ids.keys() - audited
    assert not traffic & audited


@pytest.mark.sqlite_only
async def test_a_variety_from_a_file_goes_live_whatever_was_said_of_it_or_of_sentiment(line):
    rng = random.Random(2)
    words = ["".join(rng.choices(["zhu", "vrek", "qo", "xil", "uum", "tza"], k=2)) for _ in range(60)]
    examples = [" ".join(rng.sample(words, 6)) for _ in range(201)]
    heard = [" ".join(rng.sample(words, 7)) for _ in range(30)]
    assert "needs 150" in await shown("variety add Zhuvrek -", typed="\n".join(examples[:149]))
    assert "Latin letters" in await shown("variety add ../x -", typed="\n".join(examples))

    english = "I have been watching this channel for years and it never gets old"
    upload = FormData({"name": "Zhuvrek"})
    upload.add_field(
        "file",
        "\n".join([*examples[1:], f"{examples[1]} 0712 345 678", english]).encode(),
        filename="examples.txt",
    )
    analyst = await line.console("analyst")
    await analyst.post("/learning/varieties", data=upload)
    await hear(line, [examples[0]])  # before any pack knows the variety
    again = await shown("variety add zhuvrek -", typed=f"{examples[1]}\n{english}")
    assert "0 of them new. Left out as plain English:" in again
    assert f"{examples[1]} <phone>" in line.column("SELECT text FROM variety_examples")

    # Players had no name for it, and sentiment's labels are noise.
    unnamed = await hear_labelled(line, "variety", dict.fromkeys([*heard, "Привет как дела"], "und"))
    await hear_labelled(line, "sentiment", {text: rng.choice([*SLANG]) for text in slang_messages(110)})
    page = await train(line)
    assert "passed the gate with: spellings, typing help, varieties." in page
    assert "sentiment was refused" in page
    assert "new variety are asked again: 30." in page
    assert "fewer mistakes" not in page
    assert "sentiment" not in (await line.database.read(live_row)).entries
    settled = line.column("SELECT message_id FROM tasks WHERE question = 'variety' AND label IS NOT NULL")
    assert settled == [unnamed["Привет как дела"]]

    swahili = "habari za asubuhi, ninahitaji msaada wa daktari leo"
    await hear(line, [swahili])
    await let_history_follow(line)
    read = dict(
        line.rows("SELECT originals.text, variety FROM message_log JOIN originals ON message_id = id")
    )
    assert ({read[text] for text in [examples[0], *heard]}, read[swahili]) == ({"zhuvrek"}, "swa")
    assert line.value("SELECT variety FROM conversations ORDER BY id") == "zhuvrek"
    assert "zhuvrek" in (await Player.joined(line, "ama", varieties=["zhuvrek"])).page.lower()

    await shown("rollback")
    await let_history_follow(line)
    assert "zhuvrek" not in line.column("SELECT variety FROM message_log")
    await shown("rollback --undo")

    assert "are gone" in await shown("variety remove Zhuvrek")
    assert not line.rows("SELECT * FROM variety_examples")
    with line.database.writing() as session:
        session.execute(sql("DELETE FROM tasks"))  # so that nothing is trained
    assert "knew of a removed variety is gone" in await train(line)
    assert "variety" not in (await line.database.read(live_row)).entries


def make_live(line, version):
    with line.database.writing() as session:
        replaced = LivePack.load(session).id
        pack = StoredPack(version=version, entries={}, data_read_at=now(), labels=0, gain=0)
        pack.replaced_id = replaced
        versions.go_live(session, pack)


async def waiting_jobs(line):
    return {run.job for run in await line.database.read(runs.unfinished)}


async def erase_someone_and_let_the_line_work(line):
    await erase(line.database, line.value("SELECT contact FROM message_log"), None)
    await runs.queue_what_is_due(line.database)
    await run_jobs(line)
    await runs.queue_what_is_due(line.database)
    assert await waiting_jobs(line) <= {TrainingJob.HISTORY}
    return await line.database.read(live_row)


async def test_an_erasure_sets_off_retraining_by_itself(line):
    await hear_labelled(line, "sentiment", slang_messages(160))
    make_live(line, "first")
    await runs.queue_what_is_due(line.database)
    assert await waiting_jobs(line) == {TrainingJob.HISTORY}
    await run_jobs(line)

    live = await erase_someone_and_let_the_line_work(line)

    assert live.labels
    assert line.column("SELECT version FROM packs WHERE retired") == ["first"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("labels", ["too few", "refused"])
async def test_a_pack_that_knows_someone_erased_goes_even_if_none_can_replace_it(line, labels, monkeypatch):
    monkeypatch.setattr(PackEvaluation, "result", lambda *trial: ([], ["It is worse."]))
    await hear_labelled(line, "sentiment", slang_messages(3 if labels == "too few" else 160))
    make_live(line, "first")

    assert await erase_someone_and_let_the_line_work(line) is None
    assert line.column("SELECT version FROM packs WHERE retired") == ["first"]
    assert "starter pack took its place" in await (await (await line.console()).get(TRAINING)).text()


@pytest.mark.sqlite_only
@pytest.mark.parametrize("fast_for", ["the erasure", "the training"])
async def test_an_erasure_retrains_once_though_the_clock_was_put_back(line, fast_for):
    line.database.transact(lambda session: add_question(session, "mood", "Mood?", [*SLANG], None))
    await hear_labelled(line, "mood", slang_messages(45))
    await runs.queue_what_is_due(line.database)
    await run_jobs(line)
    model, tomorrow = line.value("SELECT model FROM questions"), now() + timedelta(days=1)
    with line.database.writing() as session:
        session.add(Word(word="zorbly", variety="eng", state=WordState.PROPOSED))
        if fast_for == "the erasure":
            Erasures(latest=tomorrow).save(session)
        else:
            session.get_one(CustomQuestion, "mood").data_read_at = tomorrow

    await erase_someone_and_let_the_line_work(line)

    assert model
    assert line.column("SELECT job FROM training_runs WHERE job != 'history' ORDER BY id") == [
        "questions",
        "questions",
        "words",
    ]


@pytest.mark.sqlite_only
async def test_one_questions_damaged_model_holds_up_no_other(line):
    with line.database.writing() as session:
        for key in ("lost", "mood"):
            add_question(session, key, f"{key}?", [*SLANG], None)
    await hear_labelled(line, "mood", slang_messages(45))
    await runs.queue_what_is_due(line.database)
    await run_jobs(line)
    with line.database.writing() as session:
        session.get_one(CustomQuestion, "lost").model = "no such file"

    await asyncio.to_thread(QuestionAnswerer(line.database).answer_all)

    assert line.rows("SELECT question, count(predicted) FROM answers GROUP BY 1") == [("mood", 45)]


async def test_packs_from_before_an_erasure_are_retired_once_a_newer_one_is_live(line):
    await line.sms("hello")
    make_live(line, "first")
    await erase(line.database, line.value("SELECT contact FROM message_log"), None)
    analyst = await line.console("analyst")
    assert "Someone was erased" in await (await analyst.get(TRAINING)).text()
    make_live(line, "second")
    make_live(line, "third")
    assert line.column("SELECT version FROM packs WHERE retired") == ["first"]

    leaving = {"leaving": line.value("SELECT max(id) FROM packs")}
    assert "Pack second is live" in await (await analyst.post(f"{TRAINING}/rollback", data=leaving)).text()
    assert (await analyst.post(f"{TRAINING}/rollback", data=leaving)).status == 409
    assert await shown("rollback") == "Rolled back to the starter pack.\n"


async def test_one_pack_is_live_and_rollbacks_are_undone_until_someone_is_erased(line):
    await line.sms("hello")
    make_live(line, "first")
    make_live(line, "second")
    analyst = await line.console("analyst")
    assert "no rollback to undo" in await shown("rollback --undo")
    for _ in range(2):
        await shown("rollback")
    page = await (await analyst.get(TRAINING)).text()
    assert (page.count("is live"), page.count(">Live<")) == (1, 0)
    assert "Old messages will be analysed again" not in page
    assert "Undo the rollback from pack first" in page

    returning = {"returning": line.value("SELECT min(id) FROM packs")}
    page = await (await analyst.post(f"{TRAINING}/undo", data=returning)).text()
    assert "Pack first is live" in page
    assert "Old messages will be analysed again" in page
    assert (await analyst.post(f"{TRAINING}/undo", data=returning)).status == 409
    assert await shown("rollback --undo") == "Went back to pack second.\n"

    await line.analyse()
    await analyst.post(f"{TRAINING}/history")
    await run_jobs(line)
    assert "1 old messages are waiting" in await (await analyst.get(TRAINING)).text()

    await shown("rollback")
    await erase(line.database, line.value("SELECT contact FROM message_log"), None)
    assert "no rollback to undo" in await shown("rollback --undo")


async def test_a_run_that_is_cut_off_is_tried_once_more(line):
    line.database.transact(lambda session: runs.request(session, TrainingJob.PACK, None))
    assert [bool(line.database.transact(runs.claim)) for _ in range(3)] == [True, True, False]
    assert "cut off twice" in await (await (await line.console("analyst")).get(TRAINING)).text()
