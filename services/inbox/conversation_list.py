"""The inbox's list: urgent first, then whoever has waited longest."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Row, Select, and_, bindparam, case, func, literal, or_, select, tuple_
from sqlalchemy.orm import Session, aliased

from models.accounts import User
from models.base import LARGEST_NUMBER, Moment, RowNumber, now
from models.desk import Reminder, Tag
from models.fields import FieldValue
from models.learning import Answer
from models.log import Contact, Conversation, InboxRank, Message
from models.private import Original
from services.channels import IMPORTED_LINE
from services.contacts.fields import AGE
from services.inbox.tags import tag_key
from services.language.errors import Refusal
from services.language.varieties import UNDETERMINED
from services.questions.answers import among_codes

PAGE_SIZE = 40
_PREVIEW_LETTERS = 140
_RARE = 4000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)

View = Literal["open", "urgent", "waiting", "answered", "closed"]
Condition = ColumnElement[bool]

_PLACES: dict[View, tuple[InboxRank, ...]] = {
    "open": (InboxRank.URGENT, InboxRank.WAITING, InboxRank.ANSWERED),
    "urgent": (InboxRank.URGENT,),
    "waiting": (InboxRank.URGENT, InboxRank.WAITING),
    "answered": (InboxRank.ANSWERED,),
    "closed": (InboxRank.CLOSED,),
}
_ORDER = (Conversation.place, Conversation.since, Conversation.id)


class VarietyReader(NamedTuple):
    """A moderator who works only some varieties."""

    user_id: int
    varieties: Sequence[str]

    @property
    def can_read(self) -> Condition:
        return or_(
            Conversation.variety.in_([*self.varieties, UNDETERMINED]),
            Conversation.urgent,
            func.coalesce(Conversation.assignee_id, 0) == self.user_id,
        )


class Filters(BaseModel):
    state: View = "open"
    channel: str | None = None
    variety: str | None = None
    sentiment: str | None = None
    tag: str | None = None
    assignee: RowNumber | None = None  # 0 for conversations that nobody has been given
    answer: str | None = None  # to a custom question, for any of its messages, as in "topic:health"
    _reader: VarietyReader | None = None

    @property
    def reader(self) -> VarietyReader | None:
        return self._reader

    def narrow_to(self, reader: VarietyReader) -> None:
        self._reader = reader

    @property
    def newest_first(self) -> bool:
        """Nobody is waiting in these views, so the latest matter most."""
        return self.state in ("answered", "closed")

    @property
    def matches(self) -> Condition:
        places = _PLACES[self.state]
        found = [Conversation.place == places[0] if len(places) == 1 else Conversation.place <= places[-1]]
        if self.state == "closed":
            found.append(Conversation.line != IMPORTED_LINE)
        for column in (Conversation.channel, Conversation.variety, Conversation.sentiment):
            if value := getattr(self, column.key):
                found.append(column == value)
        if self._reader:
            found.append(self._reader.can_read)
        if self.assignee is not None:
            found.append(Conversation.assignee_id == (self.assignee or None))
        found += [ids.where(ids.selected_columns[0] == Conversation.id).exists() for ids in self.lookups]
        return and_(*found)

    @property
    def lookups(self) -> list[Select[int]]:
        """The conversations' ids, for each filter that is kept in another table."""
        found = [select(Tag.conversation_id).where(Tag.key == tag_key(self.tag))] if self.tag else []
        if self.answer:
            question, _, option = self.answer.partition(":")
            answered = select(Message.conversation_id).join(Answer, Answer.message_id == Message.id)
            found.append(answered.where(Answer.question == question, among_codes(Answer.answer, option)))
        return found

    def after(self, cursor: str) -> Condition:
        place, since, number = _position(cursor)
        start = 1 if len(_PLACES[self.state]) == 1 else 0  # a fixed place would only hide the index
        key = tuple_(*_ORDER[start:])
        edge = tuple_(*(literal(place), literal(since, Moment), literal(number))[start:])
        return key < edge if self.newest_first else key > edge

    def up_to(self, cursor: str) -> Condition:
        return ~self.after(cursor)


class InboxPage(NamedTuple):
    rows: Sequence[Row[Any]]
    cursor: str | None  # for the next page, if there is one


_holder, _assignee = aliased(User), aliased(User)
_ROWS = (
    select(
        Conversation.id, Contact.pseudonym.label("contact"), Conversation.channel, Conversation.variety,
        Conversation.urgent, Contact.opted_out_at.is_not(None).label("opted_out"), Conversation.state,
        Conversation.since, Conversation.place, Conversation.sentiment, Conversation.muted,
        _holder.name.label("holder"), _assignee.name.label("assignee"), Message.direction, Message.kind,
        Message.status, Conversation.last_message_id, FieldValue.born,
        case((Reminder.returned_at.is_(None), Reminder.day)).label("reminder_on"),
        (Reminder.returned_at >= Conversation.since).label("reminder_due"),
        func.substr(Original.text, 1, _PREVIEW_LETTERS).label("preview"),
    )
    .join_from(Conversation, Contact)
    .outerjoin(Message, Message.id == Conversation.last_message_id)
    .outerjoin(Original, Original.message_id == Message.id)
    .outerjoin(
        _holder, and_(_holder.id == Conversation.holder_id, Conversation.held_until > bindparam("now"))
    )
    .outerjoin(Reminder, Reminder.conversation_id == Conversation.id)
    .outerjoin(FieldValue, and_(FieldValue.contact_id == Contact.id, FieldValue.field == AGE))
    .outerjoin(_assignee, _assignee.id == Conversation.assignee_id)
    .where(Conversation.id.in_(bindparam("ids", expanding=True)))
)  # fmt: skip


def page(session: Session, filters: Filters, cursor: str | None = None, limit: int = PAGE_SIZE) -> InboxPage:
    ids = ids_in_order(session, filters, [filters.after(cursor)] if cursor else [], limit + 1)
    found = rows(session, ids[:limit])
    return InboxPage(found, _cursor(found[-1]) if found and len(ids) > limit else None)


def ids_in_order(session: Session, filters: Filters, also: Collection[Condition], limit: int) -> list[int]:
    order = [column.desc() for column in _ORDER] if filters.newest_first else _ORDER
    query = select(Conversation.id).where(filters.matches, *also).order_by(*order).limit(limit)
    # A common tag or answer soon fills a page. A rare one would have every conversation looked up in vain.
    for lookup in filters.lookups:
        if len(few := session.scalars(lookup.limit(_RARE)).all()) < _RARE:
            query = query.where(Conversation.id.in_(few))
    return list(session.scalars(query))


def rows(session: Session, ids: Sequence[int]) -> list[Row[Any]]:
    """In the order given, without any that have been erased."""
    found = {row.id: row for row in session.connection().execute(_ROWS, {"ids": ids, "now": now()})}
    return [found[number] for number in ids if number in found]


def _cursor(row: Row[Any]) -> str:
    return f"{row.place}_{(row.since - _EPOCH) // _TICK}_{row.id}"


def _position(cursor: str) -> tuple[int, datetime, int]:
    try:
        place, ticks, number = map(int, cursor.split("_"))
        return InboxRank(place).value, _EPOCH + ticks * _TICK, max(0, min(number, LARGEST_NUMBER))
    except (ValueError, OverflowError):
        raise Refusal("The cursor is not one that this line gave out. Start from the first page.") from None
