"""Claiming a batch of unanalysed messages, and writing what the models make of them."""

import logging
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Row, delete, insert, null, select, update
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.database import Database
from models.log import Kind, Message, Origin, Pending
from models.search import search_index
from services.analysis.conversations import MessageEvidence, update_conversations
from services.analysis.danger import DangerCheck
from services.analysis.stages import CLAIM, is_news, run_stage
from services.language.analyser import Analyser, TextAnalysis
from services.language.varieties import UNDETERMINED
from services.packs.live import LiveModels
from services.search import indexed_words

log = logging.getLogger(__name__)

BATCH_SIZE = 300  # keeps the write under about 20 ms
_REMEMBERED_WORDS = 40_000  # 150,000 would take 70 MB more, and analyse a little faster

_answers = batch_of(
    Message.id, Message.text, Message.pack, Message.normalised, Message.variety, Message.variety_confidence,
    Message.sentiment, Message.sentiment_confidence,
)  # fmt: skip
# A message that was edited in the meantime no longer matches, and stays in the queue.
_WRITE_ANSWERS = (
    update(Message)
    .where(Message.id == _answers.c.id, Message.text == _answers.c.text, Message.pending != Pending.LIVE)
    .values({"pending": null(), **{c.key: c for c in _answers.c if c.key not in ("id", "text")}})
    .returning(Message.id)
)

_stored = attrgetter("normalised", "variety", "variety_confidence", "sentiment", "sentiment_confidence")

_ids = batch_of(Message.id)
_UNINDEX = delete(search_index).where(search_index.c.rowid.in_(select(_ids)))
_words = batch_of(Message.id, Message.text)
_INDEX = insert(search_index).from_select(["rowid", "words"], select(_words))


class _Result(NamedTuple):
    """All that is written of one message."""

    id: int
    answer: tuple[object, ...]
    words: str | None  # to index, the first time that it is analysed
    evidence: MessageEvidence | None
    stale: int | None  # its conversation, if an edit or a newer pack has undone its earlier answer


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.models = LiveModels(_REMEMBERED_WORDS)

    def analyse_next(self) -> int:
        """Check every live message for danger, then analyse a batch. Return the batch's size."""
        self.check_for_danger()
        return run_stage(self._database, _FullAnalysis(self.models))

    def check_for_danger(self) -> None:
        while run_stage(self._database, DangerCheck(self.models)) == DangerCheck.size:
            pass


class _FullAnalysis:
    claim = (
        CLAIM.where(Message.pending != Pending.LIVE).order_by(Message.pending, Message.id).limit(BATCH_SIZE)
    )

    def __init__(self, models: LiveModels) -> None:
        self._models = models

    def predict(self, session: Session, rows: Sequence[Row[Any]]) -> list[_Result]:
        analyser, pack = self._models.analyser(session), self._models.pack(session).version
        # These models keep no words, so they read the names too: a dialect word may have passed for one.
        analyses = _analysed(analyser, [row.with_names or row.text for row in rows])
        spellings = in_standard_spellings(analyser, [row.text for row in rows if row.with_names])
        return [
            _result(row, analysis, spellings[row.text] if row.with_names else None, pack)
            for row, analysis in zip(rows, analyses, strict=True)
        ]

    def write(self, session: Session, results: list[_Result]) -> None:
        written = {number for (number,) in run_batch(session, _WRITE_ANSWERS, [r.answer for r in results])}
        results = [result for result in results if result.id in written]
        reindex(session, {r.id: r.words for r in results if r.words is not None})
        update_conversations(
            session, [r.evidence for r in results if r.evidence], {r.stale for r in results if r.stale}
        )


def reindex(session: Session, words: Mapping[int, str]) -> None:
    run_batch(session, _UNINDEX, zip(words))
    run_batch(session, _INDEX, words.items())


def in_standard_spellings(analyser: Analyser, texts: list[str]) -> dict[str, str]:
    analyses = zip(texts, _analysed(analyser, texts), strict=True)
    return {text: analysis.normalised if analysis else text for text, analysis in analyses}


def _analysed(analyser: Analyser, texts: list[str]) -> Sequence[TextAnalysis | None]:
    """A message that breaks the models gets no answer, and holds up no other."""
    try:
        return analyser.analyse(texts) if texts else []
    except Exception:
        if len(texts) > 1:
            return [_analysed(analyser, [text])[0] for text in texts]
        log.exception("analysis.failed")
        return [None]


def _result(row: Row[Any], analysis: TextAnalysis | None, without_names: str | None, pack: str) -> _Result:
    if row.kind == Kind.ANSWER:
        return _Result(row.id, (row.id, row.text, pack, None, None, None, None, None), None, None, None)
    normalised, *stored = _stored(analysis) if analysis else (row.text, UNDETERMINED, None, None, None)
    evidence = stale = None
    if analysis and is_news(row):
        sentiment = None if row.origin == Origin.IMPORTED else analysis.sentiment
        evidence = MessageEvidence(row.conversation_id, analysis.evidence, sentiment)
    if analysis and row.pack and row.variety != analysis.variety:
        stale = row.conversation_id
    words = indexed_words(row.text, row.with_names) if row.variety is None else None
    return _Result(
        row.id, (row.id, row.text, pack, without_names or normalised, *stored), words, evidence, stale
    )
