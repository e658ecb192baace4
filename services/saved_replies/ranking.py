"""Ranking saved replies by their examples, and by the messages that moderators have answered with them."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from models.log import Message
from models.saved_replies import Lesson, SavedReply
from services.core.errors import Unavailable
from services.language.meaning.lexicon import Lexicon
from services.language.meaning.matcher import MAY_BE_SURE, Match, Matcher, combined, features
from services.language.meaning.neighbours import Points
from services.language.ml.features import Floats, unit
from services.saved_replies.catalogue import MOST_ENCODED, Purpose, questions_of
from services.vectors.live import LiveEncoder
from services.vectors.stored import stored_vectors

_MOST_LESSONS = 20_000
_ENCODING_SECONDS = 3600
_NEUTRAL = SavedReply.purpose == Purpose.NEUTRAL


class Ranked(NamedTuple):
    """Scores by reply, best first."""

    fitting: dict[int, float]
    guesses: dict[int, float]


class LineMatcher:
    """A matcher of some of the line's replies, which keeps up with their lessons."""

    def __init__(
        self,
        session: Session,
        lexicon: Lexicon,
        among: ColumnElement[bool],
        encoded: Mapping[str, Floats] | None = None,
    ) -> None:
        self.matcher = Matcher(_examples(session, among), lexicon, encoded)
        self._lessons = select(Lesson).join(SavedReply).where(among).order_by(Lesson.id.desc())
        self._version = lexicon.space.version
        self._lock = threading.Lock()
        self._latest_lesson = 0
        self._catch_up(session)

    def matches(
        self, session: Session, messages: Points, limit: int, least_similarity: float = 0
    ) -> list[Match]:
        self._catch_up(session)
        return self.matcher.matches(messages, limit, least_similarity)

    def _catch_up(self, session: Session) -> None:
        with self._lock:
            newer = self._lessons.where(Lesson.id > self._latest_lesson)
            lessons = session.scalars(newer.limit(_MOST_LESSONS)).all()
            vectors = self._vectors_of(session, lessons) if lessons else {}
            for lesson in reversed(lessons):
                self.matcher.learn(lesson.saved_reply_id, lesson.features, vectors.get(lesson.id))
                self._latest_lesson = lesson.id

    def _vectors_of(self, session: Session, lessons: Sequence[Lesson]) -> dict[int, Floats]:
        return {}


class EncodedMatcher(LineMatcher):
    """By the encoder's vectors too. It has no matches for messages until all their vectors are stored."""

    @classmethod
    def once_encoded(cls, session: Session, lexicon: Lexicon, encoder: LiveEncoder) -> Self | None:
        """It waits for the examples' vectors. None for a line with too many examples."""
        texts = {text for _, text in _examples(session, ~_NEUTRAL)}
        if len(texts) > MOST_ENCODED:
            return None
        session.rollback()  # no transaction may stay open so long
        if len(encoded := encoder.vectors(texts, _ENCODING_SECONDS)) < len(texts):
            raise Unavailable("The encoder stopped before it had read the saved replies.")
        return cls(session, lexicon, ~_NEUTRAL, encoded)

    def matches_by_text(self, session: Session, messages: Sequence[Message], limit: int) -> dict[str, Match]:
        stored = stored_vectors(session, [message.id for message in messages], self._version)
        if not messages or len(stored) < len(messages):
            return {}
        alone = np.array([stored[message.id] for message in messages])
        together = unit(np.array([[len(message.text) for message in messages]], np.float32) @ alone)
        vectors = dict(zip(_texts(messages), [*together, *alone], strict=True))
        points = self.matcher.points([*vectors], [*vectors.values()])
        return dict(zip(vectors, self.matches(session, points, limit), strict=True))

    def _vectors_of(self, session: Session, lessons: Sequence[Lesson]) -> dict[int, Floats]:
        """A lesson from several messages has none, as its first may be only a greeting."""
        stored = stored_vectors(session, [lesson.message_id for lesson in lessons], self._version)
        first = select(Lesson.id, Message.text).join_from(Lesson, Message).where(Lesson.id >= lessons[-1].id)
        texts = dict(session.execute(first).all())
        return {
            lesson.id: stored[lesson.message_id]
            for lesson in lessons
            if lesson.message_id in stored and features(texts.get(lesson.id, "")) == lesson.features
        }


class Ranking:
    def __init__(self, session: Session, lexicon: Lexicon) -> None:
        self._answers = LineMatcher(session, lexicon, ~_NEUTRAL)
        self._neutral = LineMatcher(session, lexicon, _NEUTRAL)

    def rank(
        self, session: Session, messages: Sequence[Message], limit: int, encoded: EncodedMatcher | None
    ) -> Ranked:
        written = [message for message in messages if message.text]
        by_encoder = encoded.matches_by_text(session, written, limit) if encoded else {}
        texts = list(dict.fromkeys(_texts(written)))
        points = self._answers.matcher.points(texts)
        by_pack = self._answers.matches(session, points, limit)
        neutral = self._neutral.matches(session, points, limit, MAY_BE_SURE)
        matches = list(map(combined, by_pack, map(by_encoder.get, texts), neutral))
        return Ranked(
            _best_first(match for match in matches if match.fits),
            _best_first(match for match in matches if not match.fits),
        )


def _examples(session: Session, among: ColumnElement[bool]) -> Iterator[tuple[int, str]]:
    replies = select(SavedReply.id, SavedReply.title, SavedReply.examples, SavedReply.wordings)
    return questions_of(session.execute(replies.where(among)))


def _texts(messages: Sequence[Message]) -> list[str]:
    """All together, and then each alone, so that a greeting hides no question."""
    texts = [message.screened_text for message in messages]
    return [" ".join(texts), *texts]


def _best_first(matches: Iterable[Match]) -> dict[int, float]:
    scores: dict[int, float] = {}
    for reply, score in sorted((pair for match in matches for pair in match.replies), key=lambda it: -it[1]):
        scores.setdefault(reply, score)
    return scores
