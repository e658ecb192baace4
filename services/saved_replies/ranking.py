"""Ranking saved replies by their examples, and by the messages that moderators have answered with them."""

import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.log import Message
from models.saved_replies import Lesson, SavedReply
from services.language.meaning.lexicon import Lexicon
from services.language.meaning.matcher import Match, Matcher
from services.saved_replies.catalogue import questions_of

_MOST_LESSONS = 20_000


class Ranked(NamedTuple):
    """Scores by reply, best first."""

    fitting: dict[int, float]
    guesses: dict[int, float]


class Ranking:
    def __init__(self, session: Session, lexicon: Lexicon) -> None:
        replies = select(SavedReply.id, SavedReply.title, SavedReply.examples, SavedReply.wordings)
        self._matcher = Matcher(questions_of(session.execute(replies)), lexicon)
        self._lock = threading.Lock()
        self._latest_lesson = 0
        self._catch_up(session)

    def rank(self, session: Session, messages: Sequence[Message], limit: int) -> Ranked:
        """Each message counts alone too, so a greeting hides no question."""
        self._catch_up(session)
        texts = [message.screened_text for message in messages]
        matches = [self._matcher.match(text, limit) for text in dict.fromkeys([" ".join(texts), *texts])]
        return Ranked(
            _best_first(match for match in matches if match.fits),
            _best_first(match for match in matches if not match.fits),
        )

    def _catch_up(self, session: Session) -> None:
        with self._lock:
            newest_first = session.execute(
                select(Lesson.id, Lesson.saved_reply_id, Lesson.features)
                .where(Lesson.id > self._latest_lesson)
                .order_by(Lesson.id.desc())
                .limit(_MOST_LESSONS)
            ).all()
            for lesson in reversed(newest_first):
                self._matcher.learn(lesson.saved_reply_id, lesson.features)
                self._latest_lesson = lesson.id


def _best_first(matches: Iterable[Match]) -> dict[int, float]:
    scores: dict[int, float] = {}
    for reply, score in sorted((pair for match in matches for pair in match.replies), key=lambda it: -it[1]):
        scores.setdefault(reply, score)
    return scores
