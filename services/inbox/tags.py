"""Tags. Capitals do not make a new one: it keeps the spelling that the team gave it first."""

from collections.abc import Iterable

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from models.desk import Tag
from services.contacts.conversations import conversation_by_id
from services.language.errors import Refusal
from services.language.masking.rules import masked
from services.language.text.characters import normal_form

LONGEST_TAG = 40
MOST_TAGS = 20
MOST_TAGS_LISTED = 200


def tag_name(written: str) -> str:
    """Analysts see tags, so a number or an address typed as one is masked."""
    if not 0 < len(name := " ".join(written.split())) <= LONGEST_TAG:
        raise Refusal(f"A tag takes 1 to {LONGEST_TAG} characters.")
    return masked(name)


def tag_key(name: str) -> str:
    return normal_form("NFKC", " ".join(name.split())).casefold()


def usual_spellings(session: Session, names: Iterable[str]) -> dict[str, str]:
    """By key. A tag that is new to the line is spelt as it first comes here."""
    spellings: dict[str, str] = {}
    for name in names:
        if (key := tag_key(name)) not in spellings:
            spellings[key] = session.scalar(select(Tag.name).where(Tag.key == key).limit(1)) or name
    return spellings


def add_tag(session: Session, conversation_id: int, written: str) -> None:
    conversation_by_id(session, conversation_id, lock=True)
    [(key, name)] = usual_spellings(session, [tag_name(written)]).items()
    theirs = session.scalars(select(Tag.key).where(Tag.conversation_id == conversation_id)).all()
    if key in theirs:
        return
    if len(theirs) >= MOST_TAGS:
        raise Refusal(f"A conversation takes {MOST_TAGS} tags at most. Remove one first.")
    session.add(Tag(conversation_id=conversation_id, name=name, key=key))


def remove_tag(session: Session, conversation_id: int, name: str) -> None:
    session.execute(delete(Tag).where(Tag.conversation_id == conversation_id, Tag.key == tag_key(name)))


def tags_in_use(session: Session) -> list[str]:
    """One step in the index for each name, however many conversations carry it."""
    names = select(func.min(Tag.name).label("name")).cte(recursive=True)
    following = select(func.min(Tag.name)).where(Tag.name > names.c.name).scalar_subquery()
    names = names.union_all(select(following).where(names.c.name.is_not(None)))
    return list(
        session.scalars(select(names.c.name).where(names.c.name.is_not(None)).limit(MOST_TAGS_LISTED))
    )
