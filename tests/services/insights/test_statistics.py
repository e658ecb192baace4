import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
from sqlalchemy import delete, insert, update

from models.insights import BLOCK_SIZE
from models.learning import Answer, Task, TaskReason, TaskState
from models.log import Contact, Message, Origin
from models.saved_replies import SuggestionUse
from services.core.preferences import Profile
from services.inbox.actions import add_tag
from services.insights import blocks
from services.insights.dashboard import statistics
from services.insights.episodes import add_episode, all_episodes, remove_episode
from services.insights.figures import StatisticsQuery
from services.insights.headcount import Headcount
from services.insights.messages import MessageQuery, messages
from services.insights.rising_words import WordUse, rising_words
from services.insights.shares import corrected
from services.labelling.corrections import correct
from services.language.errors import Refusal
from services.outbox.queue import queue_automatic
from services.questions.catalogue import SENTIMENTS, add_question
from tests.analysts import NOON, conversation_of, fill, rows, said

sqlite_only = pytest.mark.sqlite_only
DAY = timedelta(days=1)


def figures(database, **query):
    with database.reading() as session:
        return statistics(session, StatisticsQuery(**query))


def listed(database, **query):
    with database.reading() as session:
        return messages(session, MessageQuery(**{"limit": 1000, **query}))


def shares(group):
    return {share.answer: share.share for share in group.shares if share.share}


def test_an_empty_line_has_empty_figures(database):
    for by in ("variety", "channel", "tag", "episode", "period"):
        found = figures(database, by=by, tag="none", episode="none")

        assert (found.messages, found.timeline.periods, found.breakdown.groups) == (0, [], [])


@sqlite_only
def test_a_person_counts_once_however_much_they_write(database):
    quiet = [said(n, "negative") for n in range(1, 9)]
    fill(
        database, [said(0, "positive") for _ in range(90)] + quiet + [said(9, "negative"), said(9, "neutral")]
    )

    by_people, by_messages = (figures(database, count=c).breakdown.overall for c in ("people", "messages"))

    assert shares(by_people) == {"positive": 0.1, "neutral": 0.05, "negative": 0.85}
    assert shares(by_messages) == {"positive": 0.9, "neutral": 0.01, "negative": 0.09}
    assert (by_people.people, by_people.messages, by_people.basis) == (10, 100, "unmeasured")
    assert by_people.shares[0].low is None


@sqlite_only
def test_groups_of_fewer_than_five_people_are_hidden(database):
    four = [said(n, variety="jam", at=NOON + 9 * DAY) for n in range(10, 14) for _ in range(3)]
    fill(database, [said(n) for n in range(5)] + four + [said(20, at=None)])

    found, narrowed = figures(database), figures(database, variety="jam")

    assert ([group.name for group in found.breakdown.groups], found.breakdown.hidden) == (["sheng"], 1)
    assert [period.messages for period in found.timeline.periods] == [5, *[0] * 8, None]
    assert (found.messages, found.timeline.undated) == (18, None)
    assert (narrowed.messages, narrowed.people, narrowed.breakdown.overall) == (None, None, None)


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


@sqlite_only
def test_the_hour_that_a_clock_change_repeats_is_shown_twice(database):
    database.transact(Profile(time_zone="America/Toronto").save)
    first = datetime(2024, 11, 3, 5, 30, tzinfo=UTC)
    fill(database, [said(n, at=first + timedelta(hours=hour)) for hour in range(3) for n in range(5)])

    assert [(p.start.hour, p.people) for p in figures(database).timeline.periods] == [(1, 5), (1, 5), (2, 5)]


def test_an_episode_takes_its_window_and_keyword_afterwards(database):
    texts = {
        "ỌMỌ mi": "Ọmọ",
        "o\u0323mo\u0323\u0300!": "Ọmọ",
        "#omo": "Ọmọ",
        "omolara": "Late show",
        "x": "Late show",
    }
    fill(database, [said(1, text=text) for text in texts])
    fill(database, [said(1, text="omo", at=at) for at in (NOON - 2 * DAY, NOON + DAY, None)])
    with database.writing() as session:
        add_episode(session, "Ọmọ", NOON - DAY, NOON + DAY, "ọmọ")
        add_episode(session, "Late show", NOON, NOON + DAY)
        add_episode(session, "Whole year", NOON - 3 * DAY, datetime(2090, 1, 1, tzinfo=UTC), "[a-z]* %")
        add_episode(session, "Whole week", NOON - 3 * DAY, NOON + DAY)

    episodes = [name for (name,) in rows(database, "SELECT episode FROM message_log ORDER BY id")]

    assert episodes == [*texts.values(), "Whole week", None, None]
    for name, end, keyword in [("Ọmọ", NOON + DAY, None), ("New", NOON, None), ("New", NOON + DAY, "?!")]:
        with pytest.raises(Refusal), database.writing() as session:
            add_episode(session, name, NOON, end, keyword)


