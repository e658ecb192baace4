"""How far each question has got, and what the game shows of it: the robot and the scoreboard."""

import math
from bisect import bisect_right
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.learning import CustomQuestion, Player, Task, TaskState
from services.accounts.credentials import Actor
from services.labelling.reliability import ReliabilityState
from services.labelling.scores import Agreement, PlayerScore, own_score, standings
from services.packs.live import live_row
from services.questions.catalogue import Question, all_questions
from services.questions.samples import FEWEST_AUDITED, SETTLED, audit_sample

LEADERS = 10
LABELS_TO_WAKE = 20
LABELS_TO_STUDY = 250  # so that variety and sentiment each have enough in the audit sample
_Z = 1.96
_GAINS = (0, 0.1, 0.25, 0.5)


class Accuracy(NamedTuple):
    audited: int
    right: int

    @property
    def measured(self) -> bool:
        return self.audited >= FEWEST_AUDITED

    @property
    def share(self) -> float:
        return self.right / self.audited

    @property
    def bounds(self) -> tuple[float, float]:
        """Wilson's 95% interval."""
        centre, total = self.right + _Z**2 / 2, self.audited + _Z**2
        margin = _Z * math.sqrt(self.right * (1 - self.share) + _Z**2 / 4)
        return (centre - margin) / total, (centre + margin) / total


class QuestionProgress(NamedTuple):
    question: Question
    settled: int
    waiting: int
    accuracy: Accuracy
    agreement: Agreement | None


class Robot(NamedTuple):
    stage: int  # from 0, asleep, to 5
    charge: float  # how far it is towards the next
    gain: float = 0
    question: str = ""  # the custom question that the gain is on, if it is not the pack's


def question_progress(session: Session) -> list[QuestionProgress]:
    tasks = select(Task.state, Task.question, func.count()).group_by(Task.state, Task.question)
    counts = {(state, key): count for state, key, count in session.execute(tasks)}
    return [
        QuestionProgress(
            question,
            sum(counts.get((state, question.key), 0) for state in SETTLED),
            counts.get((TaskState.OPEN, question.key), 0),
            accuracy_of(session, question.key),
            ReliabilityState.load(session).agreement.get(question.key),
        )
        for question in all_questions(session)
    ]


def accuracy_of(session: Session, question: str) -> Accuracy:
    """Of the answers in the log, whichever pack gave them."""
    sample = audit_sample(question).subquery()
    right = func.count().filter(sample.c.people == sample.c.model)
    return Accuracy(*session.execute(select(func.count(), right).select_from(sample)).one())


def robot(session: Session) -> Robot:
    """Labels wake it. After that it grows only as a live model does better on the audit sample."""
    pack = live_row(session)
    gains = [(pack and pack.gain, ""), *session.execute(select(CustomQuestion.gain, CustomQuestion.key))]
    gain, question = max((gain or 0, key) for gain, key in gains)
    if gain > 0:
        level = bisect_right(_GAINS, gain) - 1
        least, *higher = _GAINS[level:]
        return Robot(2 + level, (gain - least) / (higher[0] - least) if higher else 1, gain, question)
    some = select(Task.id).where(Task.state.in_(SETTLED)).limit(LABELS_TO_STUDY).subquery()
    labels = session.scalar(select(func.count()).select_from(some)) or 0
    if labels < LABELS_TO_WAKE:
        return Robot(0, labels / LABELS_TO_WAKE)
    return Robot(1, (labels - LABELS_TO_WAKE) / (LABELS_TO_STUDY - LABELS_TO_WAKE))


class Leader(NamedTuple):
    place: int
    name: str
    points: int
    you: bool


class Scoreboard(NamedTuple):
    player: Player
    score: PlayerScore
    leaders: list[Leader]
    robot: Robot


def scoreboard(session: Session, actor: Actor) -> Scoreboard:
    """The player's own points are worked out afresh. The others' are at most a minute old."""
    score = own_score(session, actor.id)
    others = [
        (player.points, name, False) for name, player in standings(session) if player.user_id != actor.id
    ]
    ranked = sorted([*others, (score.points, actor.name, True)], key=lambda row: -row[0])
    leaders = [Leader(place, name, points, you) for place, (points, name, you) in enumerate(ranked, 1)]
    shown = [leader for leader in leaders if leader.place <= LEADERS or leader.you]
    return Scoreboard(session.get_one(Player, actor.id), score, shown, robot(session))
