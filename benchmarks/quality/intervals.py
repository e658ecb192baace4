"""How often a report's 95% intervals hold the true share, in a seeded simulation on a real database.

The same people write each time: some once, some many times, in two large episodes and a small one. Each trial
draws new true shares for every group and episode, each person's leanings, a model that errs, and what people
code. Then the report is counted as the console counts it.
"""

import tempfile
from collections import defaultdict
from datetime import timedelta
from itertools import compress
from typing import NamedTuple

import numpy as np
from sqlalchemy import delete, insert, update

from benchmarks.options import parsed
from models.batch import batch_of, run_batch
from models.fields import FieldSource
from models.learning import Answer, Task, TaskReason, TaskState
from models.log import Conversation, Message
from services.contacts.field_catalogue import set_choices
from services.contacts.field_values import NewValue, set_values
from services.insights.episodes import add_episode
from services.insights.reports.contents import Outline
from services.insights.reports.counter import counted
from services.operations.startup import open_database
from services.questions.catalogue import SENTIMENTS, find_question
from services.questions.editing import add_question
from services.questions.samples import HELD_OUT, usable
from tests.analysts import NOON, fill, said

EPISODES = {"First": 1100, "Second": 500, "Third": 120}  # people
PLACES = {"Capital": 0.55, "Town": 0.25, "Coast": 0.12, "Hills": 0.05, "Island": 0.02, "Camp": 0.01}
CODES = [f"code {number}" for number in range(8)]
CODING = {
    "only the random sample": None,
    "a third more, in order": "in order",
    "a third more, the surest suggestions": "surest",
    "a third more, the most doubtful": "doubtful",
}
SAMPLED = 200  # in each episode for the codes, and twice as many in all for sentiment
LIKENESS = 3  # the lower, the more one person's messages are alike
SIZES = {"5 to 29 people": 29, "30 to 199 people": 199, "200 or more": np.inf}

_new = batch_of(Message.id, Message.sentiment, Message.corrected_sentiment)
_SET_SENTIMENT = update(Message).where(Message.id == _new.c.id)
_SET_SENTIMENT = _SET_SENTIMENT.values(
    sentiment=_new.c.sentiment, corrected_sentiment=_new.c.corrected_sentiment
)


class Audience(NamedTuple):
    """Each has an entry for every message."""

    ids: np.ndarray
    person: np.ndarray
    episode: np.ndarray
    place: np.ndarray
    held_out: np.ndarray

    def groups(self):
        yield "Everyone", np.ones(len(self.ids), bool)
        yield from ((name, self.episode == number) for number, name in enumerate(EPISODES))
        yield from ((name, self.place == number) for number, name in enumerate(PLACES))

    def mean(self, values, among):
        """With each person counting once."""
        return np.average(values[among], 0, 1 / np.bincount(self.person[among])[self.person[among]])


def gathered(database, rng):
    places = rng.choice(len(PLACES), 1500, p=[*PLACES.values()])
    sent = [
        (who, episode)
        for episode, size in enumerate(EPISODES.values())
        for who in rng.choice(len(places), size, replace=False)
        for _ in range(min(rng.zipf(2.3), 30))
    ]
    person, episode = np.array(sent).T
    ids = fill(database, [said(who, at=NOON + timedelta(weeks=int(week))) for who, week in sent])
    with database.writing() as session:
        for week, name in enumerate(EPISODES):
            add_episode(session, name, NOON + timedelta(weeks=week), NOON + timedelta(weeks=week, days=1))
        add_question(session, "themes", "About what?", CODES, None, several=True, episodes=[*EPISODES])
        set_choices(session, "place", {name: [] for name in PLACES}, None)
        contacts = dict(session.execute(usable(Message.id, Conversation.contact_id)).all())
        homes = {
            contacts[number]: [*PLACES][place] for number, place in zip(ids, places[person], strict=True)
        }
        set_values(session, [NewValue(who, "place", home) for who, home in homes.items()], FieldSource.IMPORT)
        held_out = np.isin(ids, session.scalars(usable(Message.id).where(HELD_OUT)).all())
    return Audience(np.array(ids), person, episode, places[person], held_out)


def odds(audience, usual, rng):
    """Each message's true odds of each answer, before its writer's own leaning."""
    by_episode, by_place = (
        rng.normal(0, spread, (len(n), len(usual))) for n, spread in ((EPISODES, 0.7), (PLACES, 0.4))
    )
    return usual * np.exp(by_episode[audience.episode] + by_place[audience.place])


def leanings(audience, shares, rng):
    """A person's messages in one episode share one draw, whose mean is the true share."""
    _, first, whose = np.unique(audience.person * len(EPISODES) + audience.episode, True, True)
    drawn = rng.standard_gamma(LIKENESS * shares[first]) + 1e-12
    return (drawn / drawn.sum(-1, keepdims=True))[whose]


