import random

import numpy as np
import pytest
from sqlalchemy import insert

from models.learning import Task, TaskReason, TaskState
from services.insights.choice_errors import corrected
from services.labelling.corrections import correct, store_imported
from services.questions.editing import add_question
from tests.analysts import fill, said
from tests.insights import figures, shares


@pytest.mark.sqlite_only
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


@pytest.mark.sqlite_only
def test_imported_labels_for_chosen_messages_correct_no_other_message(database):
    ids = fill(database, [said(n, "positive") for n in range(1000)])
    database.transact(
        lambda session: store_imported(session, [(n, "sentiment", "negative") for n in ids[:300]])
    )

    everyone = figures(database).breakdown.overall

    assert (everyone.basis, shares(everyone)) == ("unmeasured", {"positive": 0.7, "negative": 0.3})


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


@pytest.mark.sqlite_only
def test_what_people_labelled_needs_no_correction(database):
    with database.writing() as session:
        add_question(session, "topic", "What is it about?", ["water", "school"], None)
    for n, number in enumerate(fill(database, [said(n) for n in range(10)])):
        with database.writing() as session:
            correct(session, number, "topic", "water" if n < 3 else "school", None)

    everyone = figures(database, question="topic").breakdown.overall

    assert (everyone.basis, shares(everyone)) == ("labelled", {"water": 0.3, "school": 0.7})
    assert everyone.shares[0].low < 0.3 < everyone.shares[0].high
