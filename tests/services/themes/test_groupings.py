import numpy as np
import pytest
from sqlalchemy import select, update

from bot.console.insights.themes import title_of
from models.groupings import GroupingState
from models.learning import Answer, Task
from models.log import Contact, Conversation, Message
from models.vectors import MessageVector
from services.core.errors import Conflict
from services.insights.episodes import add_episode
from services.insights.selection import Selection
from services.labelling.scheme import rename_code
from services.language.errors import Refusal
from services.language.meaning.space import DIMENSIONS, to_bytes
from services.packs.live import LiveModels
from services.privacy.erasure import erase
from services.questions.catalogue import custom_row
from services.questions.editing import add_question
from services.questions.samples import HELD_OUT, usable
from services.themes import finder, groupings, scheme
from services.themes.scheme import GroupEdit
from services.themes.seeds import seeds
from services.themes.worker import divide_waiting
from tests.analysts import NOON, fill, said
from tests.insights import DAY
from tests.themes import SMALL_TALK, WRITTEN, answers

MODELS = LiveModels()


@pytest.fixture(autouse=True)
def _models_loaded_once(monkeypatch):
    monkeypatch.setattr("services.themes.worker.LiveModels", lambda: MODELS)


def grouped(database, ids, count=3):
    number = database.transact(lambda session: groupings.ask_for_themes(session, ids, "All", None, count))
    divide_waiting(database, number)
    return number


def views(database, number):
    with database.reading() as session:
        return groupings.group_views(session, number)


def about(database, number, word):
    return next(view for view in views(database, number) if word in view.words)


def edits_of(database, number, changes):
    return {view.id: changes.get(view.id, GroupEdit()) for view in views(database, number) if view.number}


async def test_a_word_leaves_a_name_as_soon_as_fewer_than_five_people_stand_behind_it(database):
    one_person = [said(900, text=f"water for Zorblax street {n}", variety="eng") for n in range(9)]
    ids = fill(database, [*answers(), *one_person])
    number = grouped(database, ids)
    assert not [view for view in views(database, number) if "zorblax" in view.words]
    assert views(database, number)[-1].messages == len(SMALL_TALK)
    school = about(database, number, "school")

    theirs = [id_ for id_, (topic, *_) in zip(ids, WRITTEN, strict=False) if topic == "school"]
    writers = select(Contact.pseudonym).join(Conversation).join(Message)
    with database.writing() as session:
        erased, *withdrawn = session.scalars(writers.where(Message.id.in_(theirs[4:])))
        session.execute(update(Contact).where(Contact.pseudonym.in_(withdrawn)).values(withdrawn=True))
    await erase(database, erased, None)

    [after] = (view for view in views(database, number) if view.id == school.id)
    assert "school" not in after.name
    assert after.people == school.people - len(theirs[4:])
    assert not {message.id for message in after.typical} & {*theirs[4:]}


def test_groups_are_merged_split_and_named_into_codes_that_seed_the_model_but_label_nothing(database):
    number = grouped(database, fill(database, answers()))
    water, school = about(database, number, "water"), about(database, number, "school")
    merging = edits_of(database, number, {water.id: GroupEdit(merge_into=school.id)})
    merging[school.id] = GroupEdit(merge_into=water.id)  # each into the other
    database.transact(lambda session: scheme.edit_groups(session, number, merging))
    merged = about(database, number, "water")
    assert "school" in merged.words
    assert merged.people == water.people + school.people
    with pytest.raises(Conflict, match="have changed"):
        database.transact(lambda session: scheme.edit_groups(session, number, merging))

    unchanged = edits_of(database, number, {})
    database.transact(lambda session: scheme.edit_groups(session, number, unchanged, merged.id))
    divide_waiting(database, number)
    water, school, hospital = (about(database, number, word) for word in ("water", "school", "hospital"))
    assert len({water.number, school.number, hospital.number}) == 3

    edits = edits_of(
        database, number, {water.id: GroupEdit(name=" Water "), hospital.id: GroupEdit(kept=False)}
    )
    names = {view.id: view.name for view in views(database, number)}
    with database.writing() as session:
        question = scheme.make_codes(session, number, edits, names, "needs", "What is needed?", None)
        assert question.several
        assert {*question.options} == {"Water", school.name}
        custom_row(session, "needs").former_codes = {"Water": "Drinking water"}
    with database.reading() as session:
        found = seeds(session, "needs")
        assert {seed.code for seed in found} == {"Drinking water", school.name}
        assert not {seed.message_id for seed in found} & {
            *session.scalars(usable(Message.id).where(HELD_OUT))
        }
        assert not session.scalars(select(Task.id)).all() + session.scalars(select(Answer.message_id)).all()


