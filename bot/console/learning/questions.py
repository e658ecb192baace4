"""The analysts' pages for questions, disputes and players."""

from functools import partial

from aiohttp import web
from pydantic import BaseModel
from sqlalchemy.orm import Session

from bot.access import ACTOR, allow
from bot.console.pages import ID, posted, redirect, render
from bot.line import LINE
from models.accounts import Role
from models.learning import BETWEEN_CODES
from services.insights.episodes import all_episodes
from services.labelling import corrections, review
from services.labelling.progress import question_progress
from services.labelling.reliability import FEWEST_CHECKED
from services.labelling.scores import GUESSING, standings
from services.questions import editing
from services.questions.samples import FEWEST_AUDITED
from services.training.runs import FEWEST_LABELS

routes = web.RouteTableDef()


class QuestionForm(BaseModel):
    name: str = ""
    prompt: str = ""
    options: str = ""
    asked: bool = False
    several: bool = False
    episodes: list[str] = []


class AnswerForm(BaseModel):
    """The button that was pressed, and the codes that were ticked. A button with no label gives no answer."""

    label: str | None = None
    codes: list[str] = []

    @property
    def answer(self) -> str | None:
        return self.label and BETWEEN_CODES.join([self.label, *self.codes])


def episode_names(session: Session) -> list[str]:
    return [episode.name for episode in all_episodes(session)]


async def learning_page(request: web.Request, name: str, **context: object) -> web.Response:
    disputed = await request.app[LINE].database.read(review.count_disputes)
    return render(request, f"learning/{name}.html", disputed=disputed, **context)


@routes.get("/learning")
@allow(Role.ANALYST)
async def overview(request: web.Request) -> web.Response:
    found = await request.app[LINE].database.read(question_progress)
    return await learning_page(
        request,
        "questions",
        questions=found,
        episodes=await request.app[LINE].database.read(episode_names),
        fewest_labels=FEWEST_LABELS,
        fewest_audited=FEWEST_AUDITED,
        fewest_checked=FEWEST_CHECKED,
    )


@routes.post("/learning/questions")
@allow(Role.ANALYST)
async def add_question(request: web.Request) -> web.Response:
    form = await posted(request, QuestionForm)
    add = partial(editing.add_question, several=form.several, episodes=form.episodes)
    await request.app[LINE].database.write(
        add, form.name, form.prompt, form.options.splitlines(), request[ACTOR]
    )
    return redirect("/learning", "Added. Players are asked it from now on.")


@routes.get("/learning/disputes")
@allow(Role.ANALYST)
async def disputes(request: web.Request) -> web.Response:
    found = await request.app[LINE].database.read(review.disputes)
    return await learning_page(request, "disputes", disputes=found)


@routes.post(f"/learning/disputes/{ID}")
@allow(Role.ANALYST)
async def rule(request: web.Request) -> web.Response:
    label = (await posted(request, AnswerForm)).answer
    await request.app[LINE].database.write(
        corrections.settle_dispute, int(request.match_info["id"]), label, request[ACTOR]
    )
    return redirect("/learning/disputes", "Settled." if label else "Set aside.")


@routes.get("/learning/players")
@allow(Role.ANALYST)
async def players(request: web.Request) -> web.Response:
    found = await request.app[LINE].database.read(standings)
    return await learning_page(request, "players", standings=found, guessing=GUESSING)
