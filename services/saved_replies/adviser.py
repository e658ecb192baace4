"""Suggested replies, and next words, in a contact's own variety."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.database import Database
from models.log import Conversation, Message, Origin, latest_message_id
from models.outbox import Reply
from models.private import Original
from models.saved_replies import SavedReply
from services.contacts.conversations import conversation_by_id
from services.contacts.wordings import variety_to_write_in, wording_for
from services.language.varieties import ENGLISH
from services.language.variety import evidence
from services.packs.live import LiveModels, edition
from services.saved_replies import catalogue
from services.saved_replies.cache import BackgroundCache
from services.saved_replies.catalogue import Purpose
from services.saved_replies.lessons import unanswered
from services.saved_replies.past_replies import lately_sent
from services.vectors.live import LiveEncoder

if TYPE_CHECKING:
    from services.language.prediction import TeamWords
    from services.saved_replies.ranking import EncodedMatcher, Ranked, Ranking
    from services.saved_replies.topics import Topic

SHOWN = 3
_LOOKED_UP = 8
_CANDIDATES = 24  # some have no wording that this contact may be sent
_GUESSES = 2
_FAINTEST = 0.04
_LISTENING = 2  # a line's first neutral replies ask for more and promise to follow up
_UNMET_TOPICS = 5
_THREAD_MESSAGES = 8
_SURELY_POSITIVE = 0.75
_STAND_IN = 0.5
_FIRST_PENDING = (
    select(Message.id).where(Message.pending.is_not(None)).order_by(Message.pending, Message.id).limit(1)
)
_LATEST_REPLY = select(func.max(Reply.message_id))


class Suggestion(NamedTuple):
    reply_id: int
    title: str
    text: str
    english: str | None
    variety: str
    score: float
    unchecked: bool

    @property
    def titled(self) -> bool:
        """A reply that was given no title takes its wording for one, which is not worth showing twice."""
        return self.title not in map(catalogue.title_for, (self.text, self.english or ""))


class Advice(NamedTuple):
    suggestions: list[Suggestion]
    guesses: list[Suggestion]  # the nearest replies, when none answers the message
    fits: bool  # false when the suggestions are only the neutral replies
    urgent: bool = False


class Completion(NamedTuple):
    words: list[str]
    continuation: str


class _Reader(NamedTuple):
    """The person for whom a wording is chosen."""

    variety: str
    distressed: bool


class Adviser:
    def __init__(self, database: Database, models: LiveModels, encoder: LiveEncoder) -> None:
        self._models, self._encoder = models, encoder
        self._encoded_matcher = BackgroundCache(database, self._new_encoded_matcher, patience=0, rest=0)
        self._ranking = BackgroundCache(database, self._new_ranking, patience=2, rest=0)
        self._topics = BackgroundCache(database, self._new_topics, patience=2, rest=50)
        self._team_words = BackgroundCache(database, self._new_team_words, patience=0.005, rest=50)

    def advise(self, session: Session, conversation_id: int) -> Advice:
        conversation = conversation_by_id(session, conversation_id)
        asked = unanswered(session, conversation_id)
        reader = self._reader(session, conversation, asked)
        ranked = self._rank(session, asked)
        if conversation.urgent:
            return self._in_danger(session, reader, ranked.fitting)

        matches = _best_first(session, ranked.fitting, reader)
        fitting = self._offers(session, matches, reader, ranked.fitting)
        first = list(islice(fitting, 1))
        # Runners-up may not fit by themselves, so they do not stand in for a far better match.
        if first and first[0].score < _STAND_IN * max(ranked.fitting.values()):
            first, fitting = [], iter(())
        neutral = self._offers(session, _with_purpose(session, Purpose.NEUTRAL), reader, ranked.fitting)
        offers = _distinct(chain(first, fitting, neutral), SHOWN)
        answers = {reply.id for reply in matches if reply.purpose != Purpose.NEUTRAL}
        answered = any(offer.reply_id in answers for offer in offers)
        guesses = [] if answered else self._guesses(session, reader, ranked.guesses)
        return Advice(offers, guesses, fits=bool(first))

    def unmet_topics(self, session: Session) -> list["Topic"]:
        """What people often ask that no reply fits. A promise to find out does not count as one."""
        stopgaps = {reply.id for reply in _with_purpose(session, Purpose.NEUTRAL) if not reply.cheerful}

        def is_unmet(topic: "Topic") -> bool:
            typical = session.scalars(select(Message).where(Message.id.in_(topic.typical))).all()
            met = sum(bool(self._rank(session, [message]).fitting.keys() - stopgaps) for message in typical)
            return 2 * met < len(typical)

        topics = self._topics.get(session, (latest_message_id(session), session.scalar(_FIRST_PENDING)))
        return list(islice(filter(is_unmet, topics), _UNMET_TOPICS))

    def look_up(self, session: Session, conversation_id: int, words: str) -> list[Suggestion]:
        """Saved replies that hold these words, for a moderator who knows which one they want."""
        conversation = conversation_by_id(session, conversation_id)
        reader = self._reader(session, conversation, unanswered(session, conversation_id))
        return list(islice(self._offers(session, catalogue.found(session, words), reader, {}), _LOOKED_UP))

    def complete(
        self,
        session: Session,
        text: str,
        variety: str | None = None,
        conversation_id: int | None = None,
        *,
        answering: bool = True,
    ) -> Completion:
        thread: list[str] = []
        if conversation_id:
            conversation = conversation_by_id(session, conversation_id)
            variety = variety or variety_to_write_in(conversation.evidence or {})
            said = select(Original.text).join(Message).where(Message.conversation_id == conversation_id)
            said = said.where(Message.origin != Origin.BROADCAST)
            thread = list(session.scalars(said.order_by(Message.id.desc()).limit(_THREAD_MESSAGES)))[::-1]
        written = session.scalar(_LATEST_REPLY), catalogue.RepliesEdition.load(session).token
        team = self._team_words.get(session, written) if answering else None
        predictor = self._models.predictor(session)
        return Completion(
            predictor.complete(text, variety, thread=thread, team=team, answering=answering),
            predictor.continuation(
                text, variety, thread=thread, team=team, answering=answering, confident=True
            ),
        )

    def _in_danger(self, session: Session, reader: _Reader, scores: dict[int, float]) -> Advice:
        """Helplines, then any reply that is all but certain, and always room for one that listens."""
        from services.language.meaning.matcher import SURE_SCORE

        helplines = sorted(_with_purpose(session, Purpose.HELPLINE), key=lambda r: -scores.get(r.id, 0))
        sure = _best_first(session, {n: score for n, score in scores.items() if score >= SURE_SCORE}, reader)
        helping = _distinct(self._offers(session, [*helplines, *sure], reader, scores), SHOWN)
        neutral = self._offers(session, _with_purpose(session, Purpose.NEUTRAL), reader, scores)
        offers = _distinct(chain(helping[: SHOWN - 1], islice(neutral, _LISTENING), helping), SHOWN)
        return Advice(offers, [], fits=bool(helping), urgent=True)

    def _guesses(self, session: Session, reader: _Reader, scores: dict[int, float]) -> list[Suggestion]:
        near = _best_first(session, {n: score for n, score in scores.items() if score >= _FAINTEST}, reader)
        return _distinct(self._offers(session, near, reader, scores), _GUESSES)

    def _rank(self, session: Session, messages: Sequence[Message]) -> "Ranked":
        """Nothing waits for the encoder: until it has read these and the examples, the pack does alone."""
        current = catalogue.RepliesEdition.load(session).token, edition(session)
        ranking = self._ranking.get(session, current)
        encoded = self._encoded_matcher.if_current(session, current) if self._encoder.is_running else None
        return ranking.rank(session, messages, _CANDIDATES, encoded)

    def _reader(self, session: Session, conversation: Conversation, asked: list[Message]) -> _Reader:
        weights = conversation.evidence or {}
        moods = [message.corrected_sentiment or message.sentiment for message in asked]
        # A thread may be opened before the worker has reached it.
        if waiting := [message.screened_text for message in asked if message.variety is None]:
            for analysis in self._models.analyser(session).analyse(waiting):
                weights = evidence.added(weights, analysis.evidence)
                moods.append(analysis.sentiment)
        return _Reader(variety_to_write_in(weights), conversation.urgent or "negative" in moods)

    def _offers(
        self, session: Session, replies: Iterable[SavedReply], reader: _Reader, scores: dict[int, float]
    ) -> Iterator[Suggestion]:
        for reply in replies:
            if wording := wording_for(reply.wordings, reader.variety):
                variety, text = wording
                if not (reader.distressed and self._is_cheerful(session, reply, text)):
                    score = round(scores.get(reply.id, 0), 3)
                    english, unchecked = reply.wordings.get(ENGLISH), variety in reply.unchecked
                    yield Suggestion(reply.id, reply.title, text, english, variety, score, unchecked)

    def _is_cheerful(self, session: Session, reply: SavedReply, text: str) -> bool:
        """Teams forget to mark replies, so the model reads them too."""
        if reply.cheerful or reply.purpose == Purpose.HELPLINE:
            return reply.cheerful
        tone = self._models.wording_analyses(session)(text)
        return tone.sentiment == "positive" and tone.sentiment_confidence >= _SURELY_POSITIVE

    def _new_ranking(self, session: Session) -> "Ranking":
        from services.saved_replies.ranking import Ranking

        return Ranking(session, self._models.lexicon(session))

    def _new_encoded_matcher(self, session: Session) -> "EncodedMatcher | None":
        from services.saved_replies.ranking import EncodedMatcher

        return EncodedMatcher.once_encoded(session, self._models.lexicon(session), self._encoder)

    def _new_topics(self, session: Session) -> list["Topic"]:
        from services.saved_replies.topics import lately_asked

        return lately_asked(session, self._models.lexicon(session))

    def _new_team_words(self, session: Session) -> "TeamWords":
        from services.language.prediction import TeamWords

        return TeamWords(lately_sent(session), session.scalars(select(SavedReply.wordings)))


def _best_first(session: Session, scores: dict[int, float], reader: _Reader) -> list[SavedReply]:
    replies = session.scalars(select(SavedReply).where(SavedReply.id.in_(scores))) if scores else ()
    return sorted(replies, key=lambda reply: (-scores[reply.id], reader.variety not in reply.wordings))


def _distinct(offers: Iterable[Suggestion], most: int) -> list[Suggestion]:
    by_text: dict[str, Suggestion] = {}
    for offer in offers:
        by_text.setdefault(offer.text, offer)
        if len(by_text) == most:
            break
    return list(by_text.values())


def _with_purpose(session: Session, purpose: Purpose) -> list[SavedReply]:
    query = select(SavedReply).where(SavedReply.purpose == purpose).order_by(SavedReply.id)
    return list(session.scalars(query.limit(_CANDIDATES)))
