"""The analysts' page for training, the gate's verdict and rolling back."""

from aiohttp import web
from pydantic import BaseModel
from sqlalchemy.orm import Session

from bot.access import ACTOR, allow
from bot.console.learning.questions import learning_page
from bot.console.pages import posted, redirect, render
from bot.line import LINE
from models.accounts import Role
from models.learning import TrainingJob
from services.core.preferences import Profile
from services.packs.live import live_row
from services.training import history, runs, versions

routes = web.RouteTableDef()

_TRAINING = "/learning/training"


class Rollback(BaseModel):
    leaving: int


class UndoRollback(BaseModel):
    returning: int


def _state(session: Session) -> dict[str, object]:
    live = live_row(session)
    last = [
        run for job in (TrainingJob.PACK, TrainingJob.QUESTIONS) if (run := runs.last_finished(session, job))
    ]
    return {
        "live": live,
        "target": live and versions.name_of(versions.rollback_target(session, live)),
        "rolled_back_from": versions.rolled_back_from(session),
        "predates_an_erasure": versions.predates_an_erasure(session, live),
        "packs": versions.stored_packs(session),
        "running": runs.unfinished(session),
        "results": [(run, runs.report_of(run)) for run in last],
        "history_left": history.messages_left(session),
        "history_is_behind": history.is_behind(session),
        "zone": Profile.load(session).zone,
    }


@routes.get(_TRAINING)
@allow(Role.ANALYST)
async def training(request: web.Request) -> web.Response:
    return await learning_page(request, "training", **await request.app[LINE].database.read(_state))


@routes.get("/learning/progress")
@allow(Role.ANALYST)
async def progress(request: web.Request) -> web.Response:
    running = await request.app[LINE].database.read(runs.unfinished)
    return render(request, "learning/progress.html", running=running)


@routes.post(_TRAINING)
@allow(Role.ANALYST)
async def train(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(runs.request, TrainingJob.PACK, request[ACTOR])
    return redirect(_TRAINING)


@routes.post(f"{_TRAINING}/rollback")
@allow(Role.ANALYST)
async def roll_back(request: web.Request) -> web.Response:
    leaving = (await posted(request, Rollback)).leaving
    name = await request.app[LINE].database.write(versions.roll_back, request[ACTOR], leaving)
    return redirect(_TRAINING, f"Rolled back to {name}. Old messages follow by themselves.")


@routes.post(f"{_TRAINING}/undo")
@allow(Role.ANALYST)
async def undo_rollback(request: web.Request) -> web.Response:
    returning = (await posted(request, UndoRollback)).returning
    name = await request.app[LINE].database.write(versions.undo_rollback, request[ACTOR], returning)
    return redirect(_TRAINING, f"Went back to {name}. Old messages follow by themselves.")


@routes.post(f"{_TRAINING}/history")
@allow(Role.ANALYST)
async def reanalyse(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(runs.request, TrainingJob.HISTORY, request[ACTOR])
    return redirect(_TRAINING, "History is being analysed again. New messages go first.")
