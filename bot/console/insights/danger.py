"""An analyst raises a message from a list to the moderators."""

from aiohttp import web

from bot.access import ACTOR, allow
from bot.console.insights.charts import link
from bot.console.pages import ID, queried, redirect
from bot.line import LINE
from models.accounts import Role
from services.danger.flags import raise_to_moderators
from services.insights.messages import MessageQuery

routes = web.RouteTableDef()


@routes.post(f"/insights/messages/{ID}/raise")
@allow(Role.ANALYST)
async def raise_message(request: web.Request) -> web.Response:
    number, query = int(request.match_info["id"]), queried(request, MessageQuery)
    is_new = await request.app[LINE].database.write(raise_to_moderators, number, request[ACTOR])
    notice = (
        "The moderators have that message now." if is_new else "It has already been raised to the moderators."
    )
    return redirect(f"{link('/insights/messages', query)}#message-{number}", notice)
