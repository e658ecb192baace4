"""The inbox as a moderator sees it: rows that keep their places, and a count of what has arrived since."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Row, Select, func, select
from sqlalchemy.orm import Session

from models.base import RowNumber
from models.log import Conversation, Direction, InboxRank, Kind, Message, latest_message_id
from services.accounts.credentials import Actor
from services.follow_ups.unread import count_unread
from services.inbox import conversation_list
from services.inbox.actions import colleagues
from services.inbox.conversation_list import PAGE_SIZE, Filters
from services.inbox.news import waiting_for
from services.inbox.tags import tags_in_use
from services.questions.catalogue import Question, all_questions

MOST_COUNTED = 10_000


class InboxCounts(NamedTuple):
    conversations: int
    urgent: int


class Drawn(BaseModel):
    """A page of the list as it was first drawn. Without a mark, it is yet to be."""

    cursor: str | None = None
    next: str | None = None
    mark: RowNumber | None = None
    shown: Annotated[list[RowNumber], Field(max_length=PAGE_SIZE)] = []


@dataclass(frozen=True)
class Overview:
    drawn: Drawn
    rows: Sequence[Row[Any]]
    gone: Collection[int]  # rows that no longer belong in the list
    waiting: InboxCounts
    new: InboxCounts
    handed_over: int
    in_other_varieties: int  # waiting, and left out of this moderator's list
    unread_answers: int


class InboxOptions(NamedTuple):
    """What the list can be filtered by."""

    questions: Sequence[Question]
    tags: Sequence[str]
    colleagues: Mapping[int, str]


def overview(session: Session, filters: Filters, drawn: Drawn, actor: Actor) -> Overview:
    if drawn.mark is None:
        mark, page = latest_message_id(session), conversation_list.page(session, filters, drawn.cursor)
        drawn = Drawn(cursor=drawn.cursor, next=page.cursor, mark=mark, shown=[row.id for row in page.rows])
        rows, gone, new = page.rows, set[int](), InboxCounts(0, 0)
    else:
        gone = set(drawn.shown) - _matching(session, filters, drawn.shown).keys()
        rows, new = conversation_list.rows(session, drawn.shown), _arrivals(session, filters, drawn)
    return Overview(
        drawn,
        rows,
        gone,
        waiting=_waiting(session),
        new=new,
        handed_over=waiting_for(session, actor),
        in_other_varieties=_in_other_varieties(session, filters),
        unread_answers=count_unread(session),
    )


def choices(session: Session) -> InboxOptions:
    return InboxOptions(
        all_questions(session), tags_in_use(session), dict(session.execute(colleagues()).all())
    )


def _waiting(session: Session) -> InboxCounts:
    """Counting stops at `MOST_COUNTED`, so that it costs the same on a line of any size."""

    def count(last_place: InboxRank) -> int:
        some = select(Conversation.id).where(Conversation.place <= last_place.value).limit(MOST_COUNTED)
        return session.scalar(select(func.count()).select_from(some.subquery())) or 0

    return InboxCounts(count(InboxRank.WAITING), count(InboxRank.URGENT))


def _in_other_varieties(session: Session, filters: Filters) -> int:
    if not filters.reader:
        return 0
    waiting = Conversation.place == InboxRank.WAITING.value
    some = select(filters.reader.can_read.label("shown")).where(waiting).limit(MOST_COUNTED).subquery()
    return session.scalar(select(func.count()).where(~some.c.shown)) or 0


def _arrivals(session: Session, filters: Filters, drawn: Drawn) -> InboxCounts:
    """Conversations that have been written to since, or that now belong on the page and are not on it.

    A row that is on the page shows its own news, and counts only if it is urgent.
    """
    since = max(drawn.mark or 0, latest_message_id(session) - MOST_COUNTED)
    written_to = select(Message.conversation_id).where(Message.id > since, Message.direction == Direction.IN)
    new = _matching(session, filters, written_to.where(Message.kind != Kind.ANSWER))

    bounds = [filters.after(drawn.cursor)] if drawn.cursor else []
    bounds += [filters.up_to(drawn.next)] if drawn.next else []
    in_range = conversation_list.ids_in_order(session, filters, bounds, 2 * PAGE_SIZE)
    new |= _matching(session, filters, set(in_range) - set(drawn.shown))
    are_urgent = [urgent for number, urgent in new.items() if urgent or number not in drawn.shown]
    return InboxCounts(len(are_urgent), sum(are_urgent))


def _matching(session: Session, filters: Filters, ids: Collection[int] | Select[int]) -> dict[int, bool]:
    """Which of these conversations the filters find, and whether each is urgent."""
    # With the filters as a column and not a condition, the database starts from these few.
    query = select(Conversation.id, Conversation.urgent, filters.matches).where(Conversation.id.in_(ids))
    return {number: urgent for number, urgent, matches in session.connection().execute(query) if matches}