def test_a_questions_model_answers_the_episode_whose_groups_are_added_to_it(database):
    ids = fill(database, answers())
    with database.writing() as session:
        for days, name in enumerate(("Today", "Tomorrow")):
            add_episode(session, name, NOON + days * DAY, NOON + (days + 1) * DAY)
        add_question(session, "needs", "What?", ["Water"], None, several=True, episodes=["Tomorrow"])
        number = groupings.ask_for_themes(session, ids, "Today", "Today", 3)
    divide_waiting(database, number)
    edits = {view.id: GroupEdit(name="water") for view in views(database, number) if view.number}
    with database.writing() as session:
        assert scheme.make_codes(session, number, edits, {}, "needs", None, None).options == ("Water",)
        row = custom_row(session, "needs")
        assert (row.episodes, row.answered_above) == (["Tomorrow", "Today"], ids[-1])
        rename_code(session, "needs", "Water", "Wells", None)
    assert views(database, number)[0].name == "Wells"


def test_past_the_sample_a_message_is_placed_by_its_stored_vector_or_else_by_its_words(database, monkeypatch):
    monkeypatch.setattr(finder, "SAMPLE", 30)
    ids, topics = fill(database, answers()[: len(WRITTEN)]), [topic for topic, *_ in WRITTEN]
    vectors = dict(zip(sorted({*topics}), np.random.default_rng(0).normal(size=(3, DIMENSIONS)), strict=True))
    with database.writing() as session:
        version = MODELS.lexicon(session).space.version
        for message, topic in [*zip(ids, topics, strict=True)][2:]:
            session.add(MessageVector(message_id=message, version=version, vector=to_bytes(vectors[topic])))
    number = grouped(database, ids)
    with database.reading() as session:
        found = [
            {topics[ids.index(m)] for m in group.members} for group in groupings.groups_in(session, number)
        ]
    assert sorted(map(sorted, found)) == [["hospital"], ["school"], ["water"]]


def test_a_groupings_title_names_every_filter():
    assert title_of(Selection()) == "All messages"
    assert title_of(Selection(field=["gender:female"], code="topic:fees")) == "gender female, topic fees"


async def test_work_that_fails_says_so_and_can_be_tried_again(database, monkeypatch):
    async def killed(*_):
        return -9

    monkeypatch.setattr(groupings, "run_child", killed)
    with pytest.raises(Refusal, match="20 messages or more"):
        await database.write(groupings.ask_for_themes, [1], "All", None, None)
    number = await database.write(groupings.ask_for_themes, range(1, 30), "All", None, None)
    await groupings.find_if_wanted(database)
    assert (await database.read(groupings.grouping_numbered, number)).state == GroupingState.FAILED
    await database.write(groupings.try_again, number)
    divide_waiting(database, number)  # its messages have all gone meanwhile
    assert (await database.read(groupings.grouping_numbered, number)).state == GroupingState.READY
    assert views(database, number) == []


async def test_a_child_that_is_killed_after_saving_its_groups_has_not_failed(database, monkeypatch):
    async def killed_at_the_end(_module, _database, number):
        divide_waiting(database, number)
        return -9

    monkeypatch.setattr(groupings, "run_child", killed_at_the_end)
    number = await database.write(groupings.ask_for_themes, range(1, 30), "All", None, None)
    await groupings.find_if_wanted(database)
    assert (await database.read(groupings.grouping_numbered, number)).state == GroupingState.READY
