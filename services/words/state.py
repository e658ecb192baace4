"""Where the survey stands. The server asks for one, and a child process reports on it."""

from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

from sqlalchemy.orm import Session

from models.base import now
from models.database import Database
from models.log import latest_message_id
from services.core.erasures import latest_erasure
from services.core.periods import Step
from services.core.processes import run_child, turn_for_heavy_work
from services.core.state import JobState

_FRESH_FOR = timedelta(days=1)
_GROWTH_WORTH_A_SURVEY = 1.1

Causes = tuple[datetime | None, datetime | None]
"""The latest request and the latest erasure. When either moves, another survey is wanted."""


class SurveyRequest(JobState):
    key = "word_survey_request"
    at: datetime | None = None


class SurveyProgress(JobState):
    key = "word_survey_progress"
    causes: Causes = (None, None)
    state: Literal["running", "done", "failed"] = "done"
    step: str = ""
    share: float = 0


class Survey(JobState):
    """The last one that was finished, and the totals that each word's figures are set against."""

    key = "word_survey"
    number: int = 0
    read_at: datetime | None = None
    erasure: datetime | None = None  # the latest before it began
    last_message_id: int = 0
    messages: int = 0
    people: int = 0
    words: int = 0
    unit: Step = Step.DAY
    periods: list[date] = []  # noqa: RUF012
    recent_from: date | None = None
    people_by_period: list[int] = []  # noqa: RUF012
    sentiments: dict[str, int] = {}  # noqa: RUF012
    varieties: dict[str, int] = {}  # noqa: RUF012
    """How many listed words are most typical of each."""
    hosts: dict[str, str] = {}  # noqa: RUF012
    """The languages that English words are borrowed into, with their names, commonest first."""


class SurveyStatus(NamedTuple):
    survey: Survey | None
    under_way: SurveyProgress | None
    failed: bool
    due: bool
    """Whether a visit should set one off. A line whose words nobody looks at is never surveyed."""


def survey_status(session: Session) -> SurveyStatus:
    progress, wanted = SurveyProgress.load(session), _is_wanted(session)
    failed = progress.state == "failed" and not wanted
    under_way = progress if progress.state == "running" else SurveyProgress()
    due = not wanted and not failed and _is_due(session)
    return SurveyStatus(current_survey(session), under_way if wanted else None, failed, due)


def causes(session: Session) -> Causes:
    return SurveyRequest.load(session).at, latest_erasure(session)


def current_survey(session: Session) -> Survey | None:
    """None after an erasure or a withdrawal too: a listed word may be down to four contacts."""
    survey = Survey.load(session)
    return survey if survey.read_at and survey.erasure == latest_erasure(session) else None


def _is_wanted(session: Session) -> bool:
    """Whether a survey is under way, was cut short by a restart, or should begin."""
    progress, asked = SurveyProgress.load(session), SurveyRequest.load(session).at is not None
    return asked and (progress.state == "running" or progress.causes != causes(session))


def _is_due(session: Session) -> bool:
    survey, latest = Survey.load(session), latest_message_id(session)
    if survey.read_at is None:
        return True
    growth = 1 if now() - survey.read_at > _FRESH_FOR else _GROWTH_WORTH_A_SURVEY
    return latest > growth * survey.last_message_id


def ask_for_survey(session: Session) -> None:
    if not _is_wanted(session):
        SurveyRequest(at=now()).save(session)


async def survey_if_wanted(database: Database) -> None:
    """One that fails, for want of memory perhaps, is not tried again until there is a new cause."""
    if not await database.read(_is_wanted):
        return
    async with turn_for_heavy_work(database):
        its_causes = await database.read(causes)
        if await run_child("services.words.survey", database):
            await database.write(SurveyProgress(causes=its_causes, state="failed").save)
