import asyncio
import itertools
from datetime import timedelta

import pytest
from sqlalchemy import delete

from models.base import now
from models.insights import StaleMark
from services.analysis.answers import QuestionAnswerer
from services.insights.episodes import add_episode
from services.labelling import scheme
from services.labelling.corrections import store_imported
from services.labelling.reliability import update_reliability
from services.operations.startup import open_database
from services.questions.codes import set_codes
from services.questions.editing import add_question
from services.training import classifiers
from tests.analysts import fill, rows, said
from tests.commands import oletalk
from tests.players import Player, hear

PAGE = "/learning/questions/why"
CODED = {"one": ["fees"], "two": ["cost", "fees"], "three": ["cost", "health"], "four": []}
WORDS = {"fees": "the school fees", "health": "a bad fever", "cost": "the bus fare"}


@pytest.fixture
def line(calm_line):
    return calm_line


async def code(line, coded):
    ids = await hear(line, coded)
    with line.database.writing() as session:
        add_question(session, "why", "Why?", [*WORDS], None, several=True)
        set_codes(session, "why", {ids[text]: codes for text, codes in coded.items()}, None)
    return ids


def answers(line, source="person"):
    rows = "SELECT text, answer FROM answer_log JOIN message_log ON id = message_id WHERE source = :source"
    found = {}
    for text, answer in sorted(line.rows(rows, source=source)):
        found.setdefault(text, []).append(answer)
    return found


async def test_codes_are_renamed_merged_removed_and_brought_back(line, monkeypatch):
    monkeypatch.setattr(scheme, "MESSAGES_AT_ONCE", 1)
    await code(line, CODED)
    before, analyst = answers(line), await line.console("analyst", "ana")

    async def post(path, **form):
        return await (await analyst.post(f"{PAGE}/{path}", data=form)).text()

    assert "merge them" in await post("codes/rename", code="cost", name="FEES")
    assert "semicolon" in await post("codes/rename", code="cost", name="a; b")
    await post("codes/merge", code="cost", into="fees")
    assert "A colleague may have" in await post("codes/merge", code="fees", into="cost")
    await post("codes/rename", code="fees", name="money")
    assert [answers(line)[text] for text in CODED][:3] == [["money"], ["money"], ["health", "money"]]
    page = await post("codes/remove", code="money")
    assert answers(line) == {"three": ["health"], "four": ["none of these"]}
    assert "“cost” was merged into “fees”" in page
    assert "ana. 3 coded messages" in page
    assert "between 1 and 200" in await post("codes/remove", code="health")

    await post("history/3/undo")
    await post("history/1/undo")
    assert "already been brought back" in await post("history/1/undo")
    await post("codes/rename", code="money", name="fees")
    assert answers(line) == before


async def test_old_names_are_understood_while_a_change_is_carried_out(line):
    ids = await code(line, CODED)
    with line.database.writing() as session:
        scheme.rename_code(session, "why", "cost", "fares", None)
        scheme.merge_code(session, "why", "fares", "health", None)
    late = await hear(line, ["five", "six"])
    with line.database.writing() as session:
        set_codes(session, "why", {ids["one"]: ["cost"]}, None)
        store_imported(session, [(late["five"], "why", "cost; fees")])
    label = {"question": "why", "label": ["Fares", "fees"]}
    assert (await line.api("analyst").post(f"/api/v1/messages/{late['six']}/labels", json=label)).ok

    await asyncio.gather(*(scheme.apply_changes(line.database) for _ in range(2)))
    both = {text: ["fees", "health"] for text in ("two", "five", "six")}
    assert answers(line) == {"one": ["health"], "three": ["health"], "four": ["none of these"], **both}
    assert line.column("SELECT messages FROM code_changes ORDER BY id") == [2, 2]


