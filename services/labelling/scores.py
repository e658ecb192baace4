"""Points, the leaderboard, and how far the players agree.

Each answer is checked against the known answer, or else the most reliable other player's. Only matches
beyond what chance would bring count, so neither tapping at random nor tapping one button earns anything.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import case, func, select, update
from sqlalchemy.orm import Session, aliased

from models.accounts import User
from models.learning import Label, Player, Task, TaskState
from services.labelling.verdicts import USUAL_SKILL

POINTS_FOR_A_MATCH = 10
GUESSING = 0.35
"""Nobody's answers are checked against those of a player who is less reliable than this."""
_MARGIN = 2  # standard deviations

Pairs = Counter[tuple[str, str]]
"""How often each answer met each answer that it was checked against."""

_other, _its_player = aliased(Label), aliased(Player)
_its_skill = func.coalesce(_its_player.skill, USUAL_SKILL)
_BEST_OTHER = (
    select(_other.label)
    .join(_its_player, _its_player.user_id == _other.user_id)
    .where(_other.task_id == Label.task_id, _other.user_id != Label.user_id)
    .where(_other.played, _other.label.is_not(None), _its_skill >= GUESSING)
    .order_by(_its_skill.desc(), _other.id)
    .limit(1)
    .scalar_subquery()
)
_ANSWERS = (
    select(Label.user_id, Task.question, Label.label)
    .add_columns(case((Task.state == TaskState.RULED, Task.label), else_=_BEST_OTHER).label("against"))
    .join_from(Label, Task)
    .join(Player, Player.user_id == Label.user_id)
    # An answer that can still be taken back is left out, or the points would give the right one away.
    .where(Label.played, Label.label.is_not(None), Label.task_id.is_distinct_from(Player.undoable))
)


class Agreement(NamedTuple):
    checked: int
    matched: int
    by_chance: float

    @classmethod
    def of(cls, pairs: Pairs) -> "Agreement":
        given, against = Counter[str](), Counter[str]()
        for (one, other), count in pairs.items():
            given[one] += count
            against[other] += count
        matched = sum(pairs[label, label] for label in given)
        return cls(pairs.total(), matched, sum(given[x] * against[x] for x in given) / pairs.total())

    @property
    def kappa(self) -> float | None:
        """1 for full agreement, and 0 for no more than chance. None where only one answer was ever given."""
        room = self.checked - self.by_chance
        return (self.matched - self.by_chance) / room if room else None

    @property
    def variance(self) -> float:
        """Of the matches that chance would bring."""
        return self.by_chance * (1 - self.by_chance / self.checked)


class PlayerScore(NamedTuple):
    points: int = 0
    checked: int = 0
    matched: int = 0


class RankedPlayer(NamedTuple):
    name: str
    player: Player


def score_of(by_question: Iterable[Pairs]) -> PlayerScore:
    found = [Agreement.of(pairs) for pairs in by_question]
    beyond_chance = sum(one.matched - one.by_chance for one in found)
    margin = _MARGIN * math.sqrt(sum(one.variance for one in found))
    return PlayerScore(
        max(0, round(POINTS_FOR_A_MATCH * (beyond_chance - margin))),
        sum(one.checked for one in found),
        sum(one.matched for one in found),
    )


def checked_answers(session: Session, user_id: int | None = None) -> dict[int, dict[str, Pairs]]:
    """By player and then by question, for one player or for all."""
    answers = (_ANSWERS.where(Label.user_id == user_id) if user_id else _ANSWERS).subquery()
    found: dict[int, dict[str, Pairs]] = defaultdict(lambda: defaultdict(Counter))
    for who, question, label, against, count in session.execute(
        select(answers, func.count()).group_by(*answers.c)
    ):
        if against:
            found[who][question][label, against] = count
    return found


def own_score(session: Session, user_id: int) -> PlayerScore:
    return score_of(checked_answers(session, user_id)[user_id].values())


def store_scores(session: Session, scores: Mapping[int, PlayerScore]) -> None:
    for user_id, score in sorted(scores.items()):
        session.execute(update(Player).where(Player.user_id == user_id).values(score._asdict()))


def standings(session: Session) -> list[RankedPlayer]:
    playing = select(User.name, Player).join(Player).where(User.removed_at.is_(None), Player.answers > 0)
    best_first = playing.order_by(Player.points.desc(), Player.matched.desc(), Player.user_id)
    return [RankedPlayer(*row) for row in session.execute(best_first)]
