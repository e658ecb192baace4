"""What can be asked about a message. Variety and sentiment are built in; analysts add the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.learning import CustomQuestion, Task
from models.views import DEFINITIONS
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound
from services.core.preferences import Preferences
from services.language.errors import Refusal
from services.language.text.characters import folded
from services.language.varieties import STARTER_VARIETIES, UNDETERMINED, describe
from services.tables.log_columns import ALIASES, OPTIONAL_FIELDS, label_columns
from services.tables.rows import column_key

VARIETY = "variety"
SENTIMENT = "sentiment"
SPELLING = "spelling"
SENTIMENTS = ("positive", "neutral", "negative")

MAX_QUESTIONS = 30
MAX_OPTIONS = 20
MAX_OPTION_LENGTH = 40
MAX_PROMPT_LENGTH = 200
_KEY = re.compile(r"[a-z][a-z0-9_]{1,29}")
# A question's key heads a column in exports and imports, beside these.
_FIXED_COLUMNS = (*DEFINITIONS["message_log"].fields, *OPTIONAL_FIELDS, *chain(*ALIASES.values()))


@dataclass(frozen=True)
class Question:
    key: str
    prompt: str
    options: tuple[str, ...]
    asked: bool = True
    model: str | None = None

    @property
    def built_in(self) -> bool:
        return self.key in (VARIETY, SENTIMENT)

    def name_of(self, option: str) -> str:
        if self.key != VARIETY:
            return option[:1].upper() + option[1:]
        return "None of these" if option == UNDETERMINED else describe(option).name

    def option(self, label: str) -> str:
        """The option that a label means, in any letter case, and a variety by its code or its name."""
        if label in self.options:
            return label
        for option in self.options:
            if _plain(label) in (_plain(option), _plain(self.name_of(option))):
                return option
        raise Refusal(
            f"“{label[:MAX_OPTION_LENGTH]}” is not an answer to {self.key}. "
            f"Choose from: {', '.join(self.options)}."
        )


SAME_WORD = Question(SPELLING, "Are these the same word?", ("same word", "different words"))


class TeamVarieties(Preferences):
    key = "team_varieties"
    codes: tuple[str, ...] = ()


def variety_codes(session: Session) -> tuple[str, ...]:
    """The starter varieties, then the team's own."""
    return (*STARTER_VARIETIES, *TeamVarieties.load(session).codes)


def all_questions(session: Session) -> list[Question]:
    return [
        Question(VARIETY, "What is this written in?", (*variety_codes(session), UNDETERMINED)),
        Question(SENTIMENT, "How does the writer feel?", SENTIMENTS),
        *custom_questions(session),
    ]


def custom_questions(session: Session) -> list[Question]:
    rows = session.scalars(select(CustomQuestion).order_by(CustomQuestion.created_at))
    return [Question(row.key, row.prompt, tuple(row.options), row.asked, row.model) for row in rows]


def find_question(session: Session, key: str) -> Question:
    questions = {question.key: question for question in all_questions(session)}
    if key not in questions:
        raise NotFound(f"There is no question called “{key[:40]}”. Choose from: {', '.join(questions)}.")
    return questions[key]


def question_of(session: Session, task: Task) -> Question:
    return SAME_WORD if task.question == SPELLING else find_question(session, task.question)


def add_question(
    session: Session, key: str, prompt: str, options: Sequence[str], actor: Actor | None
) -> Question:
    key = _plain(key).replace(" ", "_").replace("-", "_")
    if not _KEY.fullmatch(key):
        raise Refusal("A question's name is 2 to 30 letters, digits or underscores, such as contraception.")
    if _is_taken(session, key):
        raise Conflict(f"The name “{key}” is already in use. Choose another.")
    if len(custom_questions(session)) >= MAX_QUESTIONS:
        raise Conflict(f"A line can have {MAX_QUESTIONS} questions of its own. Remove one first.")
    row = CustomQuestion(key=key, prompt=_checked_prompt(prompt), options=_checked_options(options))
    session.add(row)
    session.flush()
    audit(session, actor, "added a question", key)
    return find_question(session, key)


def _is_taken(session: Session, key: str) -> bool:
    """Compared as a file's columns are, where `created_at` and `createdat` are one."""
    others = (name for question in all_questions(session) for name in label_columns(question.key))
    taken = set(map(column_key, [SPELLING, *_FIXED_COLUMNS, *others]))
    return not taken.isdisjoint(map(column_key, label_columns(key)))


def change_question(session: Session, key: str, prompt: str, new_options: Sequence[str], asked: bool) -> None:
    """Options can be added but never taken away, since labels refer to them."""
    row = custom_row(session, key)
    row.prompt, row.asked = _checked_prompt(prompt), asked
    row.options = _checked_options([*row.options, *new_options])


def custom_row(session: Session, key: str) -> CustomQuestion:
    if row := session.get(CustomQuestion, key):
        return row
    raise NotFound(f"The team has no question of its own called “{key[:40]}”.")


def _checked_prompt(prompt: str) -> str:
    if not 0 < len(prompt := " ".join(prompt.split())) <= MAX_PROMPT_LENGTH:
        raise Refusal(
            f"Write the question as players will read it, in at most {MAX_PROMPT_LENGTH} characters."
        )
    return prompt


def _checked_options(given: Sequence[str]) -> list[str]:
    options: dict[str, str] = {}
    for option in filter(str.strip, given):
        options.setdefault(_plain(option), " ".join(option.split()))
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise Refusal(f"A question needs between 2 and {MAX_OPTIONS} different answers.")
    if max(map(len, options.values())) > MAX_OPTION_LENGTH:
        raise Refusal(f"An answer has to fit on a button: at most {MAX_OPTION_LENGTH} characters.")
    return list(options.values())


def _plain(text: str) -> str:
    return " ".join(folded(text).split())
