"""The queue of work for the training process, and what came of each run."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from pydantic import BaseModel
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from models.base import now
from models.database import Database
from models.learning import CustomQuestion, RunState, Task, TrainingJob, TrainingRun, Word, WordState
from models.log import Message
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.analysis.remasking import Remasking
from services.core.erasures import is_before_an_erasure, time_of_reading
from services.core.errors import Unavailable
from services.core.preferences import Identity
from services.core.processes import run_child, turn_for_heavy_work
from services.packs.live import live_row
from services.questions.samples import SETTLED
from services.training import history, versions
from services.training.gate import Comparison

UNFINISHED = (RunState.QUEUED, RunState.RUNNING)
FEWEST_LABELS = 20
WORDS_EVERY = timedelta(days=1)
_MORE_LABELS = 1.1
_RETRY_AFTER = timedelta(hours=1)
_MOST_ATTEMPTS = 2
_RUNS_KEPT = 20
_WATCH_SECONDS = 0.2

Progress = Callable[[str, float], None]
"""Takes the step that is starting, and the share of the run that is done."""


class RunReport(BaseModel):
    state: RunState
    summary: str
    notes: list[str] = []
    comparisons: list[Comparison] = []


def report_of(run: TrainingRun) -> RunReport | None:
    return RunReport.model_validate(run.report) if run.report else None


def request(session: Session, job: TrainingJob, actor: Actor | None) -> int:
    audit(session, actor, "started a learning job", job)
    return _queue(session, job)


def _queue(session: Session, job: TrainingJob) -> int:
    waiting = select(TrainingRun).where(TrainingRun.job == job, TrainingRun.state == RunState.QUEUED)
    run = session.scalar(waiting) or TrainingRun(
        job=job, state=RunState.QUEUED, created_at=time_of_reading(session)
    )
    session.add(run)
    session.flush()
    return run.id


def unfinished(session: Session) -> Sequence[TrainingRun]:
    return session.scalars(
        select(TrainingRun).where(TrainingRun.state.in_(UNFINISHED)).order_by(TrainingRun.id)
    ).all()


def last_finished(session: Session, *jobs: TrainingJob) -> TrainingRun | None:
    finished = select(TrainingRun).where(TrainingRun.job.in_(jobs), TrainingRun.finished_at.is_not(None))
    return session.scalar(finished.order_by(TrainingRun.id.desc()).limit(1))


def claim(session: Session) -> TrainingRun | None:
    """For the one training process. A run that it finds under way was cut off, and starts again."""
    for run in unfinished(session):
        if run.attempts < _MOST_ATTEMPTS:
            run.state, run.attempts = RunState.RUNNING, run.attempts + 1
            return run
        cause = "It was cut off twice. Check that the server has memory to spare, and try again."
        finish(session, run.id, RunReport(state=RunState.FAILED, summary=cause))
    return None


def finish(session: Session, run_id: int, report: RunReport) -> None:
    run = session.get_one(TrainingRun, run_id)
    run.state, run.report, run.progress, run.finished_at = report.state, report.model_dump(), 1, now()
    recent = select(TrainingRun.id).filter_by(job=run.job).order_by(TrainingRun.id.desc()).limit(_RUNS_KEPT)
    session.execute(delete(TrainingRun).filter_by(job=run.job).where(TrainingRun.id.not_in(recent)))


async def train_if_wanted(database: Database) -> None:
    if await database.read(unfinished):
        async with turn_for_heavy_work(database):
            await run_child("services.training.worker", database)


async def run_to_the_end(database: Database, job: TrainingJob, say: Callable[[str], None]) -> RunReport:
    """For the command line. It does no harm if a running line takes the job first."""
    run_id = await database.write(request, job, None)
    child, step = asyncio.create_task(train_if_wanted(database)), ""
    try:
        while True:
            ended = child.done()
            run = await database.read(lambda session: session.get_one(TrainingRun, run_id))
            if report := report_of(run):
                return report
            if ended:
                raise Unavailable("Training was cut off. Check that there is memory to spare, and try again.")
            if run.step != step:
                say(step := run.step)
            await asyncio.sleep(_WATCH_SECONDS)
    finally:
        child.cancel()
        await asyncio.gather(child, return_exceptions=True)


async def queue_what_is_due(database: Database) -> None:
    """Custom questions, new words and history keep up by themselves. A pack does so only after an erasure."""
    if await database.read(versions.idle_packs_from_before_an_erasure):
        await database.write(versions.retire_those_from_before_an_erasure)
    for job in await database.read(_due):
        await database.write(_queue, job)


def settled_count(session: Session, question: str) -> int:
    """Copies of a text count once, as they do in training."""
    texts = select(func.count(Message.text.distinct())).join_from(Task, Message)
    return session.scalar(texts.where(Task.state.in_(SETTLED), Task.question == question)) or 0


def _due(session: Session) -> list[TrainingJob]:
    if unfinished(session) or Remasking.load(session).under_way:
        return []
    questions = session.scalars(select(CustomQuestion)).all()
    due = {
        TrainingJob.PACK: versions.predates_an_erasure(session, live_row(session)),
        TrainingJob.QUESTIONS: any(question_is_due(session, question) for question in questions),
        TrainingJob.WORDS: _words_are_due(session),
        TrainingJob.HISTORY: history.is_due(session),
    }
    last = {job: last_finished(session, job) for job in due if due[job]}
    return [job for job, run in last.items() if not (run and _failed_lately(run))]


def _failed_lately(run: TrainingRun) -> bool:
    return run.state == RunState.FAILED and _is_within(_RETRY_AFTER, run.finished_at)


def _is_within(period: timedelta, moment: datetime | None) -> bool:
    """Either side of now, as the clock may have been put back."""
    return bool(moment and abs(now() - moment) < period)


def question_is_due(session: Session, question: CustomQuestion) -> bool:
    must_forget = is_before_an_erasure(session, question.data_read_at)
    enough = max(FEWEST_LABELS, _MORE_LABELS * question.labels_tried)
    return must_forget or settled_count(session, question.key) >= enough


def _words_are_due(session: Session) -> bool:
    run, opened_at = last_finished(session, TrainingJob.WORDS), Identity.load(session).created_at
    if not _is_within(WORDS_EVERY, run.finished_at if run else opened_at):
        return True
    proposed = select(Word.id).where(Word.state == WordState.PROPOSED).limit(1)
    must_forget = is_before_an_erasure(session, run.created_at if run else opened_at)
    return must_forget and session.scalar(proposed) is not None
