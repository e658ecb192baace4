"""What the stages of analysis share: each claims waiting messages, predicts, and then writes."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Protocol, TypeVar

from sqlalchemy import Executable, Row, select
from sqlalchemy.orm import Session

from models.database import Database
from models.log import Direction, Kind, Message
from services.contacts.conversations import lock_conversations, try_locking_conversations

Result = TypeVar("Result")

_MOST_CHARACTERS = 300_000  # in a batch, so that long texts cannot keep an emergency waiting

ANY_MESSAGES = (
    select(
        Message.id, Message.conversation_id, Message.text, Message.direction, Message.kind, Message.variety
    )
    .add_columns(Message.origin, Message.danger, Message.pack, Message.with_names)
    .with_for_update(skip_locked=True, key_share=True)
)
CLAIM = ANY_MESSAGES.where(Message.pending.is_not(None))


class Stage(Protocol[Result]):
    @property
    def claim(self) -> Executable: ...

    def predict(self, session: Session, rows: Sequence[Row[Any]]) -> list[Result]:
        """A result for each row that it takes. Slow work belongs here, as intake waits during the write."""

    def write(self, session: Session, results: list[Result]) -> None: ...


def run_stage(database: Database, stage: Stage[Result]) -> int:
    """Do one batch, and return its size."""
    # On PostgreSQL the claim's row locks keep other workers away until the answers are written.
    # On SQLite there is one worker, which must not keep the write lock while it predicts.
    one_worker = bool(database.file)
    with database.reading() if one_worker else database.writing() as session:
        rows = within_limit(session.connection().execute(stage.claim).all(), _MOST_CHARACTERS)
        results, conversations = stage.predict(session, rows), {row.conversation_id for row in rows}
        if not results:
            return 0
        # Conversations are locked before messages, so to wait for one it must first let the claim go.
        if not one_worker and try_locking_conversations(session, conversations):
            stage.write(session, results)
            return len(results)
    with database.writing() as session:
        lock_conversations(session, conversations)
        stage.write(session, results)
    return len(results)


def within_limit(rows: Sequence[Row[Any]], characters: int) -> Sequence[Row[Any]]:
    fitting = sum(total <= characters for total in accumulate(len(row.text) for row in rows))
    return rows[: max(fitting, 1)]


def is_news(row: Row[Any]) -> bool:
    """A contact's own words, analysed for the first time and not again by a newer pack."""
    return row.variety is None and row.direction == Direction.IN and row.kind != Kind.KEYWORD
