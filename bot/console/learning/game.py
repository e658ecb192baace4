"""The labelling game."""

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import ACTOR, allow
from bot.console.learning.questions import AnswerForm
from bot.console.pages import posted, redirect, render
from bot.line import LINE
from models.accounts import Role
from models.base import RowNumber
from services.labelling import game
from services.labelling.progress import scoreboard
from services.language.errors import Refusal
from services.questions.catalogue import variety_codes

routes = web.RouteTableDef()
players = allow(Role.LABELLER, Role.MODERATOR, Role.ANALYST)


class Varieties(BaseModel):
    varieties: list[str] = []


class Tap(AnswerForm):
    task: RowNumber = Field(ge=1)


@routes.get("/label")
@players
async def play(request: web.Request) -> web.StreamResponse:
    player = await request.app[LINE].database.read(game.player_of, request[ACTOR])
    if not (player and player.varieties):  # their only variety may have been removed
        return await choose_varieties(request)
    return await _dealt(request, "label/game.html")


@routes.get("/label/varieties")
@players
async def choose_varieties(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    player = await database.read(game.player_of, request[ACTOR])
    return render(request, "label/join.html", codes=await database.read(variety_codes), player=player)


@routes.post("/label/varieties")
@players
async def join(request: web.Request) -> web.Response:
    form = await posted(request, Varieties)
    try:
        await request.app[LINE].database.write(game.join, request[ACTOR], form.varieties)
    except Refusal as refusal:
        return redirect("/label/varieties", str(refusal))
    return redirect("/label")


@routes.post("/label/answer")
@players
async def answer(request: web.Request) -> web.Response:
    tap = await posted(request, Tap)
    await request.app[LINE].database.write(game.answer, request[ACTOR], tap.task, tap.answer)
    return await _next(request)


@routes.post("/label/raise")
@players
async def raise_card(request: web.Request) -> web.Response:
    tap = await posted(request, Tap)
    await request.app[LINE].database.write(game.raise_card, request[ACTOR], tap.task)
    return await _next(request, "Thank you. The moderators have that message now.")


@routes.post("/label/undo")
@players
async def undo(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(game.undo, request[ACTOR])
    return await _next(request)


async def _next(request: web.Request, news: str = "") -> web.Response:
    """The page's script takes the next card in the same round trip. A plain form goes back for it."""
    if "X-CSRF-Token" in request.headers:
        return await _dealt(request, "label/table.html", news)
    return redirect("/label", news)


async def _dealt(request: web.Request, template: str, news: str = "") -> web.Response:
    database, actor = request.app[LINE].database, request[ACTOR]
    card = await database.write(game.deal, actor, await database.read(game.choose, actor))
    board = await database.read(scoreboard, actor)
    return render(request, template, card=card, board=board, round=game.ROUND, news=news)
