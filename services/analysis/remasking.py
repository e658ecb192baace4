"""Masking history afresh after an upgrade or a change of public figures, and forgetting what it taught."""

from typing import Any

from pydantic import field_validator
from sqlalchemy import Row, exists, func, select, update
from sqlalchemy.orm import Session

from models.database import Database
from models.log import MaskingTurn, Message, latest_message_id
from models.private import Preference
from services.contacts.conversations import lock_conversations
from services.core.erasures import note_erasure, note_traces
from services.core.preferences import Preferences
from services.core.state import JobState

MOST_FIGURES = 1000
LONGEST_FIGURE = 80
_SEARCHED_AT_ONCE = 1000


class PublicFigures(Preferences):
    """The names that masking leaves."""

    key = "public_figures"
    names: tuple[str, ...] = ()

    @field_validator("names")
    @classmethod
    def _within_limits(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(names) > MOST_FIGURES or any(len(name) > LONGEST_FIGURE for name in names):
            raise ValueError(
                f"List up to {MOST_FIGURES:,} names, each of {LONGEST_FIGURE} characters at most"
            )
        return names


class Remasking(JobState):
    key = "remasking"
    figures: tuple[str, ...] = ()  # those that masking goes by, which follow the admin's list
    sought: frozenset[str] = frozenset()  # those that were added or removed
    unsearched_to: int = 0  # the messages up to this id may yet name one of those
    under_way: bool = False  # whether what was learned from history is still to be forgotten


def advance(database: Database) -> bool:
    """Take the next step, and return whether there was one."""
    hits: list[Row[Any]] = []
    changes: dict[str, object]
    with database.reading() as session:
        before, figures = Remasking.load(session), PublicFigures.load(session).names
        if figures != before.figures:
            sought = before.sought | (set(figures) ^ set(before.figures))
            changes = {"figures": figures, "sought": sought, "unsearched_to": latest_message_id(session)}
        elif before.unsearched_to:
            hits, rest = _search(session, before)
            changes = {"unsearched_to": rest, "under_way": before.under_way or bool(hits)}
            changes["sought"] = before.sought if rest else frozenset()
        elif before.under_way and not _history_waits(session):
            changes = {"under_way": False}
        else:
            return False
    with database.writing() as session:
        session.get(Preference, Remasking.key, with_for_update=True)
        if Remasking.load(session) == before:  # or another process has taken this step
            _take(session, before, before.model_copy(update=changes), hits)
    return True


def _search(session: Session, state: Remasking) -> tuple[list[Row[Any]], int]:
    """The next messages that name one of those sought, and the id to go on from."""
    from services.language.masking.words import Figures

    some = select(Message.id, Message.conversation_id, Message.screened_text)
    some = some.where(Message.id <= state.unsearched_to).order_by(Message.id.desc())
    rows, sought = session.execute(some.limit(_SEARCHED_AT_ONCE)).all(), Figures(state.sought)
    rest = rows[-1].id - 1 if len(rows) == _SEARCHED_AT_ONCE else 0
    return [row for row in rows if sought.are_named_in(row.screened_text)], rest


def _history_waits(session: Session) -> bool:
    return bool(session.scalar(select(exists().where(Message.masking == MaskingTurn.HISTORY))))


def _take(session: Session, before: Remasking, after: Remasking, hits: list[Row[Any]]) -> None:
    if hits:
        lock_conversations(session, {row.conversation_id for row in hits})
        named = update(Message).where(Message.id.in_([row.id for row in hits]))
        session.execute(named.values(masking=func.coalesce(Message.masking, MaskingTurn.HISTORY)))
    if before.under_way and not after.under_way:
        # As after an erasure: packs, questions' models, word lists and suggestions are all made again.
        note_erasure(session)
        note_traces(session)
    after.save(session)
