"""What the dashboard and the statistics API are asked, and what they answer."""

from datetime import date, datetime
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field, field_validator

from services.core.periods import Step
from services.insights.selection import DIMENSIONS, FIELDS, Name, Selection
from services.questions.catalogue import SENTIMENT, Question

FEWEST_AUDITED = 30
MOST_GROUPS = 60
_MOST_CORRECTED_TOGETHER = 20  # the time that it takes grows with the square of the answers

_GROUPINGS = f"{', '.join(DIMENSIONS)}, period, or a field, as in {FIELDS}:gender"
_HIDDEN = "Null when it concerns fewer than five people, or would let such a figure be worked out."


def is_counted_by_code(question: Question) -> bool:
    """Whether each answer's share is worked out by itself, so that they need not add up to one."""
    return question.several or len(question.options) > _MOST_CORRECTED_TOGETHER


class Basis(StrEnum):
    """What is known of the model's errors in a group."""

    LABELLED = "labelled"  # people gave every answer
    AUDITED = "audited"  # corrected by the group's own part of the audit sample
    BORROWED = "borrowed"  # corrected by the whole sample, as if the model erred alike everywhere
    UNMEASURED = "unmeasured"


class StatisticsQuery(Selection):
    question: Name = Field(SENTIMENT, description="sentiment, variety, or a custom question's key.")
    by: Name = Field("variety", description=f"{_GROUPINGS}.")
    count: Literal["people", "messages"] = Field("people", description="What a share is a share of.")
    step: Step | None = Field(None, description="A longer step is used if this one would give too many.")

    @field_validator("by")
    @classmethod
    def _is_a_grouping(cls, by: str) -> str:
        if by not in (*DIMENSIONS, "period") and not by.startswith(f"{FIELDS}:"):
            raise ValueError(f"by: Choose {_GROUPINGS}")
        return by

    @property
    def by_field(self) -> str | None:
        return self.by.partition(":")[2] if ":" in self.by else None


class Span(BaseModel):
    start: datetime
    first_day: date
    last_day: date


class Period(Span):
    messages: int | None = Field(description=_HIDDEN)
    people: int | None = Field(description=_HIDDEN)


class Timeline(BaseModel):
    step: Step
    periods: list[Period]
    undated: int | None = Field(description="Messages that are left out for want of a date. " + _HIDDEN)


class Share(BaseModel):
    answer: str
    share: float
    low: float | None = Field(description="With `high`, a 95% interval. Null when it is unmeasured.")
    high: float | None
    uncorrected: float


class Group(BaseModel):
    name: str
    span: Span | None = None
    people: int
    messages: int
    basis: Basis
    audited: int = Field(description="The size of the audit sample that corrected it.")
    shares: list[Share]


class Breakdown(BaseModel):
    question: str
    by: str
    count: str
    overall: Group | None = Field(description=_HIDDEN)
    groups: list[Group]
    step: Step | None = Field(description="The length of each group, when they are periods.")
    hidden: int = Field(description="Groups of fewer than five people, and any one hidden to cover them.")
    left_off: int = Field(description=f"Smaller groups, past the largest {MOST_GROUPS}.")


class RisingWord(BaseModel):
    word: str
    people: int
    people_before: int


class RisingWords(BaseModel):
    """Counted in a random sample of the messages, when there are many."""

    first_day: date
    last_day: date
    people: int
    people_before: int
    words: list[RisingWord]


class Band(BaseModel):
    seconds_from: int
    seconds_under: int | None
    replies: int


class ReplyTimes(BaseModel):
    replies: int
    median_seconds: int
    nine_in_ten_seconds: int
    bands: list[Band]


class Statistics(BaseModel):
    time_zone: str
    up_to_date: bool = Field(description="False for the seconds after a large change, such as an import.")
    messages: int | None = Field(description=_HIDDEN)
    people: int | None = Field(description=_HIDDEN)
    timeline: Timeline
    breakdown: Breakdown
    rising: RisingWords | None
    reply_times: ReplyTimes | None = Field(description="Not narrowed by variety, episode or code. " + _HIDDEN)
    suggestions: dict[str, int] | None = Field(description="Replies by what became of their suggestions.")
