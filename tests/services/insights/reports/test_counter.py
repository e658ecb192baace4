import io
from datetime import timedelta

import pytest
from openpyxl import load_workbook
from sqlalchemy import insert, select, update

from models.learning import Answer
from models.log import Message
from models.outbox import Reply
from services.insights.episodes import add_episode
from services.insights.reports.catalogue import find_report
from services.insights.reports.workbook import workbook
from services.questions.codes import set_codes
from services.questions.editing import add_question
from services.questions.samples import HELD_OUT, usable
from tests.analysts import NOON, fill, said
from tests.insights import DAY, figures
from tests.reports import EPISODES, counted, give_genders, new_report, two_episodes


def numbers(turnout):
    return turnout.people, turnout.new, turnout.returning, turnout.messages


def test_people_count_once_and_are_new_once_and_shares_are_the_dashboards(database):
    two_episodes(database)
    found = counted(database, new_report(database, episodes=[*EPISODES, "Removed"]))

    assert [*map(numbers, [*found.episodes, found.total])] == [
        (20, 15, 5, 20),
        (12, 6, 6, 14),
        (26, 21, 5, 34),
    ]
    assert found.gone == ["Removed"]
    [sentiment] = found.questions
    assert (sentiment.from_model, sentiment.overall.basis) == (100, "unmeasured")
    water, on_the_dashboard = (
        sentiment.comparisons[0].groups[0],
        figures(database, episode="Water").breakdown.overall,
    )
    assert [each.share for each in water.estimates] == [100 * each.share for each in on_the_dashboard.shares]
    assert water.estimates[0].low is None


def test_few_new_people_are_hidden_in_the_total_too_and_a_small_episode_is_covered(database):
    two_episodes(database)
    fill(database, [said(person, at=NOON + 14 * DAY) for person in (*range(8), 40, 41)])
    fill(database, [said(person, at=NOON + 21 * DAY) for person in (50, 51)])
    with database.writing() as session:
        add_episode(session, "Third", NOON + 14 * DAY, NOON + 15 * DAY)
        add_episode(session, "Tiny", NOON + 21 * DAY, NOON + 22 * DAY)

    found = counted(database, new_report(database, episodes=["Water", "Third"]))
    assert [*map(numbers, [found.episodes[1], found.total])] == [(10, None, None, 10), (22, None, None, 30)]

    found = counted(database, new_report(database, episodes=[*EPISODES, "Tiny"]))
    assert [one.people for one in found.episodes] == [20, None, None]
    assert [group.name for group in found.questions[0].comparisons[0].groups] == ["Water"]
    assert not counted(database, new_report(database, episodes=["Tiny"])).total


def test_no_table_lets_fewer_than_five_people_be_worked_out_from_its_total(database):
    ids = two_episodes(database)
    database.transact(lambda session: add_question(session, "needs", "What?", ["well"], None, several=True))
    number = new_report(database, episodes=["Water"], questions=["sentiment", "needs"], by=["field:gender"])

    def shown():
        found = counted(database, number)
        tables = [*found.audience, *(table for question in found.questions for table in question.comparisons)]
        return [[group.name for group in table.groups] for table in tables]

    give_genders(database, ids, ["female"] * 8 + ["male"] * 6)
    database.transact(lambda session: set_codes(session, "needs", dict.fromkeys(ids[:16], ("well",)), None))
    assert shown() == [["female", "male"], ["female"], ["female", "male"]]  # two of no known gender are coded
    give_genders(database, ids[14:], ["female"] * 4)
    assert shown() == [["female"]] * 3  # two are of no known gender
    give_genders(database, ids[18:], ["other"] * 2)
    assert shown() == [["female"]] * 3

    needs = counted(database, number).questions[0]
    assert (needs.is_partial, needs.answered, needs.overall.estimates[0].low) == (True, 80, None)
    assert "Only 80% of the messages" in needs.cautions[0]


@pytest.mark.sqlite_only
def test_a_large_episode_weighs_more_though_its_sample_is_no_larger(database):
    """The model finds nothing. Nine in ten messages are in the episode that is all about fees."""
    large = fill(database, [said(person) for person in range(1800)])
    small = fill(database, [said(person, at=NOON + 7 * DAY) for person in range(1800, 2000)])
    with database.writing() as session:
        for weeks, name in enumerate(EPISODES):
            add_episode(session, name, NOON + 7 * weeks * DAY, NOON + (7 * weeks + 1) * DAY)
        add_question(session, "needs", "What?", ["fees"], None, several=True)
        nothing = {"question": "needs", "predicted": "none of these"}
        session.execute(insert(Answer), [nothing | {"message_id": number} for number in large + small])
        held_out = session.scalars(usable(Message.id).where(HELD_OUT)).all()
        for ids, codes in ((large, ["fees"]), (small, [])):
            sample = [number for number in ids if number in held_out][:35]
            set_codes(session, "needs", dict.fromkeys(sample, codes), None, blind=True)

    [needs] = counted(database, new_report(database, questions=["needs"])).questions
    fees = needs.overall.estimates[0]
    assert "the model found 0%" in needs.notes[0]
    assert (needs.overall.basis, needs.overall.checked) == ("audited", 70)
    assert fees.low < 88 <= fees.share <= 91 < fees.high


async def test_reply_times_are_those_of_people_who_began_to_wait_in_the_episodes(line):
    for person in range(7):
        await line.reply(await line.sms("Habari", f"+25471100000{person}"))
    two_episodes(line.database)
    with line.database.writing() as session:
        for place, number in enumerate(session.scalars(select(Reply.message_id))):
            since = NOON + timedelta(hours=23.5) if place < 5 else NOON - timedelta(minutes=30)
            session.execute(update(Reply).filter_by(message_id=number).values(waiting_since=since))
            session.execute(
                update(Message).filter_by(id=number).values(created_at=since + timedelta(hours=1))
            )
    times = counted(line.database, new_report(line.database)).reply_times
    assert (times.replies, times.median_seconds) == (5, 3600)


def test_the_workbook_holds_the_totals_as_numbers_and_names_as_text(database):
    ids = two_episodes(database)
    give_genders(database, ids, ["female"] * 12 + ["male"] * 6 + ["other"] * 2)
    with database.writing() as session:
        add_question(session, "needs", "What?", ["=1+1", "{=2+2}"], None, several=True, episodes=["Water"])
        set_codes(session, "needs", dict.fromkeys(ids, ("=1+1",)), None)
    number = new_report(database, episodes=["Water"], questions=["needs"], by=["field:gender"])
    with database.reading() as session:
        book = load_workbook(io.BytesIO(workbook(find_report(session, number), counted(database, number))))

    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert "f" not in {cell.data_type for cell in cells}
    assert not {"male", "other"} & {cell.value for cell in cells}
    assert [*book["Shares"].values][1] == (
        "Needs",
        "Everyone",
        "Everyone",
        "=1+1",
        100,
        84,
        100,
        20,
        "By people",
        0,
    )
    assert [*book["Episodes"].values][1][3:] == (20, 20, 15, 5)
    both = counted(database, new_report(database, questions=["needs"]))
    with database.reading() as session:
        about = load_workbook(io.BytesIO(workbook(find_report(session, number), both)))["About"]
    assert [*about.values][-1] == ("Needs", "What? This was asked only in: Water.")
