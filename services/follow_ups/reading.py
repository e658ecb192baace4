"""What a text says about the fields that a sequence asks for."""

from collections.abc import Collection, Mapping
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from models.base import now
from models.fields import FieldKind
from services.contacts.field_values import fits
from services.contacts.fields import PLACE, FieldDefinition
from services.language.answers import AnswerOutcome, AnswerReading, AnswerType, ChoiceList, read_answer
from services.language.varieties import UNDETERMINED


class FieldReading(NamedTuple):
    outcome: AnswerOutcome
    values: dict[str, str]  # by field


class FieldReader:
    def __init__(self, fields: Mapping[str, FieldDefinition]) -> None:
        self.fields = fields

    def read(
        self, text: str, key: str, wanted: Collection[str], wording: str = "", variety: str = UNDETERMINED
    ) -> FieldReading:
        """As an answer about the field `key`. What it says of a field that is not `wanted` is not kept."""
        kind, moment = self.fields[key].kind, now()
        # Any words could fill a text field, a plea included. So the line itself takes only a number.
        asked = AnswerType.NUMBER if kind == FieldKind.TEXT else AnswerType(kind)
        places, choices = self.fields[PLACE].choice_list, self.fields[key].choice_list
        reading = _read(text, asked, places, choices, wording, variety, moment.date())
        said = reading.values | ({AnswerType.AGE: reading.year_of_birth} if reading.year_of_birth else {})
        values = {key if each == asked else each.value: str(value) for each, value in said.items()}
        kept = {
            field: value
            for field, value in values.items()
            if (field == key or field in wanted) and fits(self.fields[field], value, moment)
        }
        if reading.outcome == AnswerOutcome.READ and key not in kept:
            return FieldReading(AnswerOutcome.UNCLEAR, {})
        return FieldReading(reading.outcome, kept)


@lru_cache(maxsize=2048)  # most people give one of a few answers
def _read(
    text: str,
    asked: AnswerType,
    places: ChoiceList,
    choices: ChoiceList,
    wording: str,
    variety: str,
    day: date,
) -> AnswerReading:
    return read_answer(
        text, asked, places=places, choices=choices, wording=wording, variety=variety, today=day
    )
