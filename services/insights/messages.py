"""The messages behind a figure, masked, newest first."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import orjson
from pydantic import BaseModel, Field
from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from models.learning import Answer
from services.insights.figures import is_counted_by_code
from services.insights.selection import MessageSelection, disclosed, disclosed_fields, log, selected
from services.packs.live import LiveModels
from services.questions.catalogue import find_question

_ROWS_AT_ONCE = 2000
_CANDIDATES_AT_ONCE = 400


class MessageQuery(MessageSelection):
    cursor: int | None = Field(None, ge=1, le=2**62, description="`next_cursor` from the page before.")
    limit: int = Field(50, ge=1, le=1000)


class LoggedMessage(BaseModel):
    id: int
    provider_id: str | None
    created_at: datetime | None
    channel: str
    direction: str
    contact: str
    text: str | None = Field(description="Null until its names are hidden.")
    normalised: str | None
    variety: str | None
    sentiment: str | None
    status: str
    pack: str | None
    episode: str | None
    tags: list[str]
    kind: str
    origin: str
    conversation: int
    variety_source: str | None
    sentiment_source: str | None
    answers: dict[str, str] = Field(description="To the team's own questions, by key.")
    fields: dict[str, str] = Field({}, description="The contact's bands and groups, unless few share them.")


class MessagePage(BaseModel):
    items: list[LoggedMessage]
    next_cursor: int | None


def messages(session: Session, query: MessageQuery, models: LiveModels | None = None) -> MessagePage:
    found = _latest(session, query, models)
    items = {
        row.id: LoggedMessage(**row._asdict() | {"tags": orjson.loads(row.tags or "[]"), "answers": {}})
        for row in found[: query.limit]
    }
    answers = select(Answer.message_id, Answer.question, Answer.answer).where(Answer.message_id.in_(items))
    for number, question, answer in session.execute(answers):
        if answer:
            items[number].answers[question] = answer
    keys = disclosed_fields(session)
    beside = select(log.id, *(disclosed(session, key) for key in keys)).where(log.id.in_(items))
    for number, *groups in session.execute(beside) if keys else ():
        items[number].fields = {key: group for key, group in zip(keys, groups, strict=True) if group}
    return MessagePage(
        items=list(items.values()), next_cursor=min(items) if len(found) > query.limit else None
    )


def _latest(session: Session, query: MessageQuery, models: LiveModels | None) -> list[Row[Any]]:
    """More than a page, if there are more."""
    wanted = selected(session, query, *log, models=models).order_by(log.id.desc())
    found: list[Row[Any]] = []
    if (candidates := _candidates(session, query)) is not None:
        for some in candidates:
            found += filter(query.keeps, session.execute(wanted.where(log.id.in_(some))))
            if len(found) > query.limit:
                break
        return found
    before, size = query.cursor, query.limit + 1
    while len(found) <= query.limit:
        rows = session.execute((wanted.where(log.id < before) if before else wanted).limit(size)).all()
        found += filter(query.keeps, rows)
        if len(rows) < size:
            break
        before, size = rows[-1].id, max(size, _ROWS_AT_ONCE)
    return found


def _candidates(session: Session, query: MessageQuery) -> Iterator[list[int]] | None:
    """Codes and fields have no index to find a rare mix by, but the dashboard's blocks hold them all."""
    by_code = query.answer and is_counted_by_code(find_question(session, query.question))
    if not (query.code or (query.counted and (query.field or by_code))):
        return None
    from services.insights.facts import counted_ids  # NumPy would slow the server's start

    code = query.code or (query.answer and f"{query.question}:{query.answer}")
    if (ids := counted_ids(session, query.model_copy(update={"code": code}))) is None:
        return None
    older = ids[ids < query.cursor] if query.cursor else ids
    return (
        older[start : start + _CANDIDATES_AT_ONCE].tolist()
        for start in range(0, len(older), _CANDIDATES_AT_ONCE)
    )
