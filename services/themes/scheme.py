"""Keeping, naming, merging and splitting groups, and making a question's codes of them."""

from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.groupings import Grouping, GroupingState, ThemeGroup
from models.insights import Episode
from services.accounts.credentials import Actor
from services.core.errors import Conflict
from services.language.errors import Refusal
from services.language.text.characters import storable
from services.questions.catalogue import MAX_OPTION_LENGTH, Question, custom_row
from services.questions.editing import add_codes, add_question, set_episodes
from services.themes.groupings import groups_in, held_grouping
from services.themes.groups import MOST_GROUPS, MOST_WORDS

_CHANGED = "The groups have changed since this page was opened. Look at them again."


class GroupEdit(BaseModel):
    name: Annotated[str, AfterValidator(storable)] = ""
    kept: bool = True
    merge_into: int | None = None


def edit_groups(
    session: Session, number: int, edits: Mapping[int, GroupEdit], split: int | None = None
) -> None:
    """There is an edit for each group, by its id. Merging comes before splitting."""
    grouping = _open_grouping(session, number)
    groups = {group.id: group for group in groups_in(session, number) if group.number}
    named = filter(None, [split, *(edit.merge_into for edit in edits.values())])
    if groups.keys() != edits.keys() or not groups.keys() >= {*named}:
        raise Conflict(_CHANGED)
    for group_id, edit in edits.items():
        groups[group_id].name, groups[group_id].kept = _checked_name(edit.name), edit.kept
    for group_id, edit in edits.items():
        if edit.merge_into and (source := groups[group_id]) is not (target := groups[edit.merge_into]):
            _merge(session, source, target)
            groups = {key: target if group is source else group for key, group in groups.items()}
    if split:
        if len(groups) >= MOST_GROUPS:
            raise Refusal(f"There can be {MOST_GROUPS} groups. Merge some first.")
        groups[split].parts, grouping.state = 2, GroupingState.WAITING


def _open_grouping(session: Session, number: int) -> Grouping:
    grouping = held_grouping(session, number)
    if grouping.question:
        raise Conflict("These groups are codes now. Change the codes under Learning, Questions.")
    if grouping.state != GroupingState.READY:
        raise Conflict(_CHANGED)
    return grouping


def _checked_name(name: str) -> str | None:
    if len(name := " ".join(name.split())) > MAX_OPTION_LENGTH or ";" in name:
        raise Refusal(f"A name has at most {MAX_OPTION_LENGTH} characters, and no semicolon.")
    return name or None


def _merge(session: Session, source: ThemeGroup, target: ThemeGroup) -> None:
    target.members = _in_turns(target.members, source.members)
    target.words = [*map(list, dict(_in_turns(target.words, source.words)).items())][:MOST_WORDS]
    target.name = target.name or source.name
    session.delete(source)


def _in_turns(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    return [*filter(None, chain.from_iterable(zip_longest(first, second)))]


def make_codes(
    session: Session,
    number: int,
    edits: Mapping[int, GroupEdit],
    names: Mapping[int, str],
    key: str,
    prompt: str | None,
    actor: Actor,
) -> Question:
    """`names` serve for groups that nobody named. Groups of one name become one code.

    With a `prompt`, the question is new. Otherwise the codes join those of the question that exists.
    """
    edit_groups(session, number, edits)
    grouping = _open_grouping(session, number)
    codes = {g: g.name or names[g.id][:MAX_OPTION_LENGTH] for g in groups_in(session, number) if g.kept}
    if not codes:
        raise Refusal("Tick Keep for at least one group.")
    episodes = session.scalars(select(Episode.name).where(Episode.name == grouping.episode)).all()
    if prompt is not None:
        question = add_question(
            session, key, prompt, [*codes.values()], actor, several=True, episodes=episodes
        )
    else:
        if (row := custom_row(session, key)).episodes:
            set_episodes(session, row, [*row.episodes, *episodes])
        question = add_codes(session, key, codes.values(), actor)
    grouping.question = question.key
    for group, code in codes.items():
        group.name = question.option(code)
    return question
