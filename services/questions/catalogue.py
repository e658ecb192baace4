"""What can be asked about a message. Variety and sentiment are built in; analysts add the rest."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.learning import BETWEEN_CODES, NONE_OF_THESE, CustomQuestion, Task
from services.core.errors import NotFound
from services.core.preferences import Preferences
from services.language.errors import Refusal
from services.language.varieties import STARTER_VARIETIES, UNDETERMINED, describe
from services.tables.labels import label_key, split_labels

VARIETY = "variety"
SENTIMENT = "sentiment"
SPELLING = "spelling"
SENTIMENTS = ("positive", "neutral", "negative")

MAX_OPTIONS = 200
MAX_OPTION_LENGTH = 60
_OPTIONS_NAMED = 20


@dataclass(frozen=True)
class Question:
    """A message's answer is stored as one label: an option, or with `several`, any number of them."""

    key: str
    prompt: str
    options: tuple[str, ...]
    asked: bool = True
    model: str | None = None
    several: bool = False
    episodes: tuple[str, ...] = ()
    former_codes: Mapping[str, str | None] = field(default_factory=dict, hash=False)

    @property
    def built_in(self) -> bool:
        return self.key in (VARIETY, SENTIMENT)

    def name_of(self, option: str) -> str:
        if self.key != VARIETY:
            return option[:1].upper() + option[1:]
        return "None of these" if option == UNDETERMINED else describe(option).name

    def option(self, label: str) -> str:
        """The label that a person means by this, as `read_cell` reads it."""
        if found := self.read_cell(label):
            return found
        raise self._no_answer(label)

    def read_cell(self, cell: str) -> str | None:
        """The label for a cell such as `fees; health`, in any letter case and by present or former names.

        It is None if the cell is blank, or holds only codes that were removed. An unknown code is refused.
        """
        names = split_labels(cell) if self.several else filter(str.strip, [cell])
        codes = [code for name in names if (code := self._code(name))]
        return self.label_of(codes) if codes else None

    def label_of(self, codes: Iterable[str]) -> str:
        """The label that stands for these codes. With `several`, that of no codes is NONE_OF_THESE."""
        found = {code for name in codes if (code := self._code(name))}
        if self.several:
            return joined_codes(found)
        if len(found) != 1:
            raise Refusal(f"{self.key} takes one answer. {self._choices}")
        return found.pop()

    def codes_in(self, label: str) -> tuple[str, ...]:
        if not self.several:
            return (label,)
        return () if label == NONE_OF_THESE else tuple(label.split(BETWEEN_CODES))

    def current(self, label: str | None) -> str | None:
        """A stored label under the codes' present names. One whose codes were all removed is no label."""
        if not (label and self.former_codes):
            return label
        codes = self.codes_in(label)
        kept = {now for code in codes if (now := self.former_codes.get(code, code))}
        if codes and not kept:
            return None
        return joined_codes(kept) if self.several else kept.pop()

    def has(self, name: str) -> bool:
        """Whether a cell may hold this name, as it may a former one."""
        return label_key(name) in self._meanings

    def _code(self, name: str) -> str | None:
        if name in self.options:
            return name
        if not self.has(name):
            raise self._no_answer(name)
        return self._meanings[label_key(name)]

    def _no_answer(self, name: str) -> Refusal:
        return Refusal(f"“{name[:MAX_OPTION_LENGTH]}” is not an answer to {self.key}. {self._choices}")

    @cached_property
    def _meanings(self) -> dict[str, str | None]:
        """A variety goes by its code or its name."""
        present = {name: option for option in self.options for name in (self.name_of(option), option)}
        none = {NONE_OF_THESE: NONE_OF_THESE} if self.several else {}
        return {label_key(name): code for name, code in {**self.former_codes, **none, **present}.items()}

    @property
    def _choices(self) -> str:
        named, others = self.options[:_OPTIONS_NAMED], self.options[_OPTIONS_NAMED:]
        more = f" and {len(others)} more" if others else ""
        return f"Choose from: {', '.join(named)}{more}."


def joined_codes(codes: Iterable[str]) -> str:
    return BETWEEN_CODES.join(sorted({*codes} - {NONE_OF_THESE})) or NONE_OF_THESE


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
    return list(map(question_from, rows))


def question_from(row: CustomQuestion) -> Question:
    options, episodes = tuple(row.options), tuple(row.episodes)
    return Question(
        row.key, row.prompt, options, row.asked, row.model, row.several, episodes, row.former_codes
    )


def find_question(session: Session, key: str) -> Question:
    questions = {question.key: question for question in all_questions(session)}
    if key not in questions:
        raise NotFound(f"There is no question called “{key[:40]}”. Choose from: {', '.join(questions)}.")
    return questions[key]


def held_question(session: Session, key: str) -> Question:
    """For writing labels: its codes cannot change until the transaction ends."""
    if key == SPELLING:
        return SAME_WORD
    row = session.get(
        CustomQuestion, key, with_for_update={"read": True, "key_share": True}, populate_existing=True
    )
    return question_from(row) if row else find_question(session, key)


def question_of(session: Session, task: Task) -> Question:
    return SAME_WORD if task.question == SPELLING else find_question(session, task.question)


def custom_question(session: Session, key: str) -> Question:
    return question_from(_found(session.get(CustomQuestion, key), key))


def custom_row(session: Session, key: str) -> CustomQuestion:
    """For changing it: whoever is writing labels finishes first."""
    return _found(session.get(CustomQuestion, key, with_for_update=True, populate_existing=True), key)


def _found(row: CustomQuestion | None, key: str) -> CustomQuestion:
    if row:
        return row
    raise NotFound(f"The team has no question of its own called “{key[:40]}”. It may have been removed.")
