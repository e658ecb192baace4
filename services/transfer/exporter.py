"""The log as a file. The server runs this module as a child, and passes on what it writes."""

import asyncio
import sys
from collections.abc import AsyncGenerator, Iterator, Sequence
from typing import Any, Literal

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from models.database import Database
from models.learning import Answer
from models.log import IS_MASKED
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.contacts.fields import find_field
from services.core.errors import NotFound, Unavailable
from services.core.processes import child_process, join_parent
from services.insights import disclosure
from services.insights.episodes import episode_named
from services.insights.selection import (
    MessageSelection,
    answer_to,
    answers_of,
    disclosed,
    disclosed_fields,
    log,
    selected,
)
from services.questions.catalogue import custom_questions, find_question
from services.tables import WRITERS
from services.tables.log_columns import FIELD_PREFIX

MAX_RUNNING = 2
NICENESS = 10
_MOST_UNMASKED = 20_000  # which an export would wait for
_ROWS_AT_ONCE = 5000
_CHUNK_BYTES = 2**16

_running = 0


class Export(MessageSelection):
    format: Literal["csv", "xlsx", "jsonl"] = "csv"


def note_export(session: Session, export: Export, actor: Actor | None) -> None:
    """Refuses what does not exist, such as an episode: a slip of the keys would give an empty file."""
    if export.episode:
        episode_named(session, export.episode)
    for key, groups in export.chosen_groups().items():
        field = find_field(session, key, counted=True)
        if not set(groups) <= set(field.groups):
            raise NotFound(f"{field.name} has no such group. The dashboard's filter shows how each is spelt.")
    if export.code:
        key, _, code = export.code.partition(":")
        if code not in answers_of(find_question(session, key)):
            raise NotFound(f"{key} has no such answer. The dashboard's filter shows how each is spelt.")
    filters = export.model_dump(mode="json", exclude_defaults=True, exclude={"word", "spelling", "read_as"})
    audit(session, actor, "exported the log", ", ".join(f"{name} {value}" for name, value in filters.items()))


def log_table(database: Database, selection: MessageSelection) -> tuple[list[str], Iterator[Sequence[Any]]]:
    """The columns of message_log, each custom question's answer and its source, and fields. Oldest first."""
    from services.analysis.masking import finish_masking  # the models are slow to import

    columns: list[Any] = list(log)
    last_masked = finish_masking(database)
    disclosure.refresh(database)
    with database.reading() as session:
        for question in custom_questions(session):
            source = case((Answer.corrected.is_not(None), "person"), (Answer.predicted.is_not(None), "model"))
            of_message = select(source).where(Answer.message_id == log.id, Answer.question == question.key)
            columns += [
                answer_to(question.key).label(question.key),
                of_message.scalar_subquery().label(f"{question.key}_source"),
            ]
        columns += [
            disclosed(session, key).label(f"{FIELD_PREFIX}{key}") for key in disclosed_fields(session)
        ]
        query = selected(session, selection, *columns).where(log.id <= last_masked)
        query = query.order_by(log.id).limit(_ROWS_AT_ONCE)

    def rows() -> Iterator[Sequence[Any]]:
        last = 0
        while True:
            # A transaction for each batch, so that a slow reader does not keep SQLite's log from emptying.
            with database.reading() as session:
                batch = session.connection().execute(query.where(log.id > last)).all()
            yield from filter(selection.keeps, batch)
            if len(batch) < _ROWS_AT_ONCE:
                return
            last = batch[-1].id

    return [column.name for column in columns], rows()


async def streamed(database: Database, export: Export) -> AsyncGenerator[bytes]:
    """The file, in pieces. It ends with an error, and never quietly, if it is not whole."""
    global _running
    await database.read(_refuse_a_long_wait)
    if _running >= MAX_RUNNING:
        raise Unavailable("Two exports are already running. Try again when one has finished.")
    _running += 1
    try:
        selection = export.model_dump_json()
        async with child_process(__name__, database.url, selection, stdout=asyncio.subprocess.PIPE) as child:
            assert child.stdout
            yield b""  # it has started, though a narrow selection may be slow to find its first row
            while chunk := await child.stdout.read(_CHUNK_BYTES):
                yield chunk
            if await child.wait():
                raise Unavailable("The export failed. Try again, or run `oletalk export` to see why.")
    finally:
        _running -= 1


def _refuse_a_long_wait(session: Session) -> None:
    if (count := session.scalar(select(func.count()).where(~IS_MASKED)) or 0) > _MOST_UNMASKED:
        raise Unavailable(f"Names are still being hidden in {count:,} messages. Try again in a few minutes.")


def main() -> None:
    database, [selection] = join_parent(niceness=NICENESS)
    export = Export.model_validate_json(selection)
    WRITERS[export.format](sys.stdout.buffer, *log_table(database, export))


if __name__ == "__main__":
    main()
