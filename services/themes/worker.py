"""The child process that divides a grouping's waiting groups, and names the parts."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from models.database import Database
from models.groupings import Grouping, GroupingState, ThemeGroup
from services.core.processes import join_parent
from services.language.ml.features import Floats
from services.language.text.anonymity import FEWEST_PEOPLE
from services.packs.live import LiveModels
from services.themes.finder import find_groups
from services.themes.groupings import contributions, groups_in
from services.themes.groups import Contribution
from services.themes.names import Namer, TellingWord
from services.vectors.stored import stored_rows

_CONTRASTED = 100  # messages from each other group
_NICENESS = 10


def divide_waiting(database: Database, number: int) -> None:
    models = LiveModels()
    with database.reading() as session:
        groups = groups_in(session, number)
        if not (whole := next((group for group in groups if group.parts is not None), None)):
            return
        lexicon = models.lexicon(session)

        def encode(messages: Sequence[Contribution]) -> Floats:
            return stored_rows(session, [message.id for message in messages], lexicon.space.version)

        parts, set_apart = find_groups(
            contributions(session, whole.members), lexicon, encode, whole.parts or None
        )
        others = [
            contributions(session, g.members[:_CONTRASTED]) for g in groups if g.number and g is not whole
        ]
        namer = Namer(lexicon, models.glossary(session), models.speller(session))
        words = namer.telling_words([*parts, *others], FEWEST_PEOPLE)
    database.transact(lambda session: _replace(session, whole, [*zip(parts, words, strict=False)], set_apart))


def _replace(
    session: Session,
    whole: ThemeGroup,
    parts: Sequence[tuple[list[Contribution], list[TellingWord]]],
    set_apart: Sequence[Contribution],
) -> None:
    """The parts take its place, and the groups after it move down."""
    grouping = session.get(Grouping, whole.grouping_id, with_for_update=True)
    groups = {group.id: group for group in groups_in(session, whole.grouping_id)}
    if not grouping or whole.id not in groups:
        return
    session.delete(groups.pop(whole.id))
    for group in groups.values():
        if group.number > whole.number:
            group.number += max(len(parts) - 1, 0)
    for number, (messages, words) in enumerate(parts, whole.number):
        members = [message.id for message in messages]
        session.add(
            ThemeGroup(grouping_id=grouping.id, number=number, members=members, words=[*map(list, words)])
        )
    if set_apart:
        noise = next((group for group in groups.values() if not group.number), None)
        session.add(noise := noise or ThemeGroup(grouping_id=grouping.id, number=0, members=[], kept=False))
        noise.members = [*noise.members, *(message.id for message in set_apart)]
    grouping.state = GroupingState.READY


if __name__ == "__main__":
    line_database, [grouping_number] = join_parent(niceness=_NICENESS)
    divide_waiting(line_database, grouping_number)
