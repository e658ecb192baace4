"""Which messages a chart, a list or an export is about."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

import regex
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, model_validator
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Row,
    Select,
    SQLColumnExpression,
    case,
    cast,
    exists,
    extract,
    false,
    func,
    or_,
    select,
)
from sqlalchemy.orm import Session, aliased

from models.base import now, unindexed
from models.desk import Tag
from models.fields import ContactField, FieldKind, FieldValue
from models.insights import Episode
from models.learning import NONE_OF_THESE, Answer
from models.log import UNCOUNTED_KINDS, WRITTEN_KINDS, Conversation, Direction, Message
from models.outbox import Reply
from models.saved_replies import SuggestionUse, Use
from models.views import message_log
from services import search
from services.channels import CHANNEL_NAMES
from services.contacts import ages
from services.contacts.field_catalogue import MOST_FIELDS
from services.contacts.fields import AGE, find_field, groups_by_field
from services.core.preferences import Profile
from services.inbox.tags import tag_key
from services.insights.episodes import all_episodes
from services.language.text.characters import folded, storable
from services.packs.live import LiveModels
from services.questions.answers import has_code
from services.questions.catalogue import SENTIMENT, VARIETY, Question, find_question

Day = Annotated[date, Field(ge=date(1970, 1, 2), le=date(2100, 1, 1))]
Instant = Annotated[
    AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), le=datetime(2100, 1, 2, tzinfo=UTC))
]
Name = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(storable)]


def _paired(text: str) -> str:
    if not all(text.partition(":")):
        raise ValueError("Put a colon between a name and its value, as in gender:female")
    return text


Pair = Annotated[str, Field(max_length=200), AfterValidator(storable), AfterValidator(_paired)]
Seconds = Annotated[int, Field(ge=0, le=2**31)]

log = message_log.c
HAS_TEXT = log.text.is_distinct_from("")  # a text that is null until it is masked still counts

OWNER_IDS: dict[str, ColumnElement[int]] = {
    "id": log.id,
    "conversation": log.conversation,
    "contact": select(Conversation.contact_id)
    .where(Conversation.id == log.conversation)
    .correlate(message_log)
    .scalar_subquery(),
}
_RARE = 2000  # conversations
_COMMONEST_TAGS = select(Tag.name).group_by(Tag.name).order_by(func.count().desc(), Tag.name).limit(200)


@dataclass(frozen=True)
class Dimension:
    """Something to filter and group messages by. The lists, charts, menus and API all follow from this.

    Without `owner_id`, the value is message_log's column of the same name, and is packed into the blocks:
    a new one needs a migration that empties fact_blocks, and a trigger if it can change. With `owner_id`,
    the values are read from their own table at each request, and one owner may have several.
    """

    value: SQLColumnExpression[str]
    owner: Literal["id", "conversation", "contact"]  # what it describes; "id" is the message itself
    choices: Callable[[Session], Sequence[str]]
    owner_id: SQLColumnExpression[int] | None = None
    key: Callable[[str], str] = str  # turns a name into the form that `value` holds

    def holds(self, wanted: str) -> ColumnElement[bool]:
        return self.value == self.key(wanted)

    def equals(self, wanted: str) -> ColumnElement[bool]:
        if self.owner_id is None:
            return self.holds(wanted)
        return exists().where(self.owner_id == OWNER_IDS[self.owner], self.holds(wanted))


_EPISODE = Dimension(log.episode, "id", lambda session: [episode.name for episode in all_episodes(session)])
_VARIETY = Dimension(log.variety, "id", lambda session: find_question(session, VARIETY).options)
_CHANNEL = Dimension(log.channel, "conversation", lambda _: list(CHANNEL_NAMES))
_TAG = Dimension(
    Tag.key,
    "conversation",
    lambda session: sorted(session.scalars(_COMMONEST_TAGS)),
    Tag.conversation_id,
    tag_key,
)


class Selection(BaseModel):
    """The texts of people who have withdrawn are never selected."""

    since: Day | None = Field(None, description="The first day, in the line's time zone.")
    until: Day | None = Field(None, description="The last day.")
    episode: Annotated[Name | None, _EPISODE] = None
    variety: Annotated[Name | None, _VARIETY] = None
    channel: Annotated[Name | None, _CHANNEL] = None
    tag: Annotated[Name | None, _TAG] = None
    field: list[Pair] = Field(
        [],
        max_length=2 * MOST_FIELDS,
        description="Such as gender:female or age:18-24. Repeat it. Two groups of one field mean either.",
    )
    code: Pair | None = Field(None, description="Only messages with this answer, such as topic:fees.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            self.since, self.until = self.until, self.since
        return self

    def chosen(self) -> dict[str, str]:
        """The value that is wanted in each dimension that has one."""
        return {name: wanted for name in DIMENSIONS if (wanted := getattr(self, name))}

    def chosen_groups(self) -> dict[str, list[str]]:
        """The bands or choices that are wanted in each field that has any."""
        return groups_by_field(self.field)

    def window(self, zone: ZoneInfo) -> tuple[datetime | None, datetime | None]:
        """From the first moment up to, and not including, the second."""
        return (
            datetime.combine(self.since, time(), zone) if self.since else None,
            datetime.combine(self.until + timedelta(days=1), time(), zone) if self.until else None,
        )


DIMENSIONS = {
    name: dimension
    for name, field in Selection.model_fields.items()
    for dimension in field.metadata
    if isinstance(dimension, Dimension)
}
REPLY_DIMENSIONS = [name for name, dimension in DIMENSIONS.items() if dimension.owner != "id"]
"""Those that a reply shares with the message that it answers."""
FIELDS, CODE = "field", "code"
FILTERS, REPLY_FILTERS = [*DIMENSIONS, FIELDS, CODE], [*REPLY_DIMENSIONS, FIELDS]
"""The names of everything in a selection but its dates."""


class MessageSelection(Selection):
    hour: Instant | None = Field(None, description="Only the hour that begins at this time.")
    last_id: int | None = Field(None, ge=0, le=2**62, description="Only messages up to this one.")
    direction: Direction | None = None
    counted: bool = Field(False, description="Only what charts count: incoming, and not STOP or a command.")
    question: Name = Field(SENTIMENT, description="The question that `answer` is to.")
    answer: Name | None = None
    answered: bool = Field(False, description="Only messages that have an answer to `question`.")
    word: Name | None = Field(
        None, description="Only messages with this word, in any spelling, as in Search."
    )
    spelling: Name | None = Field(None, description="Only the messages that this word's page counts.")
    read_as: Name | None = Field(None, description="Only messages with this word in their normalised text.")
    suggestion: Use | Literal["any"] | None = Field(None, description="What became of a reply's suggestions.")
    waited_from: Seconds | None = Field(None, description="Only replies that came after this many seconds.")
    waited_under: Seconds | None = Field(None, description="Only replies that came sooner than this.")

    def keeps(self, row: Row[Any]) -> bool:
        """The search index also finds a word in a link, a hashtag or "<phone>", where its page does not."""
        if not self.spelling:
            return True
        from services.language.embeddings.corpus import words_of  # its module loads NumPy

        return folded(self.spelling) in words_of(row.text or "", marks=False)


def selected(
    session: Session, selection: MessageSelection, *columns: Any, models: LiveModels | None = None
) -> Select[*tuple[Any, ...]]:
    """Select from the wanted rows of message_log. Order it by id, limit it, and ask `keeps` of each row."""
    query = select(*columns).select_from(message_log).where(log.withdrawn == false())
    query = query.where(*(DIMENSIONS[name].equals(wanted) for name, wanted in selection.chosen().items()))
    if selection.field:
        query = query.where(*_in_groups(session, selection.chosen_groups()))
    if selection.direction:
        query = query.where(log.direction == selection.direction)
    if selection.counted or selection.code:
        query = query.where(log.direction == Direction.IN, log.kind.not_in(UNCOUNTED_KINDS))
    if selection.answer or selection.answered:
        query = query.where(*_answered(find_question(session, selection.question), selection.answer))
    if selection.code:
        key, _, code = selection.code.partition(":")
        query = query.where(*_answered(find_question(session, key), code))
    if selection.last_id is not None:
        query = query.where(log.id <= selection.last_id)
    query = query.where(*_with_words(session, selection, models or LiveModels()))
    return query.where(*_in_time(session, selection), *_of_replies(session, selection))


def answers_of(question: Question) -> tuple[str, ...]:
    """Everything that has a share."""
    return (*question.options, NONE_OF_THESE) if question.several else question.options


def _answered(question: Question, answer: str | None) -> list[ColumnElement[bool]]:
    if question.several:
        given = exists().where(Answer.message_id == log.id, Answer.question == question.key)
        has_it: ColumnElement[bool] = given.where(
            has_code(Answer.answer, question, answer) if answer else Answer.answer.is_not(None)
        )
    else:
        has_it = answer_to(question.key).in_([answer] if answer else question.options)
    return [has_it, HAS_TEXT, *([log.episode.in_(question.episodes)] if question.episodes else [])]


def answer_to(question: str) -> ColumnElement[Any]:
    if question in (VARIETY, SENTIMENT):
        return log[question]
    return (
        select(Answer.answer)
        .where(Answer.message_id == log.id, Answer.question == question)
        .scalar_subquery()
    )


def disclosed(session: Session, field: str) -> ColumnElement[str | None]:
    """The writer's group, as far as it may stand beside a message. An age is as it was at the time."""
    group: SQLColumnExpression[str | None] = FieldValue.disclosed
    if field == AGE:
        at = func.coalesce(unix_time(session, log.created_at), int(now().timestamp()))
        group = case(*((ages.in_band(band, at), band) for band in ages.BANDS))
    conversation = aliased(Conversation)
    theirs = select(group).join_from(
        conversation, FieldValue, FieldValue.contact_id == conversation.contact_id
    )
    return (
        theirs.where(conversation.id == log.conversation, FieldValue.field == field)
        .where(FieldValue.disclosed.is_not(None))
        .correlate(message_log)
        .scalar_subquery()
    )


