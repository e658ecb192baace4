"""Episodes: a window of time and perhaps a keyword. The log works out its messages as it is read."""

from datetime import datetime
from functools import cache

import regex
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.insights import Episode
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound
from services.core.preferences import Profile
from services.language.errors import Refusal
from services.language.text.characters import folded
from services.questions.editing import episodes_changed

MAX_EPISODES = 1000
MAX_NAME_LENGTH = 60
MAX_KEYWORD_LENGTH = 40
_YEARS = range(1971, 2100)
_LAST_ACCENTED_LETTER = 0x1EFF
_NOT_A_LETTER = "[^0-9A-Za-zÀ-ɏḀ-ỿ]"
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+")


def add_episode(
    session: Session,
    name: str,
    starts_at: datetime,
    ends_at: datetime,
    keyword: str | None = None,
    actor: Actor | None = None,
) -> None:
    """A time that names no zone is in the line's."""
    name, keyword = " ".join(name.split()), " ".join((keyword or "").split()) or None
    zone = Profile.load(session).zone
    starts_at, ends_at = (at if at.tzinfo else at.replace(tzinfo=zone) for at in (starts_at, ends_at))
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise Refusal(f"An episode's name takes 1 to {MAX_NAME_LENGTH} characters.")
    if starts_at.year not in _YEARS or ends_at.year not in _YEARS or ends_at <= starts_at:
        raise Refusal("An episode must end after it starts. Check both times, and their years.")
    if session.scalar(select(Episode.id).where(Episode.name == name)):
        raise Conflict(
            f"There is already an episode called “{name}”. Choose another name, or remove that one."
        )
    if session.execute(select(func.count(Episode.id))).scalar_one() >= MAX_EPISODES:
        raise Conflict(f"A line can have {MAX_EPISODES:,} episodes. Remove an old one first.")
    pattern = keyword and _pattern(keyword)
    session.add(Episode(name=name, starts_at=starts_at, ends_at=ends_at, keyword=keyword, pattern=pattern))
    audit(session, actor, "added an episode", name)
    episodes_changed(session)
    session.flush()


def remove_episode(session: Session, number: int, actor: Actor | None) -> None:
    if not (episode := session.get(Episode, number)):
        raise NotFound("That episode has already been removed.")
    session.delete(episode)
    audit(session, actor, "removed an episode", episode.name)
    episodes_changed(session)


def episode_named(session: Session, name: str) -> Episode:
    episodes = {episode.name: episode for episode in all_episodes(session)}
    if name not in episodes:
        latest = ", ".join(list(episodes)[:10]) or "none"
        raise NotFound(f"There is no episode of that name. The latest are: {latest}.")
    return episodes[name]


def all_episodes(session: Session) -> list[Episode]:
    """Newest first."""
    return list(session.scalars(select(Episode).order_by(Episode.starts_at.desc(), Episode.id.desc())))


def _pattern(keyword: str) -> str:
    """Matches the whole words, in any letter case, with or without marks."""
    words = _WORD.findall(folded(keyword))
    if not words or len(keyword) > MAX_KEYWORD_LENGTH:
        raise Refusal(f"A keyword is a word or a short phrase, of at most {MAX_KEYWORD_LENGTH} characters.")
    classes = ("".join(f"[{_ways_to_write(letter)}]" for letter in word) for word in words)
    return _NOT_A_LETTER.join(["", *classes, ""])


@cache
def _ways_to_write(letter: str) -> str:
    others = (other for other in map(chr, range(_LAST_ACCENTED_LETTER + 1)) if folded(other) == letter)
    return "".join(dict.fromkeys([letter, *others]))
