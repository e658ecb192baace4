"""What a person sent just before a message, in any of their conversations."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from itertools import chain, takewhile
from typing import Any

from sqlalchemy import Select, case, select
from sqlalchemy.orm import Session, aliased

from models.batch import batch_of, run_batch
from models.log import UNCOUNTED_KINDS, Conversation, Direction, Kind, Message
from models.private import Original
from services.danger.flags import WAS_FLAGGED

EARLIER_MESSAGES = 3
READ_TOGETHER = timedelta(hours=1)
_PASSED_OVER = [kind for kind in UNCOUNTED_KINDS if kind != Kind.ANSWER]  # an unread one may say anything

# Masking can take a drug for a name. But a quotation of the line's own words stays cut out, as “…”.
AS_WRITTEN = select(
    Message.id, case((Message.text.contains("…"), Message.screened_text), else_=Original.text).label("text")
).join_from(Message, Original)

_ids = select(batch_of(Message.id))
_sibling, _before = aliased(Conversation), aliased(Message)
_latest = (
    select(_before.id)
    .where(_before.conversation_id == _sibling.id, _before.id < Message.id)
    .where(_before.direction == Direction.IN, *(_before.kind != kind for kind in _PASSED_OVER))
    .order_by(_before.id.desc())
    .limit(1)
)
# One look-up for each place, so that the cost does not grow with a thread's length.
_CANDIDATES = (
    select(Message.id, Message.created_at)
    .add_columns(*(_latest.offset(place).scalar_subquery() for place in range(EARLIER_MESSAGES)))
    .join_from(Message, Conversation)
    .join(_sibling, _sibling.contact_id == Conversation.contact_id)
    .where(Message.id.in_(_ids))
)


def earlier_texts(
    session: Session, message_ids: Iterable[int], source: Select[*tuple[Any, ...]] = AS_WRITTEN
) -> defaultdict[int, list[str]]:
    """By message, oldest first. `source` selects messages' ids and texts.

    It goes back no further than the last flag, so that what a moderator has cleared is never read again.
    """
    candidates: defaultdict[int, list[int]] = defaultdict(list)
    oldest = {}
    for number, sent_at, *before in run_batch(session, _CANDIDATES, zip(message_ids)):
        candidates[number] += filter(None, before)
        oldest[number] = sent_at - READ_TOGETHER
    wanted = source.add_columns(Message.created_at, WAS_FLAGGED.label("flagged")).where(Message.id.in_(_ids))
    rows = {row.id: row for row in run_batch(session, wanted, zip({*chain(*candidates.values())}))}
    texts: defaultdict[int, list[str]] = defaultdict(list)
    for number, before in candidates.items():
        known = (rows[each] for each in sorted(before, reverse=True) if each in rows)
        recent = [row for row in known if row.created_at >= oldest[number]][:EARLIER_MESSAGES]
        texts[number] = [row.text for row in takewhile(lambda row: not row.flagged, recent)][::-1]
    return texts
