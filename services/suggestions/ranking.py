"""Saved replies ranked by their examples, and by the messages that they have been sent in answer to."""

import threading

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.suggestions import Lesson, SavedReply
from services.language.lexicon import Lexicon
from services.language.matching import Matcher
from services.suggestions.content import questions_of

_MOST_LESSONS = 20_000


class Ranking:
    def __init__(self, session: Session, lexicon: Lexicon) -> None:
        replies = session.execute(select(SavedReply.id, SavedReply.title, SavedReply.examples))
        self._matcher = Matcher(questions_of(replies), lexicon)
        self._lock = threading.Lock()
        self._latest_lesson = 0
        self._catch_up(session)

    def rank(self, session: Session, texts: list[str], limit: int) -> dict[int, float]:
        """Scores by reply, best first. Each message counts alone too, so a greeting hides no question."""
        self._catch_up(session)
        scores: dict[int, float] = {}
        for text in dict.fromkeys([" ".join(texts), *texts]):
            for number, score in self._matcher.rank(text, limit):
                scores[number] = max(score, scores.get(number, 0))
        return dict(sorted(scores.items(), key=lambda item: -item[1]))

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
