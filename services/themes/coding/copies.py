"""Copies of one text are coded once: the others get its codes, in the name of whoever coded it."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from models.accounts import Role, User
from models.base import unindexed
from models.database import Database
from models.learning import Answer, Label, Task, TaskReason, TaskState
from models.log import MaskingTurn, Message, latest_message_id
from services.accounts.credentials import Actor
from services.core.state import JobState
from services.questions.catalogue import Question, custom_questions, held_question
from services.questions.codes import Codes, clear_codes, codes_of, set_codes
from services.questions.samples import in_episodes, usable
from services.themes.coding.scope import COPY_KEY, coded

COPIES_AT_ONCE = 100
_IDS_AT_ONCE = 5000
_LATE_IDS = 1000  # on PostgreSQL a message can be committed after others with higher ids


class LaterCopies(JobState):
    key = "later_copies"
    looked_to: int | None = None


def pass_on(database: Database, key: str, sources: Mapping[int, int]) -> None:
    """Give each of these messages the codes of its source, unless it has been coded meanwhile."""
    pairs = [*sources.items()]
    for start in range(0, len(pairs), COPIES_AT_ONCE):
        some = dict(pairs[start : start + COPIES_AT_ONCE])
        database.transact(partial(_pass_on, key=key, sources=some))


def _pass_on(session: Session, key: str, sources: Mapping[int, int]) -> None:
    question, ids = held_question(session, key), {*sources, *sources.values()}
    keys = lock_messages(session, ids)
    now, coders = codes_of(session, question, ids), latest_coders(session, key, {*sources.values()})
    by_coder: dict[Actor | None, dict[int, Codes]] = defaultdict(dict)
    for number, source in sources.items():
        codes = now[source].people
        if codes is not None and now[number].people is None and keys.get(number) == keys.get(source):
            by_coder[coders.get(source)][number] = codes
    for coder, theirs in by_coder.items():
        set_codes(session, key, theirs, coder)


def lock_messages(session: Session, ids: set[int]) -> dict[int, str]:
    """So that nobody else codes them until the transaction ends. Returns their copy keys."""
    query = usable(Message.id, COPY_KEY).where(Message.id.in_(ids)).order_by(Message.id)
    return dict(session.execute(query.with_for_update(key_share=True, of=Message)).all())


def latest_coders(session: Session, key: str, message_ids: set[int]) -> dict[int, Actor]:
    query = (
        select(Task.message_id, User.id, User.name, User.role)
        .join(Label, Label.task_id == Task.id)
        .join(User, User.id == Label.user_id)
        .where(Task.message_id.in_(message_ids), Task.question == key, ~Label.played)
    )
    rows = session.execute(query.order_by(Label.id))
    return {number: Actor(user, name, Role(role)) for number, user, name, role in rows if number}


async def follow(
    database: Database, question: Question, message_id: int, before: Codes, after: Codes | None, actor: Actor
) -> None:
    """A text's codes were changed or taken back, so the copies that had the same ones follow."""

    def lagging(session: Session) -> set[int]:
        its_key = select(COPY_KEY).where(Message.id == message_id).correlate(None).scalar_subquery()
        same = (Answer.corrected == question.label_of(before), its_key == COPY_KEY)
        return set(session.scalars(coded(question, Message.id).where(*same)))

    def change(session: Session, ids: list[int]) -> None:
        if after is None:
            clear_codes(session, question.key, ids, actor)
        else:
            set_codes(session, question.key, dict.fromkeys(ids, after), actor)

    tried = {message_id}
    # Until none is left, since the old codes may be being passed on meanwhile.
    while ids := sorted(await database.read(lagging) - tried):
        tried.update(ids)
        for start in range(0, len(ids), COPIES_AT_ONCE):
            await database.write(change, ids[start : start + COPIES_AT_ONCE])


async def code_later_copies(database: Database) -> None:
    """For messages that have arrived since it last looked. A pool sees to those that came before."""
    is_behind = True
    while is_behind:
        questions, looked_to, latest = await database.read(_to_look_at)
        if not questions:
            return
        start = max(0, latest - _IDS_AT_ONCE) if looked_to is None else looked_to
        end = await database.read(_masked_up_to, start, min(latest, start + _IDS_AT_ONCE))
        if end == looked_to:
            return
        for question in questions:
            sources = await database.read(_coded_sources, question, start - _LATE_IDS, end)
            await asyncio.to_thread(pass_on, database, question.key, sources)
        await database.write(LaterCopies(looked_to=end).save)
        is_behind = end == start + _IDS_AT_ONCE


def _to_look_at(session: Session) -> tuple[list[Question], int | None, int]:
    def is_being_coded(question: Question) -> bool:
        its = (Task.state == TaskState.RULED, Task.question == question.key, Task.reason == TaskReason.CODING)
        return bool(session.scalar(select(exists().where(*its))))

    questions = [*filter(is_being_coded, custom_questions(session))]
    return questions, LaterCopies.load(session).looked_to, latest_message_id(session)


def _masked_up_to(session: Session, start: int, end: int) -> int:
    waiting = unindexed(Message.masking) > MaskingTurn.FAILED
    first = session.scalar(select(func.min(Message.id)).where(Message.id > start, Message.id <= end, waiting))
    return first - 1 if first else end


def _coded_sources(session: Session, question: Question, start: int, end: int) -> dict[int, int]:
    is_coded = exists().where(
        Answer.message_id == Message.id, Answer.question == question.key, Answer.corrected.is_not(None)
    )
    among = (Message.id > start, Message.id <= end, ~is_coded, in_episodes(question))
    if not (keys := session.execute(usable(Message.id, COPY_KEY).where(*among)).all()):
        return {}
    alike = coded(question, COPY_KEY, Message.id).where(COPY_KEY.in_({key for _, key in keys}))
    sources = dict(session.execute(alike.order_by(unindexed(Task.id))).all())
    return {number: sources[key] for number, key in keys if key in sources}
