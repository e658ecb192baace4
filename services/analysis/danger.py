"""The danger model's look at live messages. It is quick, and comes before any other analysis."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, update
from sqlalchemy.orm import Session

from models.base import unindexed
from models.batch import batch_of, run_batch
from models.database import UNAVAILABLE
from models.log import Kind, Message, Pending
from services.analysis.stages import CLAIM, is_news
from services.danger.earlier import earlier_texts
from services.danger.flags import raise_alarms
from services.danger.second_look import second_look
from services.follow_ups.unread import treat_as_ordinary
from services.language.danger import Alarm
from services.packs.live import LiveModels

log = logging.getLogger(__name__)

_checked = batch_of(Message.id, Message.text)
# A message that was edited in the meantime no longer matches, and is looked at again.
_PASS_ON = (
    update(Message)
    .where(Message.id == _checked.c.id, Message.text == _checked.c.text)
    .where(unindexed(Message.pending) == Pending.LIVE)
    .values(pending=Pending.CHECKED)
    .returning(Message.id)
)


class _Screening(NamedTuple):
    id: int
    text: str
    alarm: Alarm | None
    is_an_answer: bool


class DangerCheck:
    size = 500
    # Newest first, so that a new emergency never waits for a backlog. Given `=` in place of a range,
    # PostgreSQL may walk the whole log by id when a backlog has just gone.
    claim = (
        CLAIM.where(Message.pending.between(Pending.LIVE, Pending.LIVE))
        .order_by(Message.pending.desc(), Message.id.desc())
        .limit(size)
    )

    def __init__(self, models: LiveModels) -> None:
        self._models = models

    def predict(self, session: Session, rows: Sequence[Row[Any]]) -> list[_Screening]:
        texts = {row.id: row.text for row in rows if is_news(row)}
        earlier = earlier_texts(session, texts)
        try:
            found = second_look(session, self._models, [*texts.values()], [earlier[each] for each in texts])
        except UNAVAILABLE:
            raise
        except Exception:  # the phrases have had their look, and analysis must go on
            log.exception("analysis.no_second_look")
            found = []
        alarms = dict(zip(texts, found, strict=False))
        return [_Screening(row.id, row.text, alarms.get(row.id), row.kind == Kind.ANSWER) for row in rows]

    def write(self, session: Session, screenings: list[_Screening]) -> None:
        passed = {number for (number,) in run_batch(session, _PASS_ON, [(s.id, s.text) for s in screenings])}
        alarms = {s.id: s.alarm for s in screenings if s.alarm and s.id in passed}
        for screening in screenings:
            if screening.is_an_answer and screening.id in alarms:
                treat_as_ordinary(session, screening.id)
        raise_alarms(session, alarms)
