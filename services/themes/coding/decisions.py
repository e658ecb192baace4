"""Saving what a coder chose. Nothing is saved over codes that they have not seen."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from models.base import RowNumber
from models.database import Database
from services.accounts.credentials import Actor
from services.language.errors import Refusal
from services.questions.catalogue import MAX_OPTIONS, Question, custom_question, held_question
from services.questions.codes import Codes, clear_codes, codes_of, set_codes
from services.themes.coding import copies
from services.themes.coding.sample import drawn
from services.themes.coding.scope import find_scope

MOST_DECISIONS = 20


class Decision(BaseModel):
    """Undoing one is the same decision with `codes` and `seen` changed over."""

    id: RowNumber
    codes: list[str] | None = Field(max_length=MAX_OPTIONS)
    """None takes this coder's codes back."""
    seen: list[str] | None = Field(None, max_length=MAX_OPTIONS)
    """The codes that people had given it when it was shown."""


class Clash(BaseModel):
    """A colleague got there first, and their codes stand."""

    id: int
    codes: Codes | None
    coder: str | None


class _Change(NamedTuple):
    message_id: int
    before: Codes
    after: Codes | None


async def save(
    database: Database, key: str, episode: str, decisions: Sequence[Decision], actor: Actor, *, blind: bool
) -> list[Clash]:
    """It is safe to repeat. Blind decisions never clash, since each coder's own are kept."""
    question = await database.read(custom_question, key)
    if blind:
        decisions = await database.read(_with_sampled_copies, key, episode, decisions)
    clashes, changes = await database.write(_save, key, decisions, actor, blind)
    for change in changes:
        await copies.follow(database, question, *change, actor)
    return clashes


def _with_sampled_copies(
    session: Session, key: str, episode: str, decisions: Sequence[Decision]
) -> list[Decision]:
    sample = {row.message_id: row.copy_key for row in drawn(session, find_scope(session, key, episode))}
    by_text = {sample[decision.id]: decision for decision in decisions if decision.id in sample}
    if not by_text:
        raise Refusal("That message is no longer in the random sample, so its codes were not saved.")
    return [
        Decision(id=number, codes=by_text[text].codes) for number, text in sample.items() if text in by_text
    ]


def _save(
    session: Session, key: str, decisions: Sequence[Decision], actor: Actor, blind: bool
) -> tuple[list[Clash], list[_Change]]:
    question = held_question(session, key)
    present = copies.lock_messages(session, {decision.id for decision in decisions})
    before, given, clashing = codes_of(session, question, present), {}, set()
    for decision in (decision for decision in decisions if decision.id in present):
        codes, seen = _as_stored(question, decision.codes), _as_stored(question, decision.seen)
        if blind or before[decision.id].people in (seen, codes):
            given[decision.id] = codes
        else:
            clashing.add(decision.id)
    set_codes(session, key, {n: codes for n, codes in given.items() if codes is not None}, actor, blind=blind)
    clear_codes(session, key, [n for n, codes in given.items() if codes is None], actor, blind=blind)
    after = codes_of(session, question, given)
    changes = {
        present[number]: _Change(number, earlier, after[number].people)
        for number in given
        if (earlier := before[number].people) is not None and earlier != after[number].people
    }
    coders = {number: coder.name for number, coder in copies.latest_coders(session, key, clashing).items()}
    clashes = [Clash(id=n, codes=before[n].people, coder=coders.get(n)) for n in sorted(clashing)]
    return clashes, [*changes.values()]


def _as_stored(question: Question, codes: Sequence[str] | None) -> Codes | None:
    return None if codes is None else question.codes_in(question.label_of(codes))
