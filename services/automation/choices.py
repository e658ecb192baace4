"""The automatic replies that an admin has set. All are off until they have a wording."""

from datetime import datetime, time
from functools import cached_property
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from services.automation.sending import Wordings
from services.contacts.keywords import plain_keyword
from services.preferences import Preferences

MOST_KEYWORD_ANSWERS = 50
_WEEKDAYS = range(5)

Weekday = Annotated[int, Field(ge=0, le=6)]  # Monday is 0


class Shift(NamedTuple):
    """One that closes no later than it opens runs past midnight."""

    opens: time
    closes: time


class KeywordAnswer(BaseModel):
    keywords: tuple[str, ...]
    wordings: Wordings


class Automation(Preferences):
    key = "automation"
    acknowledgement: Wordings = Field({})
    out_of_hours: Wordings = Field({})
    hours: dict[Weekday, Shift] = Field(dict.fromkeys(_WEEKDAYS, Shift(time(9), time(17))))
    answers: tuple[KeywordAnswer, ...] = Field((), max_length=MOST_KEYWORD_ANSWERS)
    daily_cap: int = Field(500, ge=0, le=1_000_000)
    after_message: int = 0  # nothing that arrived before the line began to answer gets an answer

    @property
    def is_on(self) -> bool:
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
