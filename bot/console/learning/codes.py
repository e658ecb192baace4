"""The page of one custom question: its wording, its episodes, and its answers with their history."""

from collections.abc import Callable

from aiohttp import web
from pydantic import BaseModel
from sqlalchemy.orm import Session

from bot.access import ACTOR, allow
from bot.console.learning.questions import QuestionForm, episode_names, learning_page
from bot.console.pages import ID, posted, redirect
from bot.line import LINE
from models.accounts import Role
from services.core.preferences import Profile
from services.labelling import scheme
from services.questions import catalogue, editing
from services.questions.answers import remove_question

routes = web.RouteTableDef()

_QUESTION = "/learning/questions/{key:\\w+}"
_BATCHES_AWAITED = 30  # a background job does the rest


class CodeForm(BaseModel):
    code: str = ""
    name: str = ""
    into: str = ""


@routes.get(_QUESTION)
@allow(Role.ANALYST)
async def question_page(request: web.Request) -> web.Response:
    def read(session: Session) -> dict[str, object]:
        question = catalogue.custom_question(session, request.match_info["key"])
        return {
            "question": question,
            "zone": Profile.load(session).zone,
            "counts": scheme.code_counts(session, question),
            "history": scheme.history(session, question),
            "episodes": list(dict.fromkeys([*question.episodes, *episode_names(session)])),
        }

    return await learning_page(request, "question", **await request.app[LINE].database.read(read))


@routes.post(_QUESTION)
@allow(Role.ANALYST)
async def change_question(request: web.Request) -> web.Response:
    form, key = await posted(request, QuestionForm), request.match_info["key"]
    await request.app[LINE].database.write(
        lambda session: editing.change_question(
            session, key, form.prompt, asked=form.asked, several=form.several, episodes=form.episodes
        )
    )
    return _back(request, "Saved.")


@routes.post(f"{_QUESTION}/remove")
@allow(Role.ANALYST)
async def remove(request: web.Request) -> web.Response:
    await remove_question(request.app[LINE].database, request.match_info["key"], request[ACTOR])
    return redirect("/learning", "The question is gone, with its labels and answers.")


@routes.post(f"{_QUESTION}/codes")
@allow(Role.ANALYST)
async def add_codes(request: web.Request) -> web.Response:
    names = (await posted(request, QuestionForm)).options.splitlines()
    return await _changed(request, "Added.", editing.add_codes, names)


@routes.post(f"{_QUESTION}/codes/rename")
@allow(Role.ANALYST)
async def rename_code(request: web.Request) -> web.Response:
    form = await posted(request, CodeForm)
    return await _changed(request, "Renamed.", scheme.rename_code, form.code, form.name)


@routes.post(f"{_QUESTION}/codes/merge")
@allow(Role.ANALYST)
async def merge_code(request: web.Request) -> web.Response:
    form = await posted(request, CodeForm)
    return await _changed(request, "Merged.", scheme.merge_code, form.code, form.into)


@routes.post(f"{_QUESTION}/codes/remove")
@allow(Role.ANALYST)
async def remove_code(request: web.Request) -> web.Response:
    return await _changed(request, "Removed.", scheme.remove_code, (await posted(request, CodeForm)).code)


@routes.post(f"{_QUESTION}/history/{ID}/undo")
@allow(Role.ANALYST)
async def bring_back(request: web.Request) -> web.Response:
    key, change_id = request.match_info["key"], int(request.match_info["id"])
    await scheme.bring_back(request.app[LINE].database, key, change_id, request[ACTOR])
    return _back(request, "The answer is back, with its messages.")


async def _changed(
    request: web.Request, notice: str, change: Callable[..., object], *details: object
) -> web.Response:
    database = request.app[LINE].database
    await database.write(change, request.match_info["key"], *details, request[ACTOR])
    if not await scheme.apply_changes(database, _BATCHES_AWAITED):
        notice += " Old messages will follow in a minute or two."
    return _back(request, notice)


def _back(request: web.Request, notice: str) -> web.Response:
    return redirect(f"/learning/questions/{request.match_info['key']}", notice)
