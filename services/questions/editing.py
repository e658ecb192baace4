"""Adding the team's own questions, and changing their wording, answers and episodes."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.insights import Episode
from models.learning import NONE_OF_THESE, ChangeKind, CodeChange, CustomQuestion
from models.log import latest_message_id
from models.views import DEFINITIONS
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound
from services.language.errors import Refusal
from services.language.text.characters import folded
from services.questions.catalogue import (
    MAX_OPTION_LENGTH,
    MAX_OPTIONS,
    SPELLING,
    Question,
    all_questions,
    custom_questions,
    custom_row,
    find_question,
    question_from,
)
from services.tables.labels import label_key
from services.tables.log_columns import ALIASES, OPTIONAL_FIELDS, column_key, label_columns

MAX_QUESTIONS = 30
MAX_PROMPT_LENGTH = 200
_KEY = re.compile(r"[a-z][a-z0-9_]{1,29}")
# A question's key heads a column in exports and imports, beside these.
_FIXED_COLUMNS = (*DEFINITIONS["message_log"].fields, *OPTIONAL_FIELDS, *chain(*ALIASES.values()))


def add_question(
    session: Session,
    key: str,
    prompt: str,
    options: Sequence[str],
    actor: Actor | None,
    *,
    several: bool = False,
    episodes: Sequence[str] = (),
) -> Question:
    """Episodes go by name. With none, the question is about every message."""
    key = "_".join(folded(key).split()).replace("-", "_")
    if not _KEY.fullmatch(key):
        raise Refusal("A question's name is 2 to 30 letters, digits or underscores, such as contraception.")
    if _is_taken(session, key):
        raise Conflict(f"The name “{key}” is already in use. Choose another.")
    if len(custom_questions(session)) >= MAX_QUESTIONS:
        raise Conflict(f"A line can have {MAX_QUESTIONS} questions of its own. Remove one first.")
    row = CustomQuestion(
        key=key,
        prompt=_checked_prompt(prompt),
        options=checked_options(options, several),
        several=several,
        episodes=_checked_episodes(session, episodes),
    )
    session.add(row)
    session.flush()
    audit(session, actor, "added a question", key)
    return find_question(session, key)


def _is_taken(session: Session, key: str) -> bool:
    """Compared as a file's columns are, where `created_at` and `createdat` are one."""
    others = (name for question in all_questions(session) for name in label_columns(question.key))
    taken = set(map(column_key, [SPELLING, *_FIXED_COLUMNS, *others]))
    return not taken.isdisjoint(map(column_key, label_columns(key)))


def change_question(
    session: Session, key: str, prompt: str, *, asked: bool, several: bool, episodes: Sequence[str]
) -> None:
    """A question that allows several answers always will."""
    row = custom_row(session, key)
    row.prompt, row.asked = _checked_prompt(prompt), asked
    if several and not row.several:
        row.several, row.options = True, checked_options([], True, row.options)
        row.model, row.labels_tried = None, 0
    set_episodes(session, row, episodes)


def set_episodes(session: Session, row: CustomQuestion, episodes: Sequence[str]) -> None:
    """The model then answers the messages that they bring in."""
    if set(episodes) != set(row.episodes):
        _checked_episodes(session, [name for name in episodes if name not in row.episodes])
        row.episodes = list(dict.fromkeys(episodes))
        start_answering(session, row, row.model)


def start_answering(session: Session, question: CustomQuestion, model: str | None) -> None:
    """Have this model go through the whole log."""
    question.model = model
    question.answered_above = question.answered_to = latest_message_id(session)


def episodes_changed(session: Session) -> None:
    """Messages may have moved into or out of a question's episodes."""
    for row in session.scalars(select(CustomQuestion).order_by(CustomQuestion.key)).all():
        if row.episodes:
            start_answering(session, row, row.model)


def add_codes(session: Session, key: str, names: Iterable[str], actor: Actor | None) -> Question:
    """A name that the question has already is passed over. A former one starts again, with no messages."""
    row = custom_row(session, key)
    options = checked_options([*row.options, *names], row.several, row.options)
    for code in options[len(row.options) :]:
        claim_name(session, row, code)
        session.add(CodeChange(question=key, user_id=actor and actor.id, kind=ChangeKind.ADDED, code=code))
    row.options = options
    session.flush()
    return question_from(row)


def claim_name(session: Session, row: CustomQuestion, name: str, *, returning: bool = False) -> None:
    """From now on the name is a code's own, whichever code had it before."""
    waiting = select(CodeChange.id).where(CodeChange.question == row.key, CodeChange.waiting_to > 0)
    if name in row.former_codes and session.scalar(waiting.limit(1)):
        raise Conflict(f"“{name}” is still being taken off its messages. Try again in a minute.")
    if name in row.former_codes and not returning:  # the model would give it in its old sense
        row.model, row.labels_tried = None, 0
    row.former_codes = {old: now for old, now in row.former_codes.items() if old != name}


def _checked_episodes(session: Session, names: Sequence[str]) -> list[str]:
    if unknown := set(names) - set(session.scalars(select(Episode.name))):
        raise NotFound(f"There is no episode called “{min(unknown)[:80]}”.")
    return list(dict.fromkeys(names))


def _checked_prompt(prompt: str) -> str:
    if not 0 < len(prompt := " ".join(prompt.split())) <= MAX_PROMPT_LENGTH:
        raise Refusal(
            f"Write the question as players will read it, in at most {MAX_PROMPT_LENGTH} characters."
        )
    return prompt


def checked_options(given: Sequence[str], several: bool, kept: Sequence[str] = ()) -> list[str]:
    """Those that are `kept` stay, however alike they are."""
    options, seen = list(kept), {*map(label_key, kept), NONE_OF_THESE if several else ""}
    for option in filter(str.strip, given):
        if label_key(option) not in seen:
            seen.add(label_key(option))
            options.append(" ".join(option.split()))
    if not (fewest := 1 if several else 2) <= len(options) <= MAX_OPTIONS:
        raise Refusal(f"A question needs between {fewest} and {MAX_OPTIONS} different answers.")
    if max(map(len, options)) > MAX_OPTION_LENGTH:
        raise Refusal(f"An answer has to fit on a button: at most {MAX_OPTION_LENGTH} characters.")
    if several and (split := next((option for option in options if ";" in option), None)):
        raise Refusal(
            f"“{split}” holds a semicolon, which is what separates a message's answers. Take it out."
        )
    return options