def test_every_figure_agrees_with_its_messages_as_the_log_changes(database):
    """The messages fill stored blocks, so each change here must reach one."""
    rng = random.Random(0)

    def some(count):
        pick = rng.choice
        return [
            said(
                pick(range(40)),
                pick(SENTIMENTS),
                at=NOON + pick(range(20)) * DAY,
                variety=pick(["jam", "yor"]),
                channel=pick(["twilio", "telegram"]),
            )
            for _ in range(count)
        ]

    def skip_to(block):
        number = block * BLOCK_SIZE
        on_sqlite = f"UPDATE sqlite_sequence SET seq = {number} WHERE name = 'messages'"
        with database.writing() as session:
            session.connection().exec_driver_sql(
                on_sqlite if database.file else f"SELECT setval('messages_id_seq', {number})"
            )

    def agree():
        blocks.refresh(database)
        for by, question in (("episode", "sentiment"), ("tag", "variety"), ("channel", "topic")):
            found = figures(database, by=by, question=question, count="messages")
            assert found.messages == len(listed(database, counted=True).items)
            for group in found.breakdown.groups:
                behind = listed(database, counted=True, question=question, **{by: group.name}).items
                answers = [m.answers.get(question) or getattr(m, question, None) for m in behind]
                answers = list(filter(None, answers))
                assert group.messages == len(answers)
                assert shares(group) == {
                    a: pytest.approx(answers.count(a) / len(answers), abs=1e-4) for a in answers
                }
        return found

    ids = fill(database, some(150))
    skip_to(2)
    fill(database, some(30))
    with database.writing() as session:
        add_question(session, "topic", "What is it about?", ["water", "school"], None)
        add_episode(session, "First", NOON, NOON + 10 * DAY)
        for number in ids[:20]:
            add_tag(session, conversation_of(session, number), "clinic")
        for number in ids[10:30]:
            add_tag(session, conversation_of(session, number), "school")
    agree()
    answers = [{"message_id": n, "question": "topic", "predicted": "water"} for n in ids]
    changes = [
        lambda session: session.execute(insert(Answer), answers),
        lambda session: correct(session, ids[1], "topic", "school", None),
        lambda session: correct(session, ids[2], "variety", "hau", None),
        lambda session: session.execute(update(Message).where(Message.id < 50).values(sentiment="positive")),
        lambda session: session.execute(delete(Message).where(Message.id.between(60, 70))),
        lambda session: session.execute(update(Contact).where(Contact.id == 3).values(withdrawn=True)),
        lambda session: add_episode(session, "Second", NOON + 5 * DAY, NOON + 15 * DAY),
        lambda session: remove_episode(session, all_episodes(session)[-1].id, None),
    ]
    for change in changes:
        database.transact(change)
        assert 0 in blocks.work_to_do(database)
        assert agree().breakdown.groups
    assert not blocks.work_to_do(database)

    database.transact(lambda session: session.execute(delete(Message).where(Message.id < BLOCK_SIZE)))
    agree()
    assert not rows(database, "SELECT 1 FROM fact_blocks UNION ALL SELECT 1 FROM stale_marks WHERE block < 2")


@sqlite_only
def test_a_block_is_packed_again_once_its_backlog_is_analysed(database):
    fill(database, [said(n) for n in range(6)])
    with database.writing() as session:
        session.execute(update(Message).values(variety=None, sentiment=None, pending=1))
        session.connection().exec_driver_sql(
            f"UPDATE sqlite_sequence SET seq = {12 * BLOCK_SIZE} WHERE name = 'messages'"
        )
    fill(database, [said(7)])
    assert not figures(database).up_to_date
    blocks.refresh(database)
    assert (figures(database).messages, figures(database).breakdown.overall) == (7, None)

    database.transact(
        lambda s: s.execute(update(Message).values(variety="jam", sentiment="positive", pending=None))
    )

    assert shares(figures(database).breakdown.overall) == {"positive": 1}


