"""The automatic replies that an admin has set."""

from datetime import datetime, time
from functools import cached_property
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from services.contacts.keywords import plain_keyword
from services.core.preferences import Preferences, Profile
from services.language.varieties import ENGLISH

MOST_KEYWORD_ANSWERS = 50
LONGEST_WORDING = 900  # six SMS parts
_WEEKDAYS = range(5)
_INTRODUCTION = (
    "We study the texts sent to this line, with phone numbers hidden, to improve our work. "
    "Send PRIVACY to learn more, or WITHDRAW to keep yours out."
)

Wordings = dict[str, Annotated[str, Field(min_length=1, max_length=LONGEST_WORDING)]]
"""One text in several varieties."""

Weekday = Annotated[int, Field(ge=0, le=6)]  # Monday is 0


class Shift(NamedTuple):
    """One that closes no later than it opens runs past midnight."""

    opens: time
    closes: time


class KeywordAnswer(BaseModel):
    keywords: tuple[str, ...]
    wordings: Wordings


class Introduction(Preferences):
    """Tells people who write by SMS that their texts are studied."""

    key = "introduction"
    on: bool = True
    wordings: Wordings = Field({ENGLISH: _INTRODUCTION})


class AutoReplySettings(Preferences):
    """Each reply is off until it has a wording."""

    key = "automation"
    helpline: Wordings = Field({})
    helpline_after_minutes: int = Field(2, ge=0, le=60)
    acknowledgement: Wordings = Field({})
    out_of_hours: Wordings = Field({})
    hours: dict[Weekday, Shift] = Field(dict.fromkeys(_WEEKDAYS, Shift(time(9), time(17))))
    answers: tuple[KeywordAnswer, ...] = Field((), max_length=MOST_KEYWORD_ANSWERS)
    daily_cap: int = Field(500, ge=0, le=1_000_000)
    after_message: int = 0  # nothing that arrived before the line began to answer gets an answer

    @property
    def is_on(self) -> bool:
        """Whether any reply that counts toward the cap may be sent."""
        return bool(self.daily_cap and (self.acknowledgement or self.out_of_hours or self.answers))

    def is_open(self, local: datetime) -> bool:
        clock, day = local.time(), local.weekday()
        today, yesterday = self.hours.get(day), self.hours.get((day - 1) % 7)
        if today and today.opens <= clock and (clock < today.closes or today.closes <= today.opens):
            return True
        return yesterday is not None and clock < yesterday.closes <= yesterday.opens

    def answer_to(self, text: str) -> KeywordAnswer | None:
        """The keyword must be the whole message, as STOP must."""
        return self._by_keyword.get(plain_keyword(text)) if self.answers else None

    @cached_property
    def _by_keyword(self) -> dict[str, KeywordAnswer]:
        return {plain_keyword(keyword): answer for answer in self.answers for keyword in answer.keywords}


def is_open_at(session: Session, moment: datetime) -> bool:
    return AutoReplySettings.load(session).is_open(moment.astimezone(Profile.load(session).zone))
