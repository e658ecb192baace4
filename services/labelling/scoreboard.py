"""Everything that the game shows beside the card."""

from typing import NamedTuple

from sqlalchemy.orm import Session

from models.learning import Player
from services.accounts.credentials import Actor
from services.labelling.progress import Robot, robot
from services.labelling.scores import Score, own_score, standings

LEADERS = 10


class Leader(NamedTuple):
    place: int
    name: str
    points: int
    you: bool


class Scoreboard(NamedTuple):
    player: Player
    score: Score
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
