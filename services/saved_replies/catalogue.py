"""The team's approved replies: what each holds, and storing them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, StringConstraints, ValidationError
from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from models.database import Database
from models.saved_replies import SavedReply
from services.core.errors import Conflict, NotFound, explained
from services.core.state import CacheToken
from services.language.data import written
from services.language.errors import Refusal
from services.language.text.characters import folded
from services.language.varieties import ENGLISH

LONGEST_TITLE = 200
LONGEST_WORDING = 4096  # Telegram's limit, the highest of any channel
MOST_EXAMPLES = 5000
MOST_REPLIES = 50_000
MOST_ENCODED = 10_000  # examples in all; the encoder reads about a hundred in a second
PAGE_SIZE = 50
_IMPORTED_AT_ONCE = 100

Wording = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_WORDING)]


class Purpose(StrEnum):
    ANSWER = "answer"  # offered when it fits the message
    NEUTRAL = "neutral"  # also offered when nothing fits
    HELPLINE = "helpline"  # also offered first in an urgent thread


class Content(BaseModel, from_attributes=True):
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_TITLE)]
    purpose: Purpose = Purpose.ANSWER
    cheerful: bool = False
    examples: list[Wording] = Field([], max_length=MOST_EXAMPLES)
    wordings: dict[Annotated[str, Field(max_length=40)], Wording]
    unchecked: list[str] = []

    @classmethod
    def checked(cls, fields: dict[str, Any]) -> Self:
        if not fields["wordings"]:
            raise Refusal("The reply has no wording. Write it in at least one variety.")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise Refusal(explained(error)) from None


def questions_of(replies: Iterable[tuple[int, str, list[str], dict[str, str]]]) -> Iterator[tuple[int, str]]:
    """What each numbered reply is matched by: its examples or, with none, its title and wordings."""
    for number, title, examples, wordings in replies:
        yield from ((number, text) for text in examples or [title, *wordings.values()])


def title_for(wording: str) -> str:
    """A title for a reply that was given none. Different wordings get different titles."""
    title = " ".join(wording.split())
    if len(title) <= LONGEST_TITLE:
        return title
    return f"{title[: LONGEST_TITLE - 10]}… {hashlib.sha256(title.encode()).hexdigest()[:8]}"


class RepliesEdition(CacheToken):
    """Changes with any reply, so that every process knows to rank by the new examples."""

    key = "replies_edition"


def add_starters(session: Session) -> None:
    files = written("replies.toml")
    for title, english in files[ENGLISH].items():
        versions = {variety: file[title] for variety, file in files.items()}
        content = Content(
            title=title,
            purpose=Purpose.NEUTRAL,
            cheerful=english["cheerful"],
            examples=[example for version in versions.values() for example in version["examples"]],
            wordings={variety: version["wording"] for variety, version in versions.items()},
            unchecked=list(versions),
        )
        save(session, content)


def by_id(session: Session, reply_id: int) -> SavedReply:
    if reply := session.get(SavedReply, reply_id):
        return reply
    raise NotFound(f"There is no saved reply {reply_id}. It may have been deleted.")


def found(session: Session, words: str = "", before: int | None = None) -> list[SavedReply]:
    """A page of the replies whose title or wordings hold all these words, newest first."""
    holding = (SavedReply.words.contains(word, autoescape=True) for word in folded(words).split()[:10])
    query = select(SavedReply).where(*holding).order_by(SavedReply.id.desc()).limit(PAGE_SIZE)
    return list(session.scalars(query.where(SavedReply.id < before) if before else query))


def everything(session: Session) -> Iterator[Content]:
    return map(Content.model_validate, session.scalars(select(SavedReply).order_by(SavedReply.id)))


def has_helpline(session: Session) -> bool:
    return bool(session.scalar(select(exists().where(SavedReply.purpose == Purpose.HELPLINE))))


def save(session: Session, content: Content, reply_id: int | None = None) -> int:
    if session.scalar(select(SavedReply.id).where(SavedReply.title == content.title)) not in (None, reply_id):
        raise Conflict(f"Another reply is already called “{content.title}”. Choose another title.")
    reply = _fill(session, by_id(session, reply_id) if reply_id else SavedReply(), content)
    _note_change(session)
    return reply.id


def delete(session: Session, reply_id: int) -> None:
    session.delete(by_id(session, reply_id))
    _note_change(session)


def merge(database: Database, replies: Sequence[Content]) -> str:
    """Add replies, or add to those of the same title, so it is safe to repeat. Return a summary."""
    added = 0
    for start in range(0, len(replies), _IMPORTED_AT_ONCE):
        with database.writing() as session:
            added += _merge(session, replies[start : start + _IMPORTED_AT_ONCE])
    return f"Replies added: {added:,}. Already saved, and brought up to date: {len(replies) - added:,}."


def _merge(session: Session, replies: Sequence[Content]) -> int:
    namesakes = select(SavedReply).where(SavedReply.title.in_([reply.title for reply in replies]))
    stored = {reply.title: reply for reply in session.scalars(namesakes)}
    for new in replies:
        if old := stored.get(new.title):
            kept = {
                "examples": old.examples + new.examples,
                "wordings": old.wordings | new.wordings,
                "unchecked": [v for v in old.unchecked if new.wordings.get(v) in (None, old.wordings[v])],
            }
            new = Content.model_validate(old).model_copy(update=new.model_dump(exclude_unset=True) | kept)
        _fill(session, old or SavedReply(), new)
    _note_change(session)
    return len(replies) - len(stored)


def _fill(session: Session, reply: SavedReply, content: Content) -> SavedReply:
    reply.title, reply.purpose, reply.cheerful = content.title, content.purpose, content.cheerful
    reply.examples = list(dict.fromkeys(content.examples))[-MOST_EXAMPLES:]
    reply.wordings = content.wordings
    reply.unchecked = [variety for variety in content.unchecked if variety in content.wordings]
    reply.words = folded("\n".join([content.title, *content.wordings.values()]))
    session.add(reply)
    return reply


def _note_change(session: Session) -> None:
    RepliesEdition.renew(session)
    if session.execute(select(func.count(SavedReply.id))).scalar_one() > MOST_REPLIES:
        raise Conflict(f"A line keeps at most {MOST_REPLIES:,} saved replies. Delete some first.")
