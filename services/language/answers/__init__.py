"""Reading an age, a gender, a place, a choice or a number as people write them. Nothing is guessed."""

from services.language.answers.choices import ChoiceList
from services.language.answers.reader import (
    AnswerOutcome,
    AnswerReading,
    AnswerType,
    read_age,
    read_answer,
    read_choice,
    read_gender,
    read_place,
)

__all__ = [
    "AnswerOutcome",
    "AnswerReading",
    "AnswerType",
    "ChoiceList",
    "read_age",
    "read_answer",
    "read_choice",
    "read_gender",
    "read_place",
]