def _in_groups(session: Session, chosen: dict[str, list[str]]) -> list[ColumnElement[bool]]:
    """A common mix of groups soon fills a page. A rare one would have every message looked up in vain."""
    shares = {
        key: len(groups) / max(len(find_field(session, key, counted=True).groups), 1)
        for key, groups in chosen.items()
    }
    narrowest, *others = (
        _may_be_in(session, key, chosen[key]) for key in sorted(shares, key=shares.__getitem__)
    )
    is_theirs = FieldValue.contact_id == Conversation.contact_id
    theirs = select(Conversation.id).join(FieldValue, is_theirs).where(narrowest)
    theirs = theirs.where(*(exists().where(is_theirs, other).correlate(Conversation) for other in others))
    few = session.scalars(theirs.limit(_RARE)).all()
    exactly: list[ColumnElement[bool]] = [
        disclosed(session, key).in_(groups) for key, groups in chosen.items()
    ]
    return [*exactly, log.conversation.in_(few)] if len(few) < _RARE else exactly


def _may_be_in(session: Session, field: str, groups: Sequence[str]) -> ColumnElement[bool]:
    """Whether a `FieldValue` puts its contact in one of these groups, at the time of any message."""
    if field != AGE:
        return (FieldValue.field == field) & FieldValue.value.in_(groups)
    ends = (select(end(Message.created_at)).scalar_subquery() for end in (func.min, func.max))
    times = [int(moment.timestamp()) for moment in (now(), *session.execute(select(*ends)).one()) if moment]
    return (FieldValue.field == AGE) & or_(
        *(ages.in_band(band, max(times), since=min(times)) for band in groups)
    )


