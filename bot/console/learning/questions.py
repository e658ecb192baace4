"""The analysts' pages for questions, disputes and players."""

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow
from bot.console.pages import ID, posted, redirect, render
from bot.line import LINE
from models.accounts import Role
from services.labelling import corrections, review
from services.labelling.progress import question_progress
from services.labelling.reliability import FEWEST_CHECKED
from services.labelling.scores import GUESSING, standings
from services.questions import catalogue
from services.questions.answers import remove_question
from services.questions.samples import FEWEST_AUDITED
from services.training.runs import FEWEST_LABELS

routes = web.RouteTableDef()


class QuestionForm(BaseModel):
    name: str = ""
    prompt: str = ""
    options: str = ""
    asked: bool = False


class Ruling(BaseModel):
    label: str | None = None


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
        standings=found,
        fewest_labels=FEWEST_LABELS,
        fewest_audited=FEWEST_AUDITED,
        fewest_checked=FEWEST_CHECKED,
    )


@routes.post("/learning/questions")
@allow(Role.ANALYST)
async def add_question(request: web.Request) -> web.Response:
    form = await posted(request, QuestionForm)
    await request.app[LINE].database.write(
        catalogue.add_question, form.name, form.prompt, form.options.splitlines(), request[ACTOR]
    )
    return redirect("/learning", "Added. Players are asked it from now on.")


@routes.post("/learning/questions/{key:\\w+}")
@allow(Role.ANALYST)
async def change_question(request: web.Request) -> web.Response:
    form, key = await posted(request, QuestionForm), request.match_info["key"]
    await request.app[LINE].database.write(
        catalogue.change_question, key, form.prompt, form.options.splitlines(), form.asked
    )
    return redirect("/learning", "Saved.")


@routes.post("/learning/questions/{key:\\w+}/remove")
@allow(Role.ANALYST)
async def remove(request: web.Request) -> web.Response:
    await remove_question(request.app[LINE].database, request.match_info["key"], request[ACTOR])
    return redirect("/learning", "The question is gone, with its labels and answers.")


@routes.get("/learning/disputes")
@allow(Role.ANALYST)
async def disputes(request: web.Request) -> web.Response:
    found = await request.app[LINE].database.read(review.disputes)
    return await learning_page(request, "disputes", disputes=found)


@routes.post(f"/learning/disputes/{ID}")
@allow(Role.ANALYST)
async def rule(request: web.Request) -> web.Response:
    label = (await posted(request, Ruling)).label
    await request.app[LINE].database.write(
        corrections.settle_dispute, int(request.match_info["id"]), label, request[ACTOR]
    )
    return redirect("/learning/disputes", "Settled." if label else "Set aside.")


@routes.get("/learning/players")
@allow(Role.ANALYST)
async def players(request: web.Request) -> web.Response:
    found = await request.app[LINE].database.read(standings)
    return await learning_page(request, "players", standings=found, guessing=GUESSING)
