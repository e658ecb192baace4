import random
from collections import Counter

import numpy as np
import pytest
from sqlalchemy import insert

from models.insights import BLOCK_SIZE
from models.learning import NONE_OF_THESE, Answer, Task
from models.log import Message
from services.insights import blocks
from services.insights.code_errors import Outcomes, corrected_codes
from services.insights.episodes import add_episode
from services.questions.editing import add_question
from services.questions.samples import HELD_OUT, usable
from tests.analysts import NOON, fill, said
from tests.insights import DAY, figures, listed, shares

CODES = [f"code {number}" for number in range(200)]


@pytest.mark.parametrize("several", [True, False])
def test_codes_are_counted_and_filtered_as_plain_python_does_it(database, several):
    chance = random.Random(0)
    people = [chance.randrange(40) for _ in range(150)]
    ids = fill(database, [said(who, variety="pcm" if who % 2 else "swa") for who in people])
    later = fill(database, [said(who, at=NOON + 9 * DAY) for who in range(9)])
    with database.writing() as session:
        add_episode(session, "Fees", NOON - DAY, NOON + DAY, None)
        question = add_question(session, "topic", "Why?", CODES, None, several=several, episodes=["Fees"])
        labels = {
            number: question.label_of(chance.sample(CODES[-6:], chance.randrange(4) if several else 1))
            for number in ids + later
        }
        source = lambda number: "predicted" if number % 3 else "corrected"  # noqa: E731
        session.add_all(Answer(message_id=n, question="topic", **{source(n): labels[n]}) for n in labels)

    found = figures(database, question="topic").breakdown

    for group in (found.overall, *found.groups):
        theirs = [who for who in people if group.name in ("all", "pcm" if who % 2 else "swa")]
        sent, votes = Counter(theirs), Counter()
        for number, who in zip(ids, people, strict=True):
            for code in (question.codes_in(labels[number]) or [NONE_OF_THESE]) if who in sent else ():
                votes[code] += 1 / sent[who] / len(sent)
        assert (group.people, group.messages) == (len(sent), len(theirs))
        assert shares(group) == pytest.approx(votes, abs=1e-4)
    having = {number for number in ids if CODES[-1] in question.codes_in(labels[number])}
    assert figures(database, code=f"topic:{CODES[-1]}").messages == len(having)
    for query in ({"code": f"topic:{CODES[-1]}"}, {"question": "topic", "answer": CODES[-1]}):
        assert {message.id for message in listed(database, **query).items} == having
    assert len(listed(database, question="topic", answered=True).items) == len(ids)


@pytest.mark.sqlite_only
def test_the_audit_sample_corrects_each_code_in_stored_blocks_too(database):
    """Half are about fees, and the model misses half of those. It says health of all, rightly."""
    ids = fill(database, [said(n, variety="pcm" if n >= 200 else "swa") for n in range(BLOCK_SIZE + 10)])
    chance = random.Random(0)
    truth = {number: chance.choice(["fees; health", "health"]) for number in ids}
    with database.writing() as session:
        add_question(session, "topic", "Why?", ["fees", "health"], None, several=True)
        answers = [
            {"message_id": n, "question": "topic", "predicted": chance.choice([truth[n], "health"])}
            for n in ids[: BLOCK_SIZE - 1]
        ]
        session.execute(insert(Answer), answers)
        sample = session.scalars(usable(Message.id).where(HELD_OUT)).all()
        audit = {"question": "topic", "reason": "audit", "state": "agreed"}
        session.add_all(Task(message_id=number, label=truth[number], **audit) for number in sample)
    blocks.refresh(database)

    overall = figures(database, question="topic").breakdown.overall

    fees, health, _ = overall.shares
    assert overall.basis == "audited"
    assert fees.uncorrected < 0.3 < fees.low < 0.5 < fees.high < 0.6
    assert health.share == 1


@pytest.mark.sqlite_only
@pytest.mark.parametrize("several", [True, False])
def test_groups_that_borrow_the_sample_agree_with_their_total(database, several):
    """The model says fees of one message in ten, but of none that were checked. One in four of those is."""
    ids = fill(
        database, [said(n, variety="swa", channel="telegram" if n % 2 else "twilio") for n in range(200)]
    )
    with database.writing() as session:
        add_question(session, "topic", "Why?", ["fees", "health"], None, several=several)
        sample = session.scalars(usable(Message.id).where(HELD_OUT)).all()
        flagged = [number for number in ids if number not in sample][:20]
        session.add_all(
            Answer(message_id=n, question="topic", predicted="fees" if n in flagged else "health")
            for n in ids
        )
        audit = {"question": "topic", "reason": "audit", "state": "agreed"}
        session.add_all(
            Task(message_id=number, label="health" if place % 4 else "fees", **audit)
            for place, number in enumerate(sample)
        )

    found = figures(database, question="topic", by="channel").breakdown

    assert [group.basis for group in (found.overall, *found.groups)] == ["audited", "borrowed", "borrowed"]
    mean = np.mean([shares(group)["fees"] for group in found.groups])
    assert mean == pytest.approx(shares(found.overall)["fees"], abs=0.02)
    total, *halves = (
        next(share.high for share in group.shares if share.answer == "fees")
        for group in (found.overall, *found.groups)
    )
    assert max(halves) <= 2 * total + 0.001


@pytest.mark.parametrize("own_sample", [True, False])
def test_the_intervals_hold_the_true_share_about_95_times_in_100(own_sample):
    rng, trials, size, sampled = np.random.default_rng(0), 3000, 300, 200
    true, recall, alarms = (rng.uniform(*span, trials) for span in ((0.03, 0.6), (0.5, 0.95), (0.01, 0.1)))
    usual = true if own_sample else rng.uniform(0.1, 0.4, trials)
    odds = [usual * recall, usual * (1 - recall), (1 - usual) * alarms, (1 - usual) * (1 - alarms)]
    sample = Outcomes(*rng.multinomial(sampled, np.transpose(odds)).T)
    flagged = rng.binomial(size, true * recall + (1 - true) * alarms)

    given = np.array([[flagged, 0 * flagged]])
    found = corrected_codes(given, np.array([[size, 0]]), sample, np.array([own_sample]), sample)

    assert 0.935 < np.mean((found.low <= true) & (true <= found.high)) < 0.99
    assert abs(np.mean(found.share - true)) < 0.01
