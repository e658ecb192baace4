"""Having each custom question's model answer its messages: new ones first, then history, newest first."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import Row, delete, exists, insert, select, update
from sqlalchemy.orm import Session

from models.base import unindexed
from models.batch import batch_of, run_batch
from models.database import Database
from models.leader_lock import LeaderLock
from models.learning import Answer, CustomQuestion
from models.log import IS_MASKED, MaskingTurn, Message, latest_message_id
from services.packs.files import read_part
from services.packs.live import LiveModels, team_dictionary
from services.questions.catalogue import Question, joined_codes, question_from
from services.questions.samples import WRITTEN_BY_THE_AUDIENCE, in_episodes
from services.vectors.stored import stored_rows

if TYPE_CHECKING:
    from services.language.meaning.classifier import Classifier
    from services.language.meaning.lexicon import Lexicon
    from services.language.ml.features import Floats

log = logging.getLogger(__name__)

IDS_AT_ONCE = 500
_LATE_IDS = 1000
"""On PostgreSQL a message can be committed after others with higher ids, so this many are looked at again."""

_new = batch_of(Answer.message_id, Answer.question, Answer.predicted, Answer.confidence, Answer.model)
_its_answer = (Answer.message_id == _new.c.message_id, Answer.question == _new.c.question)
_STORE = (
    update(Answer)
    .where(*_its_answer)
    .values(predicted=_new.c.predicted, confidence=_new.c.confidence, model=_new.c.model),
    insert(Answer).from_select(
        list(_new.c.keys()), select(_new).where(~select(Answer.message_id).where(*_its_answer).exists())
    ),
)


def lexicon_of(session: Session, models: LiveModels) -> "Lexicon":
    from services.language.meaning.lexicon import Lexicon

    return Lexicon(models.pack(session), team_dictionary(session), models.analyser(session))


def labels_from(
    classifier: "Classifier", texts: Sequence[str], encoded: "Floats | None"
) -> list[tuple[str, float]]:
    """Each text's label as it is stored, under the names that the model learned, and its confidence."""
    if not classifier.several:
        return classifier.predict(texts, encoded)
    found = classifier.predict_several(texts, encoded)
    return [(joined_codes(codes), confidence) for codes, confidence in found]


class QuestionAnswerer:
    """It does nothing while another process is answering."""

    def __init__(self, database: Database, models: LiveModels | None = None) -> None:
        self._database = database
        self._models = models or LiveModels()
        self._lock = LeaderLock(database, "answering", renewed=True)
        self._edition: object = None
        self._classifiers: dict[str, Classifier] = {}

    def answer_next(self) -> bool:
        """One batch for each question. Returns whether more is waiting."""
        with self._database.reading() as session:
            questions = session.scalars(select(CustomQuestion).where(CustomQuestion.model.is_not(None))).all()
            if not questions or not self._lock.hold():
                return False
            self._load(session, questions)
            last = latest_message_id(session)
        questions = [question for question in questions if question.key in self._classifiers]
        # One question at a time goes back through history, so that analysis soon has its turn again.
        behind = next((question for question in questions if question.answered_above), None)
        return sum(self._answer(question, last, history=question is behind) for question in questions) > 0

    def answer_all(self) -> None:
        try:
            while self.answer_next():
                pass
        finally:
            self._lock.release()

    def _load(self, session: Session, questions: Sequence[CustomQuestion]) -> None:
        """A damaged model is left out until it is trained again, and holds up no other."""
        from services.language.meaning.classifier import Classifier
        from services.language.pack import DamagedPack

        models = {question.key: question.model for question in questions if question.model}
        if (current := (self._models.analyser(session), models)) != self._edition:
            lexicon = lexicon_of(session, self._models)
            self._classifiers = {}
            for key, digest in models.items():
                try:
                    self._classifiers[key] = Classifier(read_part(session, digest), lexicon)
                except DamagedPack:
                    log.exception("answering.damaged_model", extra={"question": key})
            self._edition = current

    def _answer(self, question: CustomQuestion, last: int, *, history: bool) -> bool:
        """Widen the range of ids that it has answered: upwards first, and then with `history` downwards."""
        above, to = question.answered_above, question.answered_to
        up_to = max(to, min(last, to + IDS_AT_ONCE))
        down_to = max(0, above - IDS_AT_ONCE) if history and up_to >= last else above
        with self._database.reading() as session:
            # Asked first, so that a message which is masked meanwhile is not passed over.
            new_unmasked = _any_unmasked(session, to, up_to)
            old_unmasked = _any_unmasked(session, down_to, above)
            rows = {
                *_unanswered(session, question, max(above, to - _LATE_IDS), up_to),
                *_unanswered(session, question, down_to, above),
            }
        if new_unmasked:
            up_to = to
        if old_unmasked:
            down_to = above
        if rows or (down_to, up_to) != (above, to):
            answers = self._predict(self._classifiers[question.key], [*rows]) if rows else []
            found = dict(zip(rows, answers, strict=True))
            self._database.transact(lambda session: _store(session, question, found, down_to, up_to))
        return not new_unmasked and (up_to < last or (down_to > 0 and not old_unmasked))

    def _predict(self, classifier: "Classifier", rows: list[Row[int, str]]) -> list[tuple[str, float]]:
        """A message whose vector is not ready is answered without it."""
        encoded = None
        if classifier.encoder_version:
            with self._database.reading() as session:
                encoded = stored_rows(session, [row.id for row in rows], classifier.encoder_version)
        return labels_from(classifier, [row.text for row in rows], encoded)


