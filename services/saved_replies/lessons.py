"""What moderators did with the suggestions, and the lessons that the line takes from it."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import dropwhile, takewhile
from typing import NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session, aliased

from models.batch import batch_of, run_batch
from models.log import BY_THE_LINE, UNCOUNTED_KINDS, Conversation, Direction, Message
from models.outbox import Reply
from models.private import Original
from models.saved_replies import Lesson, SavedReply, SuggestionUse, Use
from services.language.text.tokens import words
from services.saved_replies.catalogue import PAGE_SIZE, RepliesEdition

_LOOK_BACK = 20
_MOST_MESSAGES = 5
_KEPT_SHARE = 0.6
"""Of the shorter of the two texts. With less in common, the moderator wrote a reply of their own."""
_FEWEST_KEPT = 3

_ids, _earlier = batch_of(Message.id), aliased(Message)
_just_before = (
    select(_earlier.id)
    .where(_earlier.conversation_id == Message.conversation_id, _earlier.id <= Message.id)
    .order_by(_earlier.id.desc())
    .limit(_LOOK_BACK)
    .correlate(Message)
)
_NEARBY = (
    select(Lesson.id, Message.conversation_id)
    .join_from(_ids, Message, Message.id == _ids.c.id)
    .join(Lesson, Lesson.message_id.in_(_just_before))
    .distinct()
)


class LessonSource(NamedTuple):
    id: int
    message_id: int
    conversation_id: int
    text: str


def unanswered(session: Session, conversation_id: int) -> list[Message]:
    """What they said that no person has answered, oldest first. Just after a reply, what that answered."""
    latest = session.scalars(
        select(Message)
        .where(Message.conversation_id == conversation_id, Message.origin.not_in(BY_THE_LINE))
        .where(Message.kind.not_in(UNCOUNTED_KINDS))
        .order_by(Message.id.desc())
        .limit(_LOOK_BACK)
    ).all()
    theirs = takewhile(_is_theirs, dropwhile(lambda message: not _is_theirs(message), latest))
    return list(theirs)[:_MOST_MESSAGES][::-1]


def _is_theirs(message: Message) -> bool:
    return message.direction == Direction.IN


def record_use(session: Session, reply: Reply, shown: Sequence[int], taken: int | None) -> None:
    """`taken` is the saved reply that the moderator started from, whether it was suggested or looked up."""
    use = SuggestionUse(message_id=reply.message_id, shown=list(shown), outcome=Use.IGNORED)
    if saved := session.get(SavedReply, taken) if taken else None:
        sent = session.get_one(Original, reply.message_id).text.strip()
        wordings = saved.wordings.values()
        if sent in wordings or any(_is_edited_from(wording, sent) for wording in wordings):
            use.taken_id, use.outcome = saved.id, Use.TAKEN if sent in wordings else Use.EDITED
            _learn(session, reply, saved)
    if use.taken_id or shown:
        session.add(use)


def _is_edited_from(wording: str, sent: str) -> bool:
    before, after = words(wording) or wording.split(), words(sent) or sent.split()
    kept = sum(block.size for block in SequenceMatcher(None, before, after).get_matching_blocks())
    return kept >= max(_KEPT_SHARE * min(len(before), len(after)), min(_FEWEST_KEPT, len(before)))


def _learn(session: Session, reply: Reply, saved: SavedReply) -> None:
    """The lesson goes when the first of the messages that it came from does."""
    withdrawn = session.get_one(Conversation, reply.conversation_id).contact.withdrawn
    if not withdrawn and (asked := unanswered(session, reply.conversation_id)):
        hashed = _features_of(asked)
        session.add(Lesson(saved_reply_id=saved.id, message_id=asked[0].id, features=hashed))


def _features_of(asked: Sequence[Message]) -> bytes:
    """Empty, which teaches nothing, until all of them are masked."""
    from services.language.meaning.matcher import features

    is_ready = all(message.masking is None for message in asked)
    return features(" ".join(message.text for message in asked)) if is_ready else b""


def relearn(session: Session, message_ids: Iterable[int]) -> None:
    """These messages have just been masked."""
    for lesson_id, conversation_id in run_batch(session, _NEARBY, zip(message_ids)):
        if not (lesson := session.get(Lesson, lesson_id)):
            continue
        learned = _features_of(_asked(session, conversation_id, lesson.message_id))
        if learned and not lesson.features:
            # Under a new id, since a running line reads only the lessons after the last that it saw.
            session.add(
                Lesson(saved_reply_id=lesson.saved_reply_id, message_id=lesson.message_id, features=learned)
            )
            session.delete(lesson)
        elif learned:
            lesson.features = learned


def _asked(session: Session, conversation_id: int, first: int) -> list[Message]:
    following = session.scalars(
        select(Message)
        .where(Message.conversation_id == conversation_id, Message.id >= first)
        .where(Message.origin.not_in(BY_THE_LINE), Message.kind.not_in(UNCOUNTED_KINDS))
        .order_by(Message.id)
        .limit(_MOST_MESSAGES)
    )
    return list(takewhile(_is_theirs, following))


def count(session: Session, reply_id: int) -> int:
    return session.execute(select(func.count()).where(Lesson.saved_reply_id == reply_id)).scalar_one()


def sources(session: Session, reply_id: int, before: int | None = None) -> list[LessonSource]:
    """A page of a reply's lessons, newest first, each with the masked text of its first message."""
    query = (
        select(Lesson.id, Message.id, Message.conversation_id, Message.text)
        .join_from(Lesson, Message)
        .where(Lesson.saved_reply_id == reply_id)
        .order_by(Lesson.id.desc())
        .limit(PAGE_SIZE)
    )
    return [
        LessonSource(*row) for row in session.execute(query.where(Lesson.id < before) if before else query)
    ]


def remove(session: Session, reply_id: int, lesson_id: int | None) -> int:
    """With no `lesson_id`, all of the reply's. Returns how many went."""
    query = delete(Lesson).where(Lesson.saved_reply_id == reply_id).returning(Lesson.id)
    if gone := len(session.execute(query.where(Lesson.id == lesson_id) if lesson_id else query).all()):
        RepliesEdition.renew(session)
    return gone
