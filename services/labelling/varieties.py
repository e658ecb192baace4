"""A team's own varieties, each added from a file of examples."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from models.database import Database
from models.learning import Label, Player, Task, VarietyExample
from models.log import Message
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound
from services.core.preferences import Profile
from services.labelling.verdicts import reopen_all
from services.language.errors import Refusal
from services.language.masking.rules import masked
from services.language.text.characters import folded, storable
from services.language.varieties import ENGLISH, STARTER_VARIETIES, UNDETERMINED, describe
from services.questions.answers import show_labels
from services.questions.catalogue import VARIETY, TeamVarieties, variety_codes

FEWEST_EXAMPLES = 150
"""A fifth is held out, and that must be enough for the gate."""
MOST_EXAMPLES = 50_000
MOST_VARIETIES = 12
LONGEST_EXAMPLE = 1000
_ROWS_AT_ONCE = 1000
_REMEMBERED_WORDS = 10_000  # an upload is read in the serving process
_NAME = re.compile(r"[a-z]+(-[a-z]+)*")
_LONGEST_NAME = 24


class Added(NamedTuple):
    code: str
    new: int
    total: int
    english: int

    def __str__(self) -> str:
        left_out = f" Left out as plain English: {self.english:,}." if self.english else ""
        return f"{describe(self.code).name} has {self.total:,} examples, {self.new:,} of them new.{left_out}"


def code_for(session: Session, name: str) -> str:
    """The code of the variety of this name, whether or not the line has it yet."""
    code = "-".join(folded(name).split())
    for known in variety_codes(session):
        if code in (known, "-".join(folded(describe(known).name).split())):
            return known
    if not (_NAME.fullmatch(code) and 2 < len(code) <= _LONGEST_NAME) or code in (UNDETERMINED, "unsure"):
        raise Refusal(f"A variety's name is 3 to {_LONGEST_NAME} Latin letters, such as Bajan.")
    return code


def add_examples(
    database: Database, name: str, texts: Iterable[str], actor: Actor | None, *, keep_english: bool = False
) -> Added:
    """Also takes more examples of a variety that the line has. It is safe to repeat."""
    with database.reading() as session:
        code = code_for(session, name)
        is_new = code not in variety_codes(session)
        known = set(map(folded, session.scalars(select(VarietyExample.text).filter_by(variety=code))))
    new: dict[str, str] = {}
    for text in texts:
        example = " ".join(masked(storable(text)).split())[:LONGEST_EXAMPLE]
        if any(map(str.isalpha, example)) and (key := folded(example)) not in known:
            new.setdefault(key, example)
        if len(known) + len(new) > MOST_EXAMPLES:
            raise Refusal(f"A variety can have {MOST_EXAMPLES:,} examples. Give a sample of the file.")
    kept = [*new.values()] if keep_english or code == ENGLISH else _not_english([*new.values()])
    if is_new and len(kept) < FEWEST_EXAMPLES:
        besides = f" besides {len(new) - len(kept):,} in plain English" if len(kept) < len(new) else ""
        raise Refusal(
            f"The file has {len(kept)} examples{besides}, and a new variety needs {FEWEST_EXAMPLES}. "
            "`oletalk collect youtube` can gather more."
        )
    database.transact(lambda session: _register(session, code, actor))
    rows = [{"variety": code, "text": text} for text in kept]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        with database.writing() as session:
            session.connection().execute(insert(VarietyExample), rows[start : start + _ROWS_AT_ONCE])
    return Added(code, len(kept), len(known) + len(kept), len(new) - len(kept))


def _not_english(texts: list[str]) -> list[str]:
    """Most comments from anywhere are in plain English, which would then be taken for the new variety."""
    from services.language.analyser import Analyser
    from services.language.pack import Pack

    analyser = Analyser(Pack.starter(), remembered=_REMEMBERED_WORDS)
    return [found.text for found in analyser.analyse(texts) if found.variety != ENGLISH]


def _register(session: Session, code: str, actor: Actor | None) -> None:
    if code not in variety_codes(session):
        if len(codes := TeamVarieties.load(session).codes) >= MOST_VARIETIES:
            raise Conflict(f"A line can add {MOST_VARIETIES} varieties. Remove one first.")
        TeamVarieties(codes=(*codes, code)).save(session)
    # A variety that the line does not expect would never be reported.
    if (profile := Profile.load(session)).varieties and code not in profile.varieties:
        profile.model_copy(update={"varieties": (*profile.varieties, code)}).save(session)
    audit(session, actor, "added examples of a variety", code)


def remove_examples(database: Database, name: str, actor: Actor | None) -> str:
    """One of the team's own goes too, with its labels. The live pack knows it until the next training."""
    with database.writing() as session:
        code, own = code_for(session, name), TeamVarieties.load(session).codes
        theirs = select(VarietyExample.id).filter_by(variety=code).limit(_ROWS_AT_ONCE)
        if code not in own and not session.scalar(theirs):
            raise NotFound(f"The team has added no examples of {describe(code).name}.")
        if code in own:
            TeamVarieties(codes=tuple(other for other in own if other != code)).save(session)
            profile = Profile.load(session)
            expected = tuple(other for other in profile.varieties if other != code)
            profile.model_copy(update={"varieties": expected}).save(session)
            for player in session.scalars(select(Player)):
                player.varieties = [other for other in player.varieties if other != code]
        audit(session, actor, "removed a variety's examples", code)
    some = delete(VarietyExample).where(VarietyExample.id.in_(theirs))
    while database.transact(lambda session: session.connection().execute(some).rowcount):
        pass
    if code not in STARTER_VARIETIES:
        _take_back_answers(database, code)
    return describe(code).name


def _take_back_answers(database: Database, code: str) -> None:
    """No vote or label may name a variety that can no longer be chosen."""
    with database.reading() as session:
        voted = select(Label.id).where(Label.task_id == Task.id, Label.label == code).exists()
        tasks = session.scalars(select(Task.id).where(Task.question == VARIETY, (Task.label == code) | voted))
        messages = session.scalars(select(Message.id).where(Message.corrected_variety == code))
        task_ids, cleared = tasks.all(), [(number, None) for number in messages]
    reopen_all(database, task_ids, code)
    for start in range(0, len(cleared), _ROWS_AT_ONCE):
        with database.writing() as session:
            show_labels(session, VARIETY, cleared[start : start + _ROWS_AT_ONCE])


def example_counts(session: Session) -> dict[str, int]:
    counts = select(VarietyExample.variety, func.count()).group_by(VarietyExample.variety)
    return dict(session.execute(counts.order_by(VarietyExample.variety)).all())