def test_the_audit_sample_corrects_a_model_that_leans(database):
    """The model calls half of the negative messages neutral."""
    rng = random.Random(1)
    truth = ["negative" if rng.random() < (0.8 if n % 15 == 0 else 0.4) else "neutral" for n in range(1500)]
    guesses = [label if rng.random() < 0.5 else "neutral" for label in truth]
    ids = fill(database, [
        said(n, guess) if n % 15 else said(n, guess, channel="telegram", variety="jam")
        for n, guess in enumerate(guesses)
    ])  # fmt: skip
    audit = {"question": "sentiment", "reason": TaskReason.AUDIT, "state": TaskState.AGREED}
    tasks = [{**audit, "message_id": n, "label": label} for n, label in zip(ids, truth, strict=True)]
    database.transact(lambda session: session.execute(insert(Task), tasks))

    large, small = figures(database, by="channel").breakdown.groups

    assert (large.basis, small.basis) == ("audited", "borrowed")
    for group, true_share in ((large, 0.4), (small, 0.8)):
        negative = group.shares[2]
        assert negative.uncorrected < negative.low < true_share < negative.high
    assert [group.basis for group in figures(database).breakdown.groups] == ["audited", "unmeasured"]


@pytest.mark.parametrize("own", [True, False])
def test_intervals_hold_the_truth_about_95_times_in_100(own):
    rng = np.random.default_rng(0)
    errors = np.array([[0.7, 0.2, 0.1], [0.15, 0.65, 0.2], [0.05, 0.35, 0.6]])
    truth, line = np.array([0.15, 0.25, 0.6]), np.array([0.4, 0.4, 0.2])
    held = []
    for _ in range(100):
        votes = np.array([[rng.multinomial(500, truth @ errors), np.zeros(3)]])
        audit = rng.multinomial(150, (errors.T * (truth if own else line)).ravel()).reshape(3, 3)
        found = corrected(votes, audit[None], np.array([own]), audit)
        held += list((found.low[0] <= truth) & (truth <= found.high[0]))

    assert 0.9 < np.mean(held) < 0.995


@sqlite_only
def test_what_people_labelled_needs_no_correction(database):
    with database.writing() as session:
        add_question(session, "topic", "What is it about?", ["water", "school"], None)
    for n, number in enumerate(fill(database, [said(n) for n in range(10)])):
        with database.writing() as session:
            correct(session, number, "topic", "water" if n < 3 else "school", None)

    everyone = figures(database, question="topic").breakdown.overall

    assert (everyone.basis, shares(everyone)) == ("labelled", {"water": 0.3, "school": 0.7})
    assert everyone.shares[0].low < 0.3 < everyone.shares[0].high


def test_a_word_rises_only_when_five_people_use_it(database):
    before = [said(n, text="habari ya leo", at=NOON - 10 * DAY) for n in range(40)]
    lately = [said(n, text="Habari, chanjo? piga 0712345678") for n in range(10)]
    few = [said(n, text="habari kipindupindu") for n in range(10, 14) for _ in range(9)]
    fill(database, before + lately + few + [said(20, text="chanjoni")])

    rising = figures(database).rising

    assert [(word.word, word.people) for word in rising.words] == [("chanjo", 10), ("piga", 10)]
    assert len(listed(database, word="Chanjo").items) == 10


def test_few_words_rise_by_chance_in_a_quiet_week():
    rng = np.random.default_rng(0)
    usual = 0.3 / np.arange(1, 3001) ** 0.8

    def week(people):
        return WordUse(
            Counter({f"w{n}": int(k) for n, k in enumerate(rng.binomial(people, usual)) if k}), people
        )

    assert sum(len(rising_words(week(200), week(800))) for _ in range(40)) < 20


@pytest.mark.parametrize("per_person", [True, False])
def test_a_headcount_counts_as_plain_python_does_across_its_pieces(monkeypatch, per_person):
    monkeypatch.setattr("services.insights.headcount._KEYS_AT_ONCE", 7)
    contacts, buckets, cells = np.random.default_rng(0).integers([0, 0, 0], [30, 12, 3], (500, 3)).T
    firsts, headcount = [0, 3, 4, 9], Headcount(500)
    for part in np.array_split(np.arange(500), 4):
        headcount.add(contacts[part], buckets[part], cells[part])

    found = headcount.count(firsts, 3, per_person)

    for group, (first, end) in enumerate(pairwise([*firsts, 12])):
        rows = (first <= buckets) & (buckets < end)
        sent = Counter(contacts[rows])
        worth = rows.sum() / sum(count**2 for count in sent.values())
        votes = np.bincount(cells[rows], [1 / sent[who] if per_person else worth for who in contacts[rows]])
        assert (found.people[group], found.rows[group]) == (len(sent), rows.sum())
        assert found.votes[group] == pytest.approx(votes)
        assert list(headcount.run_lengths(np.array([*sent]), np.full(len(sent), group), firsts)) == [
            *sent.values()
        ]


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


@sqlite_only
def test_messages_come_in_pages_newest_first(database):
    ids = fill(database, [said(n) for n in range(5)])

    first = listed(database, limit=3)
    second = listed(database, limit=3, cursor=first.next_cursor)

    assert [message.id for message in first.items + second.items] == ids[::-1]
    assert second.next_cursor is None
