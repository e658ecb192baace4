"""Reading the answers to follow-up questions that the line could not."""

from typing import Literal

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow
from bot.console.pages import ID, posted, queried, redirect, render
from bot.line import LINE
from models.accounts import Role
from models.base import RowNumber
from services.follow_ups import unread

PATH = "/inbox/answers"

routes = web.RouteTableDef()


class FirstAnswer(BaseModel):
    first: RowNumber | None = None


class AnswerDecision(BaseModel):
    decision: Literal["value", "none", "ordinary"] = "value"
    text: str = ""


@routes.get(PATH)
@allow(Role.MODERATOR)
async def answers_page(request: web.Request) -> web.Response:
    first = queried(request, FirstAnswer).first or 0
    answers = await request.app[LINE].database.read(unread.unread_answers, first)
    return render(request, "desk/answers.html", answers=answers, most=unread.SHOWN_AT_ONCE)


@routes.post(f"{PATH}/{ID}")
@allow(Role.MODERATOR)
async def decide(request: web.Request) -> web.Response:
    form, number = await posted(request, AnswerDecision), int(request.match_info["id"])
    write = request.app[LINE].database.write
    if form.decision == "ordinary":
        await write(unread.treat_as_ordinary, number)
        return redirect(PATH, "It waits in the inbox as an ordinary message.")
    await write(unread.settle, number, request[ACTOR], form.text if form.decision == "value" else None)
    return redirect(PATH, "Saved.")


@routes.post(f"/inbox/messages/{ID}/not-an-answer")
@allow(Role.MODERATOR)
async def not_an_answer(request: web.Request) -> web.Response:
    """From the conversation, for an answer that no longer waits to be read."""
    await request.app[LINE].database.write(unread.treat_as_ordinary, int(request.match_info["id"]))
    return web.json_response({})
