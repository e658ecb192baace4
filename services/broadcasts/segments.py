"""Choosing contacts. A person must match every kind of condition that is given, and any one of its values."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Select, exists, or_, select
from sqlalchemy.orm import Session

from models.base import RowNumber, now
from models.desk import Tag
from models.insights import Episode, Import, ImportedContact
from models.log import UNCOUNTED_KINDS, Contact, Conversation, Direction, Message
from models.views import message_log
from services.channels import IMPORTED_LINE
from services.contacts.field_values import is_in
from services.contacts.fields import all_fields, groups_by_field
from services.inbox.tags import tag_key, tags_in_use
from services.language.varieties import UNDETERMINED
from services.questions.catalogue import variety_codes

MOST_VALUES = 200
_LATEST_LISTED = 100

Name = Annotated[str, Field(max_length=200)]
Days = Annotated[int, Field(ge=1, le=36_500)]


class Segment(BaseModel):
    """With no condition, everyone. A value that no longer exists matches nobody."""

    episodes: list[RowNumber] = Field([], max_length=MOST_VALUES)
    fields: list[Name] = Field([], max_length=MOST_VALUES)  # such as "age:18-24"
    tags: list[Name] = Field([], max_length=MOST_VALUES)
    varieties: list[Name] = Field([], max_length=MOST_VALUES)
    imports: list[RowNumber] = Field([], max_length=MOST_VALUES)
    wrote_within_days: Days | None = None
    silent_for_days: Days | None = None

    @property
    def groups(self) -> dict[str, list[str]]:
        return groups_by_field(self.fields)


class SegmentChoices(NamedTuple):
    episodes: dict[int, str]
    fields: dict[str, tuple[str, list[str]]]  # each one's name and groups
    tags: list[str]
    varieties: list[str]
    imports: dict[int, str]


def choices(session: Session, chosen: Segment) -> SegmentChoices:
    """They include all that is `chosen`, or saving a form would drop a condition and widen the segment."""
    episodes = select(Episode.id, Episode.name).order_by(Episode.starts_at.desc())
    with_people = exists().where(ImportedContact.import_id == Import.id)
    imports = select(Import.id, Import.name).where(with_people).order_by(Import.id.desc())
    fields = {field.key: (field.name, list(field.groups)) for field in all_fields(session) if field.groups}
    for key, groups in chosen.groups.items():
        name, known = fields.get(key, (key, []))
        fields[key] = name, list(dict.fromkeys([*known, *groups]))
    return SegmentChoices(
        _latest(session, episodes, chosen.episodes),
        fields,
        list(dict.fromkeys([*tags_in_use(session), *chosen.tags])),
        list(dict.fromkeys([*variety_codes(session), UNDETERMINED, *chosen.varieties])),
        _latest(session, imports, chosen.imports),
    )


def _latest(session: Session, query: Select[int, str], chosen: list[int]) -> dict[int, str]:
    names = dict(session.execute(query).all())
    return {number: names.get(number, "(removed)") for number in [*list(names)[:_LATEST_LISTED], *chosen]}


def members(session: Session, segment: Segment) -> Select[int]:
    """Their contact ids, in order."""
    return select(Contact.id).where(*_conditions(session, segment)).order_by(Contact.id)


def _conditions(session: Session, segment: Segment) -> Iterator[ColumnElement[bool]]:
    if segment.episodes:
        episodes = session.scalars(select(Episode).where(Episode.id.in_(segment.episodes)))
        yield or_(Contact.id.in_([]), *(_with_a_conversation(_took_part_in(each)) for each in episodes))
    for key, groups in segment.groups.items():
        yield is_in(key, groups)
    if segment.tags:
        tagged = select(Tag.conversation_id).where(Tag.key.in_(map(tag_key, segment.tags)))
        yield _with_a_conversation(Conversation.id.in_(tagged))
    if segment.varieties:
        yield _with_a_conversation(Conversation.variety.in_(segment.varieties))
    if segment.imports:
        named = select(ImportedContact.contact_id).where(ImportedContact.import_id.in_(segment.imports))
        yield Contact.id.in_(named)
    if segment.wrote_within_days:
        yield _with_a_conversation(_wrote_within(segment.wrote_within_days))
    if segment.silent_for_days:
        yield ~exists().where(Conversation.contact_id == Contact.id, _wrote_within(segment.silent_for_days))


def _with_a_conversation(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    return Contact.id.in_(select(Conversation.contact_id).where(condition))


def _took_part_in(episode: Episode) -> ColumnElement[bool]:
    log = message_log.c
    its_time = select(Message.id).where(Message.created_at.between(episode.starts_at, episode.ends_at))
    return Conversation.id.in_(
        select(log.conversation)
        .where(log.id.in_(its_time), log.direction == Direction.IN, log.kind.not_in(UNCOUNTED_KINDS))
        .where(log.episode == episode.name)
    )


def _wrote_within(days: int) -> ColumnElement[bool]:
    since = now() - timedelta(days)
    imported = exists().where(
        Message.conversation_id == Conversation.id,
        Message.direction == Direction.IN,
        Message.dated,
        Message.created_at > since,
    )
    return (Conversation.last_heard_at > since) | ((Conversation.line == IMPORTED_LINE) & imported)
