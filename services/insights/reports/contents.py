"""What a report covers, and its figures. Frozen reports store these, so a new field needs a default."""

from datetime import date, datetime

from pydantic import BaseModel, Field

from services.insights.figures import Basis, ReplyTimes
from services.insights.selection import Name

EPISODE = "episode"
MOST_EPISODES, MOST_QUESTIONS, MOST_BREAKDOWNS = 60, 5, 6

BASES = {
    Basis.LABELLED: ("By people", "People gave every answer."),
    Basis.AUDITED: (
        "Corrected",
        "A model gave some answers. Its errors on random messages of this group are allowed for.",
    ),
    Basis.BORROWED: (
        "Corrected*",
        "The same, but few were checked in this group. The model is taken to err here as it does elsewhere.",
    ),
    Basis.UNMEASURED: (
        "Unmeasured",
        "A model gave some answers, and too few were checked. These may be well off.",
    ),
}
METHOD = {
    "Who is counted": "Those who wrote to the line. They are not a sample of the whole audience. "
    "Anyone who asked not to be studied is left out.",
    "Shares": "Each person counts once. If their messages differ, their vote is split: "
    "one message in two about a theme counts as a half.",
    "Intervals": "The range beside a share is its 95% interval. It allows for chance in who wrote, "
    "and in which messages were checked. It does not allow for people's mistakes in coding.",
    "New people": "The line holds no message from them from before the episode began.",
    "Small groups": "A group of fewer than five people is hidden. "
    "So is the next smallest, if the first could be worked out from the total.",
}


class Outline(BaseModel):
    title: str = Field(min_length=1, max_length=120, pattern=r"\S")
    summary: str = Field("", max_length=5000)
    episodes: list[Name] = Field([], max_length=MOST_EPISODES)
    questions: list[Name] = Field([], max_length=MOST_QUESTIONS)
    by: list[Name] = Field([], max_length=MOST_BREAKDOWNS)
    """Variety, or a field as in `field:age`. Several episodes are always compared."""


class Turnout(BaseModel):
    """A figure is None where it is hidden."""

    name: str
    first_day: date
    last_day: date
    people: int | None = None
    messages: int | None = None
    new: int | None = None
    returning: int | None = None


class Estimate(BaseModel):
    """In whole percent. More digits would claim too much, and would help to work out one person's answer."""

    share: int
    low: int | None
    high: int | None


class GroupFigures(BaseModel):
    name: str
    people: int
    basis: Basis | None = None
    checked: int = 0
    estimates: list[Estimate] = []
    """One for each of its question's `answers`."""


class GroupComparison(BaseModel):
    by: str
    groups: list[GroupFigures]
    is_whole: bool
    """False if anyone is in none of these groups: theirs is hidden, or not known."""


class QuestionFigures(BaseModel):
    key: str = ""
    name: str
    prompt: str
    several: bool
    answers: list[str]
    overall: GroupFigures | None
    comparisons: list[GroupComparison]
    from_model: int
    """The percentage of its answered messages that only the model has answered."""
    answered: int
    """The percentage of the messages that have an answer."""
    is_partial: bool
    """Too many have none for the rest to stand for them."""
    asked_in: list[str] = []
    """Its episodes, if it is not asked of all the report's."""
    notes: list[str] = []

    @property
    def cautions(self) -> list[str]:
        """Who the shares leave out."""
        found = [f"This was asked only in: {'; '.join(self.asked_in)}."] if self.asked_in else []
        if self.is_partial:
            found.append(
                f"Only {self.answered}% of the messages have an answer. "
                "These shares describe only those, and not everyone who wrote."
            )
        return found


class ReportFigures(BaseModel):
    line: str
    counted_at: datetime
    up_to_date: bool
    gone: list[str]
    """What the outline names that the line no longer has."""
    total: Turnout | None = None
    episodes: list[Turnout] = []
    audience: list[GroupComparison] = []
    questions: list[QuestionFigures] = []
    reply_times: ReplyTimes | None = None
