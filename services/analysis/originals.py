"""Applying today's masking rules to stored messages as they were written."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Row, ScalarSelect, select
from sqlalchemy.orm import Session, aliased

from models.batch import batch_of, run_batch
from models.log import BY_THE_LINE, Direction, Message, Origin
from models.private import Original
from services.contacts.keywords import Keywords
from services.danger import quotations
from services.language.masking.rules import masked, without_split_number

_BETWEEN_HALVES = timedelta(minutes=30)

_ids = batch_of(Message.id)
_WRITTEN = (
    select(Message.id, Message.created_at, Original.text)
    .join_from(_ids, Message, Message.id == _ids.c.id)
    .join(Original)
)


def _neighbour(*, later: bool) -> ScalarSelect[int]:
    other = aliased(Message)
    theirs = select(other.id).where(
        other.conversation_id == Message.conversation_id, other.direction == Direction.IN
    )
    side, order = (
        (other.id > Message.id, other.id.asc()) if later else (other.id < Message.id, other.id.desc())
    )
    return theirs.where(side).order_by(order).limit(1).scalar_subquery()


_NEIGHBOURS = select(Message.id, _neighbour(later=False), _neighbour(later=True)).join(
    _ids, _ids.c.id == Message.id
)


class Rescreened(NamedTuple):
    text: str
    first_half: int | None = None  # the earlier message, if a number that starts there ends here


def rescreened(session: Session, rows: Sequence[Row[Any]]) -> list[Rescreened]:
    """As intake would store each now, but less any number that is split between two messages."""
    keywords = Keywords.load(session)
    written = {row.id: row for row in run_batch(session, _WRITTEN, [(row.id,) for row in rows])}
    incoming = [row for row in rows if row.id in written and row.direction == Direction.IN]
    sent = quotations.sent_in(
        session, (row.conversation_id for row in incoming if quotations.has_quotes(written[row.id].text))
    )
    with_digits = [(row.id,) for row in incoming if any(map(str.isdecimal, written[row.id].text))]
    neighbours = {number: others for number, *others in run_batch(session, _NEIGHBOURS, with_digits)}
    others = {other for pair in neighbours.values() for other in pair if other} - written.keys()
    written |= {row.id: row for row in run_batch(session, _WRITTEN, zip(others))}

    def beside(number: int, other: int | None) -> str:
        is_near = (
            other in written
            and abs(written[other].created_at - written[number].created_at) <= _BETWEEN_HALVES
        )
        return keywords.without_prefix(written[other].text) if is_near else ""

    def one(row: Row[Any]) -> Rescreened:
        text = written[row.id].text if row.id in written else row.with_names or row.text
        if row.origin in (Origin.PERSON, *BY_THE_LINE):
            return Rescreened(masked(text))
        own = keywords.without_prefix(quotations.own_words(text, sent[row.conversation_id]).text)
        before, after = neighbours.get(row.id, (None, None))
        _, rest = without_split_number(beside(row.id, before), own)
        text, _ = without_split_number(rest, beside(row.id, after))
        return Rescreened(masked(text), before if rest != own else None)

    return [*map(one, rows)]
