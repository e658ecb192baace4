"""Reading the vectors that the worker has stored. A new message, or a withdrawn contact's, has none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.vectors import MessageVector

if TYPE_CHECKING:
    from services.language.ml.features import Floats

_IDS_AT_ONCE = 2000


def stored_vectors(session: Session, message_ids: Sequence[int], version: str) -> dict[int, "Floats"]:
    """Those that there are, by message. `version` is that of the lexicon's `space`."""
    from services.language.meaning.space import from_bytes

    current = select(MessageVector.message_id, MessageVector.vector).where(MessageVector.version == version)
    found: dict[int, bytes] = {}
    for start in range(0, len(message_ids), _IDS_AT_ONCE):
        some = message_ids[start : start + _IDS_AT_ONCE]
        found.update(session.execute(current.where(MessageVector.message_id.in_(some))).all())
    return dict(zip(found, from_bytes([*found.values()]), strict=True))


def stored_rows(session: Session, message_ids: Sequence[int], version: str) -> "Floats":
    """A row for each message, of zeros where it has no vector."""
    from services.language.meaning.space import stacked

    found = stored_vectors(session, message_ids, version)
    return stacked([*map(found.get, message_ids)])