def disclosed_fields(session: Session) -> list[str]:
    """Those in which any value may be shown."""
    any_shown = exists().where(FieldValue.field == ContactField.key, FieldValue.disclosed.is_not(None))
    keys = select(ContactField.key).where(ContactField.kind != FieldKind.TEXT, any_shown)
    return list(session.scalars(keys.order_by(ContactField.position)))


def unix_time(session: Session, moment: Any) -> ColumnElement[int]:
    if session.get_bind().dialect.name == "postgresql":
        return cast(func.floor(func.date_part("epoch", moment)), BigInteger)
    return cast(extract("epoch", moment), BigInteger)


def seconds_waited(session: Session) -> ColumnElement[int]:
    """For a reply, or null if nobody was waiting for it."""
    return unix_time(session, log.created_at) - unix_time(session, Reply.waiting_since)


def _with_words(
    session: Session, selection: MessageSelection, models: LiveModels
) -> list[ColumnElement[bool]]:
    def spellings(word: str) -> set[str]:
        return models.speller(session).spellings(word)

    conditions: list[ColumnElement[bool]] = []
    if selection.word or selection.spelling:
        conditions.append(log.text.is_not(None))
    if selection.word:
        conditions.append(log.id.in_(search.ids_found(session, selection.word, spellings)))
    if selection.spelling:
        conditions.append(log.id.in_(search.ids_found(session, f'"{selection.spelling}"', spellings)))
        conditions += [log.direction == Direction.IN, log.kind.in_(WRITTEN_KINDS)]
    if selection.read_as:
        conditions.append(_holds(session, log.normalised, selection.read_as))
    return conditions


