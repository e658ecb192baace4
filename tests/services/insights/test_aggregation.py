from datetime import UTC, date, datetime, timedelta

import pytest

from models.log import Origin
from models.saved_replies import SuggestionUse
from services.core.preferences import Profile
from services.outbox.queue import queue_automatic
from tests.analysts import NOON, conversation_of, fill, said
from tests.insights import DAY, figures, listed


def test_an_empty_line_has_empty_figures(database):
    for by in ("variety", "channel", "tag", "episode", "period"):
        found = figures(database, by=by, tag="none", episode="none")

        assert (found.messages, found.timeline.periods, found.breakdown.groups) == (0, [], [])


@pytest.mark.sqlite_only
def test_groups_of_fewer_than_five_people_are_hidden(database):
    four = [said(n, variety="jam", at=NOON + 9 * DAY) for n in range(10, 14) for _ in range(3)]
    fill(database, [said(n) for n in range(5)] + four + [said(20, at=None)])

    found, narrowed = figures(database), figures(database, variety="jam")

    assert (found.breakdown.groups, found.breakdown.hidden) == ([], 2)
    assert [period.messages for period in found.timeline.periods] == [5, *[0] * 8, None]
    assert (found.messages, found.timeline.undated) == (18, None)
    assert (narrowed.messages, narrowed.people, narrowed.breakdown.overall) == (None, None, None)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("few", "shown"), [([90] * 5, [7]), ([90, 91, 92, 93, 94], [7, 6])])
def test_a_hidden_group_cannot_be_worked_out_from_the_total(database, few, shown):
    """Five small groups cover one another, unless they are all one person."""
    groups = [range(7), range(10, 16), *([person] for person in few)]
    varieties = ["sheng", "swa", "jam", "yor", "hau", "ibo", "pcm"]
    fill(database, [
        said(person, variety=varieties[n], at=NOON + n * DAY)
        for n, people in enumerate(groups) for person in people
    ])  # fmt: skip

    for by in ("variety", "period"):
        found = figures(database, by=by, step="day")
        assert [group.people for group in found.breakdown.groups] == shown
        assert [period.people for period in found.timeline.periods if period.people] == shown


def test_days_are_the_lines_own_and_undated_rows_stay_out_of_them(database):
    database.transact(Profile(time_zone="Asia/Kolkata").save)
    midnight = datetime(2024, 3, 4, 18, 30, tzinfo=UTC)
    moments = [midnight - timedelta(seconds=0.2)] * 5 + [midnight] * 6 + [None] * 7
    fill(database, [said(n, at=at) for n, at in enumerate(moments)] + [said(1, text="STOP")])

    timeline = figures(database, step="day").timeline

    assert [(p.first_day.day, p.people, p.messages) for p in timeline.periods] == [(4, 5, 5), (5, 6, 6)]
    assert timeline.undated == 7
    assert figures(database, until=date(2024, 3, 4)).messages == 5
    assert len(listed(database, since=date(2024, 3, 5)).items) == 6
    assert [group.people for group in figures(database, by="period").breakdown.groups] == [5, 6]


@pytest.mark.sqlite_only
def test_the_hour_that_a_clock_change_repeats_is_shown_twice(database):
    database.transact(Profile(time_zone="America/Toronto").save)
    first = datetime(2024, 11, 3, 5, 30, tzinfo=UTC)
    fill(database, [said(n, at=first + timedelta(hours=hour)) for hour in range(3) for n in range(5)])

    assert [(p.start.hour, p.people) for p in figures(database).timeline.periods] == [(1, 5), (1, 5), (2, 5)]


def test_reply_times_and_suggestions_count_peoples_replies(database):
    ids = fill(database, [said(n) for n in range(6)])
    with database.writing() as session:
        queue_automatic(session, conversation_of(session, ids[0]), "Karibu")
        for number, wait in zip(ids, [10, 60, 200, 400, 4000, 90_000], strict=True):
            reply = queue_automatic(session, conversation_of(session, number), "Pole")
            reply.message.origin, reply.waiting_since = (
                Origin.PERSON,
                reply.message.created_at - timedelta(seconds=wait),
            )
            session.add(
                SuggestionUse(
                    message_id=reply.message_id, shown=[], outcome="taken" if wait < 100 else "ignored"
                )
            )

    found = figures(database)

    assert (found.reply_times.median_seconds, found.reply_times.nine_in_ten_seconds) == (300, 90_000)
    assert found.suggestions == {"taken": 2, "edited": 0, "ignored": 4}
    assert len(listed(database, suggestion="taken").items) == 2
    assert [band.replies for band in found.reply_times.bands] == [1, 2, 1, 0, 1, 0, 1]
    for band in found.reply_times.bands:
        assert (
            len(listed(database, waited_from=band.seconds_from, waited_under=band.seconds_under).items)
            == band.replies
        )
