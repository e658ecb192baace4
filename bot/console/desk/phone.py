"""The practice phone: a page that texts the line, and shows what comes back."""

import secrets

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import allow
from bot.console.pages import live_part, posted, queried, render
from bot.line import LINE, Line
from models.accounts import Role
from services.core.errors import NotFound
from services.practice import phone
from services.questions.catalogue import variety_codes

routes = web.RouteTableDef()


class Handset(BaseModel):
    sim: str = Field("first", pattern=r"^[a-z0-9]{1,20}$")


class Text(BaseModel):
    text: str = Field(max_length=1600)
    key: str = Field(max_length=100)


@routes.get("/phone")
@allow(Role.MODERATOR)
async def phone_page(request: web.Request) -> web.Response:
    database, sim = _practice_line(request).database, queried(request, Handset).sim
    return render(
        request,
        "desk/phone.html",
        sim=sim,
        new_sim=secrets.token_hex(3),
        screen=await database.read(phone.screen, sim),
        varieties=await database.read(variety_codes),
    )


@routes.get("/phone/screen")
@allow(Role.MODERATOR)
async def screen_part(request: web.Request) -> web.Response:
    screen = await _practice_line(request).database.read(phone.screen, queried(request, Handset).sim)
    return live_part(request, "desk/phone_screen.html", screen=screen)


@routes.post("/phone")
@allow(Role.MODERATOR)
async def send_text(request: web.Request) -> web.Response:
    line, form = _practice_line(request), await posted(request, Text)
    await line.intake.receive(phone.text_from(queried(request, Handset).sim, form.text, form.key))
    return web.json_response({})


def _practice_line(request: web.Request) -> Line:
    if phone.CHANNEL not in request.app[LINE].channels:
        raise NotFound("Only a practice line has this phone. Start one with `oletalk demo`.")
    return request.app[LINE]