def _holds(session: Session, text: ColumnElement[str], word: str) -> ColumnElement[bool]:
    whole_word = text.regexp_match(rf"(?i)(^|\W){regex.escape(word, special_only=True)}(\W|$)")
    # A regular expression is slow, so LIKE goes first. It is quick only when it folds nothing but ASCII.
    if not word.isascii():
        return whole_word
    if session.get_bind().dialect.name == "sqlite":
        return text.contains(word, autoescape=True) & whole_word
    return text.collate("C").icontains(word, autoescape=True) & whole_word


def _in_time(session: Session, selection: MessageSelection) -> list[ColumnElement[bool]]:
    """The window also becomes a range of ids, since rows are read in the order of their ids."""
    windows = [selection.window(Profile.load(session).zone)]
    if selection.hour:
        windows.append((selection.hour, selection.hour.astimezone(UTC) + timedelta(hours=1)))
    if selection.episode:
        named = select(Episode.starts_at, Episode.ends_at).where(Episode.name == selection.episode)
        if not (episode := session.execute(named).first()):
            return [false()]
        windows.append((episode.starts_at, episode.ends_at))
    answered = [selection.question] if selection.answer or selection.answered else []
    for key in [*answered, *([selection.code.partition(":")[0]] if selection.code else [])]:
        if names := find_question(session, key).episodes:
            span = select(func.min(Episode.starts_at), func.max(Episode.ends_at)).where(
                Episode.name.in_(names)
            )
            start, end = session.execute(span).one()
            windows.append((start, end))

    def within(column: Any) -> list[ColumnElement[bool]]:
        return [column >= start for start, _ in windows if start] + [
            column < end for _, end in windows if end
        ]

    if not within(log.created_at):
        return []
    number = unindexed(Message.id)  # or the planner would walk the ids, and not the index of times
    ends = select(func.min(number), func.max(number)).where(*within(Message.created_at))
    first, last = session.execute(ends).one()
    return [log.id.between(first or 0, last or 0), *within(log.created_at)]


def _of_replies(session: Session, selection: MessageSelection) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = []
    if selection.suggestion:
        uses = select(SuggestionUse.message_id)
        if selection.suggestion != "any":
            uses = uses.where(SuggestionUse.outcome == selection.suggestion)
        conditions.append(log.id.in_(uses))
    if selection.waited_from is not None or selection.waited_under is not None:
        waited = seconds_waited(session)
        replies = select(Reply.message_id).where(Reply.message_id == log.id, Reply.waiting_since.is_not(None))
        if selection.waited_from:
            replies = replies.where(waited >= selection.waited_from)
        if selection.waited_under is not None:
            replies = replies.where(waited < selection.waited_under)
        conditions.append(replies.exists())
    return [log.direction == Direction.OUT, *conditions] if conditions else []
