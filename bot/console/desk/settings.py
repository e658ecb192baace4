"""Each moderator's own varieties and alarms."""

from aiohttp import web

from bot.access import ACTOR, allow
from bot.console.pages import posted, redirect, render
from bot.line import LINE
from models.accounts import Role
from services.inbox.settings import DeskChoices, desk_choices, save_desk_choices
from services.questions.catalogue import variety_codes

routes = web.RouteTableDef()


@routes.get("/inbox/settings")
@allow(Role.MODERATOR)
async def desk_settings_page(request: web.Request) -> web.Response:
    read = request.app[LINE].database.read
    choices, codes = await read(desk_choices, request[ACTOR]), await read(variety_codes)
    return render(request, "desk/settings.html", choices=choices, codes=codes)


@routes.post("/inbox/settings")
@allow(Role.MODERATOR)
async def save_settings(request: web.Request) -> web.Response:
    choices = await posted(request, DeskChoices)
    await request.app[LINE].database.write(save_desk_choices, request[ACTOR], choices)
    return redirect("/inbox/settings", "Saved.")
