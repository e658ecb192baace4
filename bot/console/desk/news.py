"""What every open page asks the line."""

from aiohttp import web

from bot.access import ACTOR, allow
from bot.line import LINE
from models.accounts import Role
from services.inbox.news import news
from services.inbox.settings import desk_choices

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