def some_of(among, size, rng):
    return np.isin(np.arange(len(among)), rng.permutation(np.flatnonzero(among))[:size])


def audit_tasks(question, ids, labels):
    task = {"question": question, "reason": TaskReason.AUDIT, "state": TaskState.RULED}
    return [
        task | {"message_id": number, "label": label}
        for number, label in zip(ids.tolist(), labels, strict=True)
    ]


def draw_codes(session, audience, coding, rng):
    """The model finds 50% to 90% of each code, and gives it wrongly to 2% to 7% of other messages."""
    chances = odds(audience, rng.uniform(0.03, 0.5, len(CODES)), rng)
    shares = chances / (1 + chances)
    true = rng.random(shares.shape) < leanings(audience, np.stack([shares, 1 - shares], -1), rng)[..., 0]
    scores = (
        rng.normal(size=true.shape) + true * rng.uniform(2, 2.8, len(CODES)) - rng.uniform(1.5, 2, len(CODES))
    )
    blind = (
        sum(some_of(audience.held_out & (audience.episode == n), SAMPLED, rng) for n in range(len(EPISODES)))
        > 0
    )
    turns = {"in order": rng.random(len(true)), "surest": -scores.max(1), "doubtful": abs(scores).min(1)}
    coded = blind | (turns[coding] < np.quantile(turns[coding], 1 / 3) if coding else False)
    question = find_question(session, "themes")
    people, model = (
        np.array([question.label_of(compress(CODES, row)) for row in rows], object)
        for rows in (true, scores > 0)
    )
    rows = zip(audience.ids.tolist(), model, np.where(coded, people, None), strict=True)
    session.execute(delete(Answer))
    session.connection().execute(
        insert(Answer),
        [{"message_id": n, "question": "themes", "predicted": m, "corrected": p} for n, m, p in rows],
    )
    session.execute(insert(Task), audit_tasks("themes", audience.ids[blind], people[blind]))
    return dict(zip(CODES, shares.T, strict=True))


def draw_sentiment(session, audience, rng):
    """The model is right about two times in three, and leans towards neutral."""
    chances = odds(audience, rng.uniform(0.5, 1.5, len(SENTIMENTS)), rng)
    shares = chances / chances.sum(1, keepdims=True)
    true = rng.multinomial(1, leanings(audience, shares, rng))
    people, model = (
        np.array(SENTIMENTS, object)[scores.argmax(1)]
        for scores in (true, 1.15 * true + rng.normal([0, 0.4, 0], 1, true.shape))
    )
    blind = some_of(audience.held_out, 2 * SAMPLED, rng)
    run_batch(
        session, _SET_SENTIMENT, zip(audience.ids.tolist(), model, np.where(blind, people, None), strict=True)
    )
    session.execute(insert(Task), audit_tasks("sentiment", audience.ids[blind], people[blind]))
    return dict(zip(SENTIMENTS, shares.T, strict=True))


def trial(database, audience, coding, rng):
    """Each interval's question and group size, whether it held the truth, and its width."""
    with database.writing() as session:
        session.execute(delete(Task))
        truths = {"Themes": draw_codes(session, audience, coding, rng)}
        if not coding:
            truths["Sentiment"] = draw_sentiment(session, audience, rng)
    outline = Outline(
        title="Trial", episodes=[*EPISODES], questions=[*map(str.lower, truths)], by=["field:place"]
    )
    with database.reading() as session:
        figures, members = counted(session, outline), dict(audience.groups())
    for question in figures.questions:
        for group in (question.overall, *(group for table in question.comparisons for group in table.groups)):
            size = (
                "everyone"
                if group is question.overall
                else next(n for n, most in SIZES.items() if group.people <= most)
            )
            for answer, found in zip(question.answers, group.estimates, strict=True):
                if (shares := truths[question.name].get(answer.lower())) is not None:
                    true = 100 * audience.mean(shares, members[group.name])
                    yield question.name, size, found.low <= true <= found.high, found.high - found.low


def main(trials, seed):
    rng, results = np.random.default_rng(seed), defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        database = open_database(f"sqlite:///{folder}/line.db")
        audience = gathered(database, rng)
        for name, coding in CODING.items():
            for _ in range(trials):
                for question, size, *outcome in trial(database, audience, coding, rng):
                    for column in (size, "all"):
                        results[f"{question}, {name}"][column].append(outcome)
        database.close()
    print(
        f"{len(audience.ids):,} messages from {len({*audience.person}):,} people. Percent held (mean width)"
    )
    for name, by_size in sorted(results.items()):
        means = {size: np.mean(by_size[size], 0) for size in ("all", "everyone", *SIZES)}
        cells = (f"{size} {100 * held:.1f} ({width:.0f})" for size, (held, width) in means.items())
        print(f"{name}; {len(by_size['all']):,} intervals\n   ", ", ".join(cells))


if __name__ == "__main__":
    main(**vars(parsed(__doc__, trials=50, seed=0)))
