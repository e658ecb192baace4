"""The dashboard's figures, and what its filters can be set to."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from sqlalchemy.orm import Session

from services.channels import CHANNEL_NAMES
from services.insights.episodes import all_episodes
from services.insights.figures import Statistics, StatisticsQuery
from services.insights.selection import COMMONEST_TAGS
from services.questions.catalogue import Question, all_questions

# One count at a time, so that many analysts take no more memory than one.
_counter = ThreadPoolExecutor(1, "counting")


class Choices(NamedTuple):
    questions: dict[str, Question]
    channels: list[str]
    tags: list[str]
    episodes: list[str]


def statistics(session: Session, query: StatisticsQuery) -> Statistics:
    from services.insights.counts import Counting  # NumPy would slow the server's start

    return _counter.submit(lambda: Counting(session, query).statistics()).result()


def choices(session: Session) -> Choices:
    return Choices(
        questions={question.key: question for question in all_questions(session)},
        channels=list(CHANNEL_NAMES),
        tags=sorted(session.scalars(COMMONEST_TAGS)),
        episodes=[episode.name for episode in all_episodes(session)],
    )