def _unanswered(session: Session, question: CustomQuestion, above: int, to: int) -> Sequence[Row[int, str]]:
    answered = select(Answer.message_id).where(
        Answer.message_id == Message.id, Answer.question == question.key, Answer.model == _tag(question)
    )
    among = select(Message.id, Message.text).where(Message.id > above, Message.id <= to)
    asked = in_episodes(question_from(question))
    return session.execute(among.where(WRITTEN_BY_THE_AUDIENCE, IS_MASKED, asked, ~answered.exists())).all()


def _any_unmasked(session: Session, above: int, to: int) -> bool:
    waiting = unindexed(Message.masking) > MaskingTurn.FAILED
    return bool(session.scalar(select(exists().where(Message.id > above, Message.id <= to, waiting))))


def _tag(question: CustomQuestion) -> str:
    """Every answer holds it, so it is kept short."""
    return (question.model or "")[:8]


def _store(
    session: Session,
    as_read: CustomQuestion,
    answers: dict[Row[int, str], tuple[str, float]],
    above: int,
    to: int,
) -> None:
    stored = session.get(CustomQuestion, as_read.key, with_for_update={"key_share": True})
    if not stored or _state(stored) != _state(as_read):
        return
    question = question_from(stored)
    if question.episodes:
        _withdraw_outside_episodes(session, question, above, stored.answered_above)
    stored.answered_above, stored.answered_to = above, to
    # Some may have been edited or erased while the model was running.
    texts = select(Message.id, Message.text).where(Message.id.in_([message.id for message in answers]))
    unchanged = set(session.execute(texts))
    rows = [
        (message.id, question.key, question.current(label), confidence, _tag(stored))
        for message, (label, confidence) in answers.items()
        if message in unchanged
    ]
    for statement in _STORE:
        run_batch(session, statement, rows)


def _state(question: CustomQuestion) -> tuple[object, ...]:
    return question.model, question.episodes, question.answered_above, question.answered_to


def _withdraw_outside_episodes(session: Session, question: Question, above: int, to: int) -> None:
    """The model may have answered these before the episodes were chosen or changed."""
    outside = select(Message.id).where(Message.id == Answer.message_id, ~in_episodes(question))
    given = (Answer.question == question.key, Answer.message_id > above, Answer.message_id <= to)
    stale = (*given, outside.correlate(Answer).exists())
    session.execute(delete(Answer).where(*stale, Answer.corrected.is_(None)))
    session.execute(update(Answer).where(*stale).values(predicted=None, confidence=None, model=None))
