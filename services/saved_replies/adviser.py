"""Suggested replies, and next words, in a contact's own variety."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.database import Database
from models.log import Conversation, Message
from models.outbox import Reply
from models.private import Original
from models.saved_replies import SavedReply
from services.contacts.conversations import conversation_by_id
from services.contacts.wordings import variety_to_write_in, wording_for
from services.language.variety import evidence
from services.packs.live import LiveModels, edition
from services.saved_replies import catalogue
from services.saved_replies.cache import BackgroundCache
from services.saved_replies.catalogue import Purpose
from services.saved_replies.past_replies import lately_sent
from services.saved_replies.ranking import unanswered

if TYPE_CHECKING:
    from services.language.prediction import TeamWords
    from services.saved_replies.ranking import Ranking

SHOWN = 3
_LOOKED_UP = 8
_CANDIDATES = 24  # some have no wording that this contact may be sent
_THREAD_MESSAGES = 8
_SURELY_POSITIVE = 0.75
_STAND_IN = 0.5
_LATEST_REPLY = select(func.max(Reply.message_id))


class Suggestion(NamedTuple):
    reply_id: int
    text: str
    variety: str
    score: float
    unchecked: bool


class Advice(NamedTuple):
    suggestions: list[Suggestion]
    fits: bool  # false when these are only the neutral replies


class Completion(NamedTuple):
    words: list[str]
    continuation: str


class _Reader(NamedTuple):
    """The person for whom a wording is chosen."""

    variety: str
    distressed: bool


class Adviser:
    def __init__(self, database: Database, models: LiveModels) -> None:
        self._models = models
        self._ranking = BackgroundCache(database, self._new_ranking, patience=2, rest=0)
        self._team_words = BackgroundCache(database, self._new_team_words, patience=0.005, rest=50)

    def advise(self, session: Session, conversation_id: int) -> Advice:
        conversation = conversation_by_id(session, conversation_id)
        asked = unanswered(session, conversation_id)
        reader = self._reader(session, conversation, asked)
        ranking = self._ranking.get(session, (catalogue.RepliesEdition.load(session).token, edition(session)))
        scores = ranking.rank(session, [message.text for message in asked], _CANDIDATES)

        matches = session.scalars(select(SavedReply).where(SavedReply.id.in_(scores)))
        best_first = sorted(matches, key=lambda r: (-scores[r.id], reader.variety not in r.wordings))
        helplines = _with_purpose(session, Purpose.HELPLINE) if conversation.urgent else []
        helplines.sort(key=lambda reply: -scores.get(reply.id, 0))
        fitting = self._offers(session, chain(helplines, best_first), reader, scores)
        first = list(islice(fitting, 1))
        # Runners-up may not fit by themselves, so they do not stand in for a far better match.
        if first and not helplines and first[0].score < _STAND_IN * max(scores.values()):
            first, fitting = [], iter(())
        neutral = self._offers(session, _with_purpose(session, Purpose.NEUTRAL), reader, scores)
        offers: dict[str, Suggestion] = {}
        for offer in chain(first, fitting, neutral):
            offers.setdefault(offer.text, offer)
            if len(offers) == SHOWN:
                break
        return Advice(list(offers.values()), fits=bool(first))

    def look_up(self, session: Session, conversation_id: int, words: str) -> list[Suggestion]:
        """Saved replies that hold these words, for a moderator who knows which one they want."""
        conversation = conversation_by_id(session, conversation_id)
        reader = self._reader(session, conversation, unanswered(session, conversation_id))
        return list(islice(self._offers(session, catalogue.found(session, words), reader, {}), _LOOKED_UP))

    def complete(
        self, session: Session, text: str, variety: str | None = None, conversation_id: int | None = None
    ) -> Completion:
        thread: list[str] = []
        if conversation_id:
            conversation = conversation_by_id(session, conversation_id)
            variety = variety or variety_to_write_in(conversation.evidence or {})
            said = select(Original.text).join(Message).where(Message.conversation_id == conversation_id)
            thread = list(session.scalars(said.order_by(Message.id.desc()).limit(_THREAD_MESSAGES)))[::-1]
        team = self._team_words.get(session, session.scalar(_LATEST_REPLY))
        predictor = self._models.predictor(session)
        return Completion(
            predictor.complete(text, variety, thread=thread, team=team),
            predictor.continuation(text, variety, thread=thread, team=team, confident=True),
        )

    def _reader(self, session: Session, conversation: Conversation, asked: list[Message]) -> _Reader:
        weights = conversation.evidence or {}
        moods = [message.corrected_sentiment or message.sentiment for message in asked]
        # A thread may be opened before the worker has reached it.
        if waiting := [message.text for message in asked if message.variety is None]:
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
                    yield Suggestion(reply.id, text, variety, score, variety in reply.unchecked)

    def _is_cheerful(self, session: Session, reply: SavedReply, text: str) -> bool:
        """Teams forget to mark replies, so the model reads them too."""
        if reply.cheerful or reply.purpose == Purpose.HELPLINE:
            return reply.cheerful
        [tone] = self._models.analyser(session).analyse([text])
        return tone.sentiment == "positive" and tone.sentiment_confidence >= _SURELY_POSITIVE

    def _new_ranking(self, session: Session) -> "Ranking":
        from services.saved_replies.ranking import Ranking

        return Ranking(session, self._models.lexicon(session))

    def _new_team_words(self, session: Session) -> "TeamWords":
        from services.language.prediction import TeamWords

        return TeamWords(lately_sent(session))


def _with_purpose(session: Session, purpose: Purpose) -> list[SavedReply]:
    query = select(SavedReply).where(SavedReply.purpose == purpose).order_by(SavedReply.id)
    return list(session.scalars(query.limit(_CANDIDATES)))
