"""What can be asked about a message. Variety and sentiment are built in; analysts add the rest."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.insights import Episode
from models.learning import BETWEEN_CODES, NONE_OF_THESE, ChangeKind, CodeChange, CustomQuestion, Task
from models.log import latest_message_id
from models.views import DEFINITIONS
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound
from services.core.preferences import Preferences
from services.language.errors import Refusal
from services.language.text.characters import folded
from services.language.varieties import STARTER_VARIETIES, UNDETERMINED, describe
from services.tables.labels import split_labels, tidied
from services.tables.log_columns import ALIASES, OPTIONAL_FIELDS, column_key, label_columns

VARIETY = "variety"
SENTIMENT = "sentiment"
SPELLING = "spelling"
SENTIMENTS = ("positive", "neutral", "negative")

MAX_QUESTIONS = 30
MAX_OPTIONS = 200
MAX_OPTION_LENGTH = 60
_OPTIONS_NAMED = 20
MAX_PROMPT_LENGTH = 200
_KEY = re.compile(r"[a-z][a-z0-9_]{1,29}")
# A question's key heads a column in exports and imports, beside these.
_FIXED_COLUMNS = (*DEFINITIONS["message_log"].fields, *OPTIONAL_FIELDS, *chain(*ALIASES.values()))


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
        return None if codes and not kept else joined_codes(kept) if self.several else kept.pop()

    def has(self, name: str) -> bool:
        """Whether a cell may hold this name, as it may a former one."""
        return _plain(name) in self._meanings

    def _code(self, name: str) -> str | None:
        if name in self.options:
            return name
        if not self.has(name):
            raise self._no_answer(name)
        return self._meanings[_plain(name)]

    def _no_answer(self, name: str) -> Refusal:
        return Refusal(f"“{name[:MAX_OPTION_LENGTH]}” is not an answer to {self.key}. {self._choices}")

    @cached_property
    def _meanings(self) -> dict[str, str | None]:
        """A variety goes by its code or its name."""
        present = {name: option for option in self.options for name in (self.name_of(option), option)}
        none = {NONE_OF_THESE: NONE_OF_THESE} if self.several else {}
        return {_plain(name): code for name, code in {**self.former_codes, **none, **present}.items()}

    @property
    def _choices(self) -> str:
        others = len(self.options) - _OPTIONS_NAMED
        return (
            f"Choose from: {', '.join(self.options[:_OPTIONS_NAMED])}{f' and {others} more' * (others > 0)}."
        )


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


def custom_question(session: Session, key: str) -> Question:
    return question_from(_found(session.get(CustomQuestion, key), key))


def custom_row(session: Session, key: str) -> CustomQuestion:
    """For changing it: whoever is writing labels finishes first."""
    return _found(session.get(CustomQuestion, key, with_for_update=True, populate_existing=True), key)


def _found(row: CustomQuestion | None, key: str) -> CustomQuestion:
    if row:
        return row
    raise NotFound(f"The team has no question of its own called “{key[:40]}”.")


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
    options, seen = list(kept), {*map(_plain, kept), NONE_OF_THESE if several else ""}
    for option in filter(str.strip, given):
        if _plain(option) not in seen:
            seen.add(_plain(option))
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


def _plain(text: str) -> str:
    return folded(tidied(text))