@pytest.mark.sqlite_only
def test_the_dashboard_follows_a_merge_and_an_earlier_export_still_imports(database, monkeypatch, tmp_path):
    fill(database, [said(number, text=text) for number, text in enumerate([*CODED, "five"])])
    query = "SELECT message_id, answer FROM answer_log ORDER BY 1, 2"
    other = open_database(url := f"sqlite:///{tmp_path}/other.db")
    for each in (database, other):
        each.transact(lambda session: add_question(session, "why", "Why?", [*WORDS], None, several=True))
    database.transact(lambda session: set_codes(session, "why", dict(enumerate(CODED.values(), 1)), None))
    oletalk("export", file := str(tmp_path / "log.csv"))

    for each in (database, other):
        with each.writing() as session:
            scheme.merge_code(session, "why", "cost", "fees", None)
            scheme.remove_code(session, "why", "health", None)
            session.execute(delete(StaleMark))
        asyncio.run(scheme.apply_changes(each))
    assert rows(database, "SELECT block FROM stale_marks") == [(0,)]

    monkeypatch.setenv("OLETALK_DATABASE_URL", url)
    oletalk("import", file, "--no-analyse")
    expected = [(1, "fees"), (2, "fees"), (3, "fees"), (4, "none of these")]
    assert rows(other, query) == rows(database, query) == expected
    other.close()


@pytest.mark.sqlite_only
async def test_players_give_several_answers_and_a_merge_ends_their_dispute(line, monkeypatch):
    monkeypatch.setattr("services.labelling.game.AUDIT_SHARE", 0)
    await hear(line, ["the school and the bus cost too much"])
    line.database.transact(lambda session: add_question(session, "why", "Why?", [*WORDS], None, several=True))
    for name, codes in {"ama": ["fees", "health"], "ben": ["health", "cost"]}.items():
        player = await Player.joined(line, name)
        await player.post(
            "answer", [("task", player.card.task), ("label", "none of these"), *(("codes", c) for c in codes)]
        )
    await update_reliability(line.database)
    analyst = await line.console("analyst")
    assert "Cost; health" in await (await analyst.get("/learning/disputes")).text()

    await analyst.post(f"{PAGE}/codes/merge", data={"code": "cost", "into": "fees"})
    assert [*answers(line).values()] == [["fees", "health"]]


async def test_a_model_gives_several_codes_in_its_episodes_whatever_they_are_called_now(line, monkeypatch):
    sets = [some for size in range(3) for some in itertools.combinations(WORDS, size)]
    openings = ["sadly", "well", "you see", "so", "truly", "i say", "look", "then"]
    await code(line, {f"{o} {' and '.join(map(WORDS.get, some))}": some for o in openings for some in sets})
    asked, other = "radio: a bad fever and the bus fare", "the school fees again"
    await hear(line, [asked, other])
    analyst, train = await line.console("analyst"), classifiers.train_several

    def renamed_meanwhile(*given):
        monkeypatch.setattr(classifiers, "train_several", train)
        line.database.transact(lambda session: scheme.rename_code(session, "why", "fees", "school", None))
        return train(*given)

    async def answered():
        await asyncio.to_thread(QuestionAnswerer(line.database).answer_all)
        return answers(line, "model")

    monkeypatch.setattr(classifiers, "train_several", renamed_meanwhile)
    for outcome in ("will be trained again", "has a model"):
        report = await asyncio.to_thread(classifiers.train_questions, line.database, lambda *_: None)
        assert outcome in report.notes[0]
    await analyst.post(f"{PAGE}/codes/rename", data={"code": "cost", "name": "travel"})
    assert await answered() == {asked: ["health", "travel"], other: ["school"]}

    with line.database.writing() as session:
        add_episode(session, "Week 1", now() - timedelta(days=1), now() + timedelta(days=1), "radio")
    await analyst.post(PAGE, data={"prompt": "Why?", "episodes": "Week 1", "asked": "on"})
    assert [*await answered()] == [asked]
    assert (await Player.joined(line, "ama")).card.text == asked
    with line.database.writing() as session:
        add_episode(session, "Week 2", now() - timedelta(hours=1), now() + timedelta(days=1), "fever")
    assert await answered() == {}
    assert len(answers(line)) == len(sets) * len(openings)
