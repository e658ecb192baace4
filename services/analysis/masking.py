"""Hiding names in stored messages. Until that is done for a message, analysts and learning cannot read it."""

import logging
import math
import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, case, func, select, update
from sqlalchemy.orm import Session

from models.base import unindexed
from models.batch import batch_of, run_batch
from models.database import Database
from models.leader_lock import is_held
from models.log import MaskingTurn, Message, Origin, Pending, latest_message_id
from services.analysis import remasking
from services.analysis.batches import Batches, in_standard_spellings, reindex
from services.analysis.originals import Rescreened, rescreened
from services.analysis.remasking import Remasking
from services.analysis.stages import ANY_MESSAGES, run_stage, within_limit
from services.core.background_jobs import ANALYSIS_LOCK
from services.core.preferences import Identity
from services.language.masking.rules import may_hold_an_address
from services.packs.live import LiveModels
from services.saved_replies.lessons import relearn
from services.search import indexed_words

log = logging.getLogger(__name__)

# Together they keep a batch to about a tenth of a second, which is how long an emergency may wait for it.
BATCH_SIZE = 200
_MOST_CHARACTERS = 15_000
_CHECK_SECONDS = 0.4
_PATIENCE_SECONDS = 60  # a line that is starting, or is in a rush, may mask nothing for a while

_WAITING = Message.masking > MaskingTurn.FAILED
_CLAIM = (
    ANY_MESSAGES.add_columns(Message.provider_id)
    .where(_WAITING, func.coalesce(Message.pending, Pending.CHECKED) != Pending.LIVE)
    .order_by(Message.masking.desc(), Message.id.desc())
    .limit(BATCH_SIZE)
)

_masked = batch_of(
    Message.id, Message.screened_text, Message.text, Message.with_names, Message.normalised,
    Message.masked_provider_id,
)  # fmt: skip
# A message that was edited in the meantime no longer matches, and stays in the queue.
_WRITE = (
    update(Message)
    .where(Message.id == _masked.c.id, Message.screened_text == _masked.c.screened_text)
    .values(
        masking=None,
        text=_masked.c.text,
        with_names=_masked.c.with_names,
        normalised=case(
            (Message.normalised.is_not(None), func.coalesce(_masked.c.normalised, Message.normalised))
        ),
        masked_provider_id=_masked.c.masked_provider_id,
    )
    .returning(Message.id, Message.variety, Message.text, Message.with_names)
)


class _Result(NamedTuple):
    row: Row[Any]
    screened: Rescreened
    text: str | None  # None if it broke the recogniser
    normalised: str | None  # None if the stored one still holds


class Masker:
    def __init__(self, database: Database, models: LiveModels) -> None:
        self._database = database
        self._models = models
        self._has_retried = False

    def mask_next(self, up_to: int | None = None) -> int:
        """Do one batch, live messages first and newest first. Return its size, or 0 if nothing is left."""
        if not self._has_retried:
            _retry_failures(self._database)
            self._has_retried = True
        has_advanced = remasking.advance(self._database)
        return run_stage(self._database, _NameMasking(self._models, up_to)) or has_advanced


def count_waiting(session: Session, up_to: int | None = None) -> int:
    waiting = select(func.count()).where(_WAITING)
    return session.scalar(waiting if up_to is None else waiting.where(unindexed(Message.id) <= up_to)) or 0


def finish_masking(database: Database) -> int:
    """For work that needs every message so far. Returns the id of the last.

    It waits while a running line is masking them, and otherwise masks them itself, which takes 150 MB.
    """
    with database.reading() as session:
        last = latest_message_id(session)

    def left() -> int:
        with database.reading() as session:
            return count_waiting(session, last)

    before, give_up_at = None, math.inf
    while (count := left()) and is_held(database, ANALYSIS_LOCK):
        if count != before:
            before, give_up_at = count, time.monotonic() + _PATIENCE_SECONDS
        elif time.monotonic() > give_up_at:
            break
        time.sleep(_CHECK_SECONDS)
    batches = Batches(database)
    masker = Masker(database, batches.models)
    while masker.mask_next(last) or left():
        batches.check_for_danger()
    return last


def _retry_failures(database: Database) -> None:
    with database.reading() as session:
        failed = session.scalars(select(Message.id).where(Message.masking == MaskingTurn.FAILED)).all()
    for start in range(0, len(failed), BATCH_SIZE):
        with database.writing() as session:
            _queue(session, failed[start : start + BATCH_SIZE], MaskingTurn.HISTORY)


class _NameMasking:
    def __init__(self, models: LiveModels, up_to: int | None) -> None:
        self._models = models
        self._figures: tuple[str, ...] = ()
        self.claim = _CLAIM if up_to is None else _CLAIM.where(unindexed(Message.id) <= up_to)

    def predict(self, session: Session, rows: Sequence[Row[Any]]) -> list[_Result]:
        if not (rows := within_limit(rows, _MOST_CHARACTERS)):
            return []
        self._figures = Remasking.load(session).figures
        screened = rescreened(session, rows)
        hidden = _without_names({each.text for each in screened}, self._figures)
        texts = [hidden.get(each.text) for each in screened]
        changed = [None if text == row.text else text for row, text in zip(rows, texts, strict=True)]
        spellings = in_standard_spellings(self._models.analyser(session), [*filter(None, changed)])
        normalised = (text and spellings[text] for text in changed)
        return [*map(_Result, rows, screened, texts, normalised)]

    def write(self, session: Session, results: list[_Result]) -> None:
        if Remasking.load(session).figures != self._figures:
            return
        done = [result for result in results if result.text is not None]
        identity = Identity.load(session)
        written = run_batch(session, _WRITE, [_values(result, identity) for result in done])
        ids = {row.id for row in written}
        before = {row.id: (row.text, row.with_names) for row, *_ in done}
        # Analysis indexes those that it has yet to reach.
        changed = [row for row in written if row.variety and (row.text, row.with_names) != before[row.id]]
        reindex(session, {row.id: indexed_words(row.text, row.with_names) for row in changed})
        relearn(session, ids)
        halves = {result.screened.first_half for result in done} - {None, *ids}
        _queue(session, halves, MaskingTurn.LIVE)
        _queue(session, {result.row.id for result in results if result.text is None}, MaskingTurn.FAILED)


def _without_names(texts: Collection[str], figures: Iterable[str]) -> dict[str, str]:
    """A text that breaks the recogniser is left out, and holds up no other."""
    from services.language.masking.names import starter_recogniser

    recogniser = starter_recogniser()
    try:
        return dict(zip(texts, recogniser.masked([*texts], figures), strict=True))
    except Exception:
        if len(texts) > 1:
            return {key: value for text in texts for key, value in _without_names([text], figures).items()}
        log.exception("masking.failed")
        return {}


def _values(result: _Result, identity: Identity) -> tuple[object, ...]:
    row, screened, text, normalised = result
    telling = row.origin == Origin.IMPORTED and may_hold_an_address(row.provider_id or "")
    return (
        row.id,
        row.with_names or row.text,
        text,
        screened.text if screened.text != text else None,
        normalised,
        identity.hashed("provider id", row.provider_id) if telling else None,
    )


def _queue(session: Session, ids: Collection[int | None], turn: MaskingTurn) -> None:
    if ids:
        session.execute(update(Message).where(Message.id.in_(ids)).values(masking=turn))
