"""Asking for themes, and reading the groups as they stand now.

Sizes, names and texts are worked out at each reading, so an erasure, a withdrawal or retention shows at once.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from models.batch import batch_of, columns_of, run_batch
from models.database import Database
from models.groupings import Grouping, GroupingState, ThemeGroup
from models.log import Conversation, Message
from services.core.errors import Conflict, NotFound
from services.core.processes import run_child, turn_for_heavy_work
from services.language.errors import Refusal
from services.language.text.anonymity import FEWEST_PEOPLE
from services.language.varieties import UNDETERMINED
from services.questions.catalogue import find_question
from services.questions.samples import VARIETY_OF_MESSAGE, usable
from services.themes.groups import SET_APART, Contribution, name_from

FEWEST_MESSAGES = 20
KEPT_GROUPINGS = 20
_MOST_WAITING = 3
_TYPICAL = 4
_TYPICAL_AMONG = 30

_ids = batch_of(Message.id)
_WRITERS = usable(Message.id, Conversation.contact_id, VARIETY_OF_MESSAGE).join(_ids, _ids.c.id == Message.id)
_TEXTS = _WRITERS.add_columns(Message.text)


class GroupView(NamedTuple):
    id: int
    number: int
    name: str
    is_named: bool
    kept: bool
    words: list[str]
    people: int
    messages: int
    varieties: list[str]
    """Those of five people or more, the commonest first."""
    typical: list[Contribution]


def ask_for_themes(
    session: Session, message_ids: Sequence[int], title: str, episode: str | None, count: int | None
) -> int:
    """Return the new grouping's id. The oldest that gave no codes make room for it."""
    if len(message_ids) < FEWEST_MESSAGES:
        raise Refusal(f"Finding themes takes {FEWEST_MESSAGES} messages or more. Widen the filters.")
    if (
        len(session.scalars(select(Grouping.id).filter_by(state=GroupingState.WAITING)).all())
        >= _MOST_WAITING
    ):
        raise Conflict("The line is finding other themes. Try again when those are done.")
    unused = select(Grouping.id).where(Grouping.question.is_(None)).order_by(Grouping.id.desc())
    session.execute(delete(Grouping).where(Grouping.id.in_(unused.offset(KEPT_GROUPINGS - 1))))
    session.add(grouping := Grouping(title=title, episode=episode, state=GroupingState.WAITING))
    session.flush()
    session.add(ThemeGroup(grouping_id=grouping.id, number=1, members=[*message_ids], parts=count or 0))
    return grouping.id


async def find_if_wanted(database: Database) -> None:
    """One that a restart cut short is still waiting, and begins again."""
    waiting = select(Grouping.id).filter_by(state=GroupingState.WAITING).order_by(Grouping.id).limit(1)
    if number := await database.read(lambda session: session.scalar(waiting)):
        async with turn_for_heavy_work(database):
            if await run_child("services.themes.worker", database, number):
                await database.write(_note_failure, number)


def try_again(session: Session, number: int) -> None:
    if (grouping := held_grouping(session, number)).state == GroupingState.FAILED:
        grouping.state = GroupingState.WAITING


def _note_failure(session: Session, number: int) -> None:
    """Unless the child had saved its work. Trying that again would find nothing to do, and wait for ever."""
    waiting = update(Grouping).filter_by(id=number, state=GroupingState.WAITING)
    session.execute(waiting.values(state=GroupingState.FAILED))


def remove_grouping(session: Session, number: int) -> None:
    session.delete(held_grouping(session, number))


def all_groupings(session: Session) -> Sequence[Grouping]:
    return session.scalars(select(Grouping).order_by(Grouping.id.desc())).all()


def grouping_numbered(session: Session, number: int) -> Grouping:
    if grouping := session.get(Grouping, number):
        return grouping
    raise NotFound("Those themes have been removed. Find them again.")


def held_grouping(session: Session, number: int) -> Grouping:
    """Nobody else can change it until the transaction ends."""
    session.execute(select(Grouping.id).filter_by(id=number).with_for_update())
    return grouping_numbered(session, number)


def groups_in(session: Session, number: int) -> Sequence[ThemeGroup]:
    """Greetings and noise come last."""
    in_order = ThemeGroup.number == 0, ThemeGroup.number, ThemeGroup.id
    return session.scalars(select(ThemeGroup).filter_by(grouping_id=number).order_by(*in_order)).all()


def contributions(session: Session, message_ids: Sequence[int]) -> list[Contribution]:
    """In the same order, less those that may no longer be studied."""
    found = {
        number: Contribution(number, text, variety or UNDETERMINED, person)
        for number, person, variety, text in run_batch(session, _TEXTS, zip(message_ids))
    }
    return [found[number] for number in message_ids if number in found]


def group_views(session: Session, number: int) -> list[GroupView]:
    return _views(session, number, groups_in(session, number))


def _views(session: Session, number: int, groups: Sequence[ThemeGroup]) -> list[GroupView]:
    """A group that became a code follows its later names."""
    key = session.scalar(select(Grouping.question).filter_by(id=number))
    renamed = find_question(session, key).former_codes if key else {}
    members = sorted(chain.from_iterable(group.members for group in groups))  # as they lie on the disk
    messages, people, varieties = columns_of(session, _WRITERS, zip(members)).values()
    writers = dict(zip(messages, zip(people, varieties, strict=True), strict=True))

    def people_in(message_ids: Iterable[int]) -> int:
        return len({writers[message][0] for message in message_ids if message in writers})

    def view_of(group: ThemeGroup) -> GroupView:
        present = [message for message in group.members if message in writers]
        words = [word for word, witnesses in group.words if people_in(witnesses) >= FEWEST_PEOPLE]
        varieties = Counter(variety for _, variety in {writers[message] for message in present})
        common = [
            v for v, size in varieties.most_common() if size >= FEWEST_PEOPLE and v and v != UNDETERMINED
        ]
        name = group.name and (renamed.get(group.name) or group.name)
        return GroupView(
            id=group.id,
            number=group.number,
            name=name or (name_from(words, group.number) if group.number else SET_APART),
            is_named=bool(group.name),
            kept=group.kept,
            words=words,
            people=people_in(present),
            messages=len(present),
            varieties=common,
            typical=_varied(contributions(session, present[:_TYPICAL_AMONG])),
        )

    return [*map(view_of, groups)]


def group_messages(
    session: Session, number: int, group_id: int, start: int, size: int
) -> tuple[GroupView, list[Contribution], bool]:
    """A page of a group's messages, and whether more follow."""
    if not (group := session.get(ThemeGroup, group_id)) or group.grouping_id != number:
        raise NotFound("That group has been merged, split or removed.")
    [view], end = _views(session, number, [group]), start + size
    return view, contributions(session, group.members[start:end]), end < len(group.members)


def _varied(messages: Sequence[Contribution]) -> list[Contribution]:
    """The first few that differ, with each variety's best before any variety's second."""
    turns: Counter[str] = Counter()
    ranked: dict[str, tuple[int, int, Contribution]] = {}
    for place, message in enumerate(messages):
        if message.text.lower() not in ranked:
            turns[message.variety] += 1
            ranked[message.text.lower()] = turns[message.variety], place, message
    return [message for *_, message in sorted(ranked.values())[:_TYPICAL]]
