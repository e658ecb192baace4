"""Keeping up to date which values analysts may see beside a pseudonym. `rare_mixes` has the rule.

A new value is hidden until it has been judged, so a delay here never shows anything new.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import exists, or_, select, update
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.database import Database
from models.fields import IS_UNJUDGED, FieldValue
from services.contacts.fields import FieldsToken
from services.core.erasures import latest_erasure
from services.core.state import JobState

_AT_LEAST_EVERY = timedelta(hours=1)  # people grow older, and retention deletes some

_verdict = batch_of(
    FieldValue.contact_id, FieldValue.field, FieldValue.value, FieldValue.born, FieldValue.disclosed
)
_off_the_list = _verdict.c.born.is_(None) & _verdict.c.value.is_(None)
# A value that has changed since it was read is left for the next time.
_RECORD = (
    update(FieldValue)
    .where(FieldValue.contact_id == _verdict.c.contact_id, FieldValue.field == _verdict.c.field)
    .where(or_(FieldValue.born == _verdict.c.born, FieldValue.value == _verdict.c.value, _off_the_list))
    .values(disclosed=_verdict.c.disclosed, judged=True)
)


class Judged(JobState):
    key = "disclosure"
    at: datetime | None = None
    erasure: datetime | None = None


def refresh(database: Database) -> bool:
    """Return whether there was anything to do."""
    with database.reading() as session:
        if not _is_due(session):
            return False
        from services.insights.rare_mixes import Verdicts  # NumPy would slow the server's start

        done, verdicts = Judged(at=now(), erasure=latest_erasure(session)), Verdicts(session)
    for some in verdicts.changes():
        database.transact(partial(_record, verdicts=some))
    with database.writing() as session:
        done.save(session)
        FieldsToken.renew(session)  # so that no process still keeps the values of someone who was erased
    return True


def _is_due(session: Session) -> bool:
    last = Judged.load(session)
    is_old = not last.at or abs(now() - last.at) > _AT_LEAST_EVERY or last.erasure != latest_erasure(session)
    any_value = exists(FieldValue.contact_id)
    return bool(session.scalar(select(any_value if is_old else any_value.where(IS_UNJUDGED))))


def _record(session: Session, verdicts: Sequence[Sequence[object]]) -> None:
    run_batch(session, _RECORD, verdicts)
    FieldsToken.renew(session)
