"""Ranking saved replies by their examples, and by the messages that moderators have answered with them."""

import threading
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.log import UNCOUNTED_KINDS, Conversation, Direction, Message, Origin
from models.outbox import Reply
from models.private import Original
from models.saved_replies import Lesson, SavedReply, SuggestionUse, Use
from services.language.meaning.lexicon import Lexicon
from services.language.meaning.matcher import Matcher
from services.saved_replies.catalogue import questions_of

_LOOK_BACK = 20
_MOST_MESSAGES = 5
_MOST_LESSONS = 20_000


def unanswered(session: Session, conversation_id: int) -> list[Message]:
    """What they said that no person has answered, oldest first. Just after a reply, what that answered."""
    latest = session.scalars(
        select(Message)
        .where(Message.conversation_id == conversation_id, Message.origin != Origin.AUTOMATIC)
        .where(Message.kind.not_in(UNCOUNTED_KINDS))
        .order_by(Message.id.desc())
        .limit(_LOOK_BACK)
    ).all()
    theirs = takewhile(_is_theirs, dropwhile(lambda message: not _is_theirs(message), latest))
    return list(theirs)[:_MOST_MESSAGES][::-1]


def _is_theirs(message: Message) -> bool:
    return message.direction == Direction.IN


def record_use(session: Session, reply: Reply, shown: Sequence[int], taken: int | None) -> None:
    """`taken` is the saved reply that the moderator started from, whether it was suggested or looked up."""
    saved = session.get(SavedReply, taken) if taken else None
    outcome = Use.IGNORED
    if saved:
        as_saved = session.get_one(Original, reply.message_id).text.strip() in saved.wordings.values()
        outcome = Use.TAKEN if as_saved else Use.EDITED
        _learn(session, reply, saved)
    if saved or shown:
        use = SuggestionUse(shown=list(shown), taken_id=saved.id if saved else None, outcome=outcome)
        use.message_id = reply.message_id
        session.add(use)


def _learn(session: Session, reply: Reply, saved: SavedReply) -> None:
    """The lesson goes when the first of the messages that it came from does."""
    from services.language.meaning.matcher import features

    withdrawn = session.get_one(Conversation, reply.conversation_id).contact.withdrawn
    if not withdrawn and (asked := unanswered(session, reply.conversation_id)):
        hashed = features(" ".join(message.text for message in asked))
        session.add(Lesson(saved_reply_id=saved.id, message_id=asked[0].id, features=hashed))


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
            for number, score in self._matcher.predict(text, limit):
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
