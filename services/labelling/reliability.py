"""Keeping each player's reliability and points up to date, and the verdicts that rest on them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.database import Database
from models.learning import Label, Player, Task, TaskState
from services.core.state import JobState
from services.labelling.scores import Agreement, Pairs, PlayerScore, checked_answers, score_of, store_scores
from services.labelling.verdicts import USUAL_SKILL, settle

RECENT_VOTES = 20_000
FEWEST_CHECKED = 10
"""Until this many of their answers can be compared, a player counts as usually reliable."""
_WORTH_CHANGING = 0.05
_TASKS_AT_ONCE = 10


class ReliabilityState(JobState):
    key = "weighed"
    last_label: int = 0
    agreement: dict[str, Agreement] = {}  # noqa: RUF012


class _Moved(NamedTuple):
    last_label: int
    skills: dict[int, float]


async def update_reliability(database: Database) -> None:
    if not (moved := await database.read(_moved_skills)):
        return
    for user_id, skill in moved.skills.items():
        await database.write(_set_skill, user_id, skill)
    tasks = await database.read(_resting_on, list(moved.skills))
    for start in range(0, len(tasks), _TASKS_AT_ONCE):
        await database.write(_settle_all, tasks[start : start + _TASKS_AT_ONCE])
    await database.write(_store, moved.last_label, *await database.read(_figures))


def _moved_skills(session: Session) -> _Moved | None:
    last_label = session.scalar(select(func.max(Label.id))) or 0
    if last_label == ReliabilityState.load(session).last_label:
        return None
    before = dict(session.execute(select(Player.user_id, Player.skill)).all())
    moved = {
        user_id: round(skill, 3)
        for user_id, skill in _skills(session).items()
        if (old := before.get(user_id)) is None or abs(skill - old) >= _WORTH_CHANGING
    }
    return _Moved(last_label, moved)


def _skills(session: Session) -> dict[int, float]:
    """A player's reliability on each question, averaged over their answers that can be compared."""
    recent = session.execute(
        select(Label.task_id, Label.user_id, Label.label, Task.question, Task.state)
        .add_columns(Task.label.label("verdict"))
        .join(Task)
        .where(Label.played, Label.label.is_not(None))
        .order_by(Label.id.desc())
        .limit(RECENT_VOTES)
    ).all()
    known = {vote.task_id: vote.verdict for vote in recent if vote.state == TaskState.RULED}
    sizes = Counter(vote.task_id for vote in recent)
    by_question = defaultdict(list)
    for task_id, user_id, label, question, *_ in recent:
        if sizes[task_id] > 1 or task_id in known:
            by_question[question].append((task_id, user_id, label))
    totals, counts = defaultdict[int, float](float), Counter[int]()
    for votes in by_question.values():
        from services.language.consensus import MAX_LABELS, consensus

        # Several codes to a message can make too many different labels, so the rarest are left out.
        given = Counter(label for _, _, label in votes) + Counter(known[t] for t, _, _ in votes if t in known)
        common = dict(given.most_common(MAX_LABELS))
        votes = [vote for vote in votes if vote[2] in common and known.get(vote[0], vote[2]) in common]
        if not votes:
            continue
        skills = consensus(votes, {task: known[task] for task, _, _ in votes if task in known}).skills
        for _, user_id, _ in votes:
            totals[user_id] += skills[user_id]
            counts[user_id] += 1
    # The first few answers say little, so they only start to move a player from the usual.
    return {
        user_id: (totals[user_id] + USUAL_SKILL * FEWEST_CHECKED / 2) / (count + FEWEST_CHECKED / 2)
        for user_id, count in counts.items()
        if count >= FEWEST_CHECKED
    }


def _set_skill(session: Session, user_id: int, skill: float) -> None:
    session.get_one(Player, user_id).skill = skill


def _resting_on(session: Session, user_ids: Sequence[int]) -> Sequence[int]:
    theirs = select(Label.task_id).join(Task).where(Label.user_id.in_(user_ids), Label.played)
    undecided = theirs.where(Task.state.not_in((TaskState.RULED, TaskState.DROPPED)))
    return session.scalars(undecided.distinct().order_by(Label.task_id)).all()


def _settle_all(session: Session, task_ids: Sequence[int]) -> None:
    for task_id in task_ids:
        settle(session, task_id)


def _figures(session: Session) -> tuple[dict[int, PlayerScore], dict[str, Agreement]]:
    answers = checked_answers(session)
    everyone: dict[str, Pairs] = defaultdict(Counter)
    for by_question in answers.values():
        for question, pairs in by_question.items():
            everyone[question] += pairs
    return (
        {user_id: score_of(answers[user_id].values()) for user_id in session.scalars(select(Player.user_id))},
        {question: Agreement.of(pairs) for question, pairs in everyone.items()},
    )


def _store(
    session: Session, last_label: int, scores: Mapping[int, PlayerScore], agreement: dict[str, Agreement]
) -> None:
    store_scores(session, scores)
    ReliabilityState(last_label=last_label, agreement=agreement).save(session)
