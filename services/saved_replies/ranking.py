"""Ranking saved replies by their examples, and by the messages that moderators have answered with them."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.log import Message
from models.saved_replies import Lesson, SavedReply
from services.core.errors import Unavailable
from services.language.meaning.geometry import unit
from services.language.meaning.lexicon import Lexicon
from services.language.meaning.matcher import Match, Matcher, features
from services.language.ml.features import Floats
from services.saved_replies.catalogue import MOST_ENCODED, questions_of
from services.vectors.live import LiveEncoder
from services.vectors.stored import stored_vectors

_MOST_LESSONS = 20_000
_ENCODING_SECONDS = 3600
_REPLIES = select(SavedReply.id, SavedReply.title, SavedReply.examples, SavedReply.wordings)


class Ranked(NamedTuple):
    """Scores by reply, best first."""

    fitting: dict[int, float]
    guesses: dict[int, float]


class Ranking:
    """By words and the pack's vectors."""

    def __init__(
        self, session: Session, lexicon: Lexicon, encoded: Mapping[str, Floats] | None = None
    ) -> None:
        self._matcher = Matcher(questions_of(session.execute(_REPLIES)), lexicon, encoded)
        self._version = lexicon.space.version
        self._lock = threading.Lock()
        self._latest_lesson = 0
        self._catch_up(session)

    def rank(self, session: Session, messages: Sequence[Message], limit: int) -> Ranked:
        return self._ranked(session, dict.fromkeys(_texts(messages)), limit)

    def _ranked(self, session: Session, texts: Mapping[str, Floats | None], limit: int) -> Ranked:
        self._catch_up(session)
        matches = [self._matcher.match(text, limit, vector) for text, vector in texts.items()]
        return Ranked(
            _best_first(match for match in matches if match.fits),
            _best_first(match for match in matches if not match.fits),
        )

    def _catch_up(self, session: Session) -> None:
        with self._lock:
            newer = select(Lesson).where(Lesson.id > self._latest_lesson)
            lessons = session.scalars(newer.order_by(Lesson.id.desc()).limit(_MOST_LESSONS)).all()
            vectors = self._vectors_of(session, lessons) if lessons else {}
            for lesson in reversed(lessons):
                self._matcher.learn(lesson.saved_reply_id, lesson.features, vectors.get(lesson.id))
                self._latest_lesson = lesson.id

    def _vectors_of(self, session: Session, lessons: Sequence[Lesson]) -> dict[int, Floats]:
        return {}


class EncodedRanking(Ranking):
    """By the encoder's vectors too."""

    @classmethod
    def once_encoded(cls, session: Session, lexicon: Lexicon, encoder: LiveEncoder) -> Self | None:
        """It waits for the examples' vectors. None for a line with too many examples."""
        texts = {text for _, text in questions_of(session.execute(_REPLIES))}
        if len(texts) > MOST_ENCODED:
            return None
        session.rollback()  # no transaction may stay open so long
        if len(encoded := encoder.vectors(texts, _ENCODING_SECONDS)) < len(texts):
            raise Unavailable("The encoder stopped before it had read the saved replies.")
        return cls(session, lexicon, encoded)

    def rank_if_ready(self, session: Session, messages: Sequence[Message], limit: int) -> Ranked | None:
        """None until each message's vector is stored."""
        written = [message for message in messages if message.text]
        stored = stored_vectors(session, [message.id for message in written], self._version)
        if not written or len(stored) < len(written):
            return None
        together = unit(np.sum([[stored[message.id] * len(message.text)] for message in written], axis=0))[0]
        vectors = [together, *(stored[message.id] for message in written)]
        return self._ranked(session, dict(zip(_texts(written), vectors, strict=True)), limit)

    def _vectors_of(self, session: Session, lessons: Sequence[Lesson]) -> dict[int, Floats]:
        """A lesson from several messages has none, as its first may be only a greeting."""
        stored = stored_vectors(session, [lesson.message_id for lesson in lessons], self._version)
        first = select(Lesson.id, Message.text).join_from(Lesson, Message).where(Lesson.id >= lessons[-1].id)
        texts = dict(session.execute(first).tuples().all())
        return {
            lesson.id: stored[lesson.message_id]
            for lesson in lessons
            if lesson.message_id in stored and features(texts.get(lesson.id, "")) == lesson.features
        }


def _texts(messages: Sequence[Message]) -> list[str]:
    """All together, and then each alone, so that a greeting hides no question."""
    texts = [message.text for message in messages]
    return [" ".join(texts), *texts]


def _best_first(matches: Iterable[Match]) -> dict[int, float]:
    scores: dict[int, float] = {}
    for reply, score in sorted((pair for match in matches for pair in match.replies), key=lambda it: -it[1]):
        scores.setdefault(reply, score)
    return scores
