"""What every open page asks the line, and each moderator's own settings."""

from aiohttp import web

from bot.access import ACTOR, allow
from bot.console.pages import posted, redirect, render
from bot.line import LINE
from models.accounts import Role
from services.inbox.news import news
from services.inbox.settings import DeskChoices, desk_choices, save_desk_choices
from services.questions.catalogue import variety_codes

routes = web.RouteTableDef()


@routes.get("/account/news")
@allow(*Role)
async def latest_news(request: web.Request) -> web.Response:
    """Open to every role, so that any page learns when its reader has been removed."""
    actor, read = request[ACTOR], request.app[LINE].database.read
    if actor.role not in (Role.MODERATOR, Role.ADMIN):
        return web.json_response({"role": actor.role})
    found, choices = await read(lambda session: (news(session, actor), desk_choices(session, actor)))
    return web.json_response(
        {"role": actor.role, **found._asdict(), **choices.model_dump(include={"sound", "notification"})}
    )


@routes.get("/inbox/settings")
@allow(Role.MODERATOR)
async def settings_page(request: web.Request) -> web.Response:
    read = request.app[LINE].database.read
    choices, codes = await read(desk_choices, request[ACTOR]), await read(variety_codes)
    return render(request, "desk/settings.html", choices=choices, codes=codes)


@routes.post("/inbox/settings")
@allow(Role.MODERATOR)
async def save_settings(request: web.Request) -> web.Response:
    choices = await posted(request, DeskChoices)
    await request.app[LINE].database.write(save_desk_choices, request[ACTOR], choices)
    return redirect("/inbox/settings", "Saved.")
