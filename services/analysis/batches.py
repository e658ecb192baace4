"""Claiming a batch of unanalysed messages, and writing what the models make of them."""

import logging
from collections.abc import Sequence
from itertools import compress
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Row, delete, insert, null, select, update
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.database import UNAVAILABLE, Database
from models.log import Direction, Kind, Message, Origin, Pending
from models.search import search_index
from services.analysis.judging import Clue, judge
from services.language.analyser import Analyser, Analysis
from services.language.marks import folded
from services.language.varieties import UNDETERMINED
from services.live_models import LiveModels
from services.urgency import raise_alarm, second_look

log = logging.getLogger(__name__)

BATCH_SIZE = 300  # keeps the write under about 20 ms
_REMEMBERED_WORDS = 40_000  # 150,000 would take 70 MB more, and analyse a little faster

_CLAIM = (
    select(
        Message.id, Message.conversation_id, Message.text, Message.direction, Message.kind, Message.variety
    )
    .add_columns(Message.origin, Message.pending, Message.danger, Message.pack)
    .where(Message.pending.is_not(None))
    .order_by(Message.pending, Message.id)
    .limit(BATCH_SIZE)
    .with_for_update(skip_locked=True, key_share=True)
)

_answers = batch_of(
    Message.id, Message.text, Message.pack, Message.normalised, Message.variety, Message.variety_confidence,
    Message.sentiment, Message.sentiment_confidence,
)  # fmt: skip
# A message that was edited in the meantime no longer matches, and stays in the queue.
_WRITE_ANSWERS = (
    update(Message)
    .where(Message.id == _answers.c.id, Message.text == _answers.c.text, Message.pending.is_not(None))
    .values({"pending": null(), **{c.key: c for c in _answers.c if c.key not in ("id", "text")}})
    .returning(Message.id)
)

_stored = attrgetter("normalised", "variety", "variety_confidence", "sentiment", "sentiment_confidence")

_ids = batch_of(Message.id)
_UNINDEX = delete(search_index).where(search_index.c.rowid.in_(select(_ids)))
_words = batch_of(Message.id, Message.text)
_INDEX = insert(search_index).from_select(["rowid", "words"], select(_words))


class _Finding(NamedTuple):
    """All that is written of one message. It is worked out first, as intake waits during the write."""

    id: int
    answer: tuple[object, ...]
    words: str | None  # to index, the first time that it is analysed
    clue: Clue | None
    doubted: int | None  # its conversation, if an edit or a newer pack has undone its earlier answer
    alarming: bool


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.models = LiveModels(_REMEMBERED_WORDS)

    def analyse_next(self) -> int:
        """Return how many messages were waiting, up to a batch."""
        # On PostgreSQL the claim's row locks keep other workers away until the answers are written.
        # On SQLite there is one worker, which must not keep the write lock while it thinks.
        one_worker = bool(self._database.file)
        with self._database.reading() if one_worker else self._database.writing() as session:
            findings = self._findings(session)
            if not one_worker:
                _write(session, findings)
        if one_worker and findings:
            with self._database.writing() as session:
                _write(session, findings)
        return len(findings)

    def _findings(self, session: Session) -> list[_Finding]:
        analyser, pack = self.models.analyser(session), self.models.pack(session).version
        rows = session.connection().execute(_CLAIM).all()
        analyses, alarming = _analysed(analyser, [row.text for row in rows]), self._alarming(session, rows)
        return [_finding(row, a, pack, row.id in alarming) for row, a in zip(rows, analyses, strict=True)]

    def _alarming(self, session: Session, rows: Sequence[Row[Any]]) -> set[int]:
        unflagged = [row for row in rows if row.pending == Pending.LIVE and _is_news(row) and not row.danger]
        try:
            flags = second_look(session, self.models, [row.text for row in unflagged])
        except UNAVAILABLE:
            raise
        except Exception:  # the phrases have had their look, and analysis must go on
            log.exception("analysis.no_second_look")
            flags = []
        return {row.id for row in compress(unflagged, flags)}


def _is_news(row: Row[Any]) -> bool:
    """A contact's own words, analysed for the first time and not again by a newer pack."""
    return row.variety is None and row.direction == Direction.IN and row.kind != Kind.KEYWORD


def _analysed(analyser: Analyser, texts: list[str]) -> Sequence[Analysis | None]:
    """A message that breaks the models gets no answer, and holds up no other."""
    try:
        return analyser.analyse(texts) if texts else []
    except Exception:
        if len(texts) > 1:
            return [_analysed(analyser, [text])[0] for text in texts]
        log.exception("analysis.failed")
        return [None]


def _finding(row: Row[Any], analysis: Analysis | None, pack: str, alarming: bool) -> _Finding:
    stored = _stored(analysis) if analysis else (row.text, UNDETERMINED, None, None, None)
    clue = doubted = None
    if analysis and _is_news(row):
        sentiment = None if row.origin == Origin.IMPORTED else analysis.sentiment
        clue = Clue(row.conversation_id, analysis.evidence, sentiment)
    if analysis and row.pack and row.variety != analysis.variety:
        doubted = row.conversation_id
    words = folded(row.text) if row.variety is None else None
    return _Finding(row.id, (row.id, row.text, pack, *stored), words, clue, doubted, alarming)


def _write(session: Session, findings: list[_Finding]) -> None:
    written = {number for (number,) in run_batch(session, _WRITE_ANSWERS, [f.answer for f in findings])}
    findings = [finding for finding in findings if finding.id in written]
    indexed = [(f.id, f.words) for f in findings if f.words is not None]
    run_batch(session, _UNINDEX, [(number,) for number, _ in indexed])
    run_batch(session, _INDEX, indexed)
    judge(session, [f.clue for f in findings if f.clue], {f.doubted for f in findings if f.doubted})
    raise_alarm(session, [f.id for f in findings if f.alarming])
