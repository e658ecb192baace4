"""What a file's columns can stand for: the fixed fields, and the line's questions and contact fields."""

from typing import NamedTuple, Self

from sqlalchemy.orm import Session

from models.views import DEFINITIONS
from services.contacts.fields import GENDER, PLACE, FieldDefinition, all_fields
from services.questions.catalogue import Question, all_questions
from services.tables.log_columns import ALIASES, FIELD_PREFIX, OPTIONAL_FIELDS, column_key, label_columns
from services.tables.rows import Heading

_LISTED, _LONGEST_LISTED = 20, 40
_OTHER_NAMES = {GENDER: ("sex",), PLACE: ("county", "district", "parish")}
_OF_AN_EXPORT = {"createdat", "contact", "sentimentsource"}


class Columns(NamedTuple):
    questions: list[Question]
    fields: dict[str, FieldDefinition]
    """By key, or as `field:KEY` where a question or a fixed field has that name."""

    @classmethod
    def load(cls, session: Session) -> Self:
        questions = all_questions(session)
        taken = {"text", *OPTIONAL_FIELDS, *(question.key for question in questions)}
        return cls(questions, {("field:" * (f.key in taken)) + f.key: f for f in all_fields(session)})

    @property
    def names(self) -> list[str]:
        labels = (name for question in self.questions for name in label_columns(question.key))
        return ["text", *OPTIONAL_FIELDS, *labels, *self.fields]

    @property
    def aliases(self) -> dict[str, tuple[str, ...]]:
        """RapidPro heads a field's column “Field:Age”, and a group's “Group:Youth”."""
        taken, aliases = set(map(column_key, self.names)), dict[str, tuple[str, ...]](ALIASES)
        for name, field in self.fields.items():
            usual = field.name, field.key, *_OTHER_NAMES.get(field.key, ())
            spellings = (prefix + each for each in usual for prefix in ("field:", "group:", ""))
            aliases[name] = tuple(each for each in spellings if column_key(each) not in taken)
        return aliases

    @property
    def has_opt_outs(self) -> bool:
        """A line may have had a question of that name before the column meant anything."""
        return all(question.key != "opted_out" for question in self.questions)


def is_export(heading: Heading) -> bool:
    """Of this line or another. Its times are in UTC."""
    return _OF_AN_EXPORT.issubset(map(column_key, heading.columns)) and "date" not in heading.read


def unread_columns(heading: Heading) -> list[str]:
    """Those that a person may have meant to be read."""
    unread = [name for name in heading.unread if name not in DEFINITIONS["message_log"].fields]
    if is_export(heading):
        unread = [name for name in unread if not name.startswith(FIELD_PREFIX)]
    elif heading.product.startswith("Kobo"):
        unread = [name for name in unread if name != "start" and not name.startswith("_")]
    elif heading.product.startswith(("RapidPro", "Twilio")):
        unread = [name for name in unread if column_key(name).startswith(("field:", "group:"))]
    return [name[:_LONGEST_LISTED] for name in unread[:_LISTED]]
