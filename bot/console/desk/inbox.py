"""The inbox: its list, with a thread beside it."""

from typing import Any
from urllib.parse import urlencode

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow
from bot.console.pages import ID, live_part, queried, render
from bot.line import LINE
from models.accounts import Role
from models.base import RowNumber, now
from services.inbox import overview, thread
from services.inbox.conversation_list import Filters, VarietyReader, View
from services.inbox.overview import Drawn
from services.inbox.settings import desk_choices

routes = web.RouteTableDef()


class InboxFilters(Filters):
    state: View = "waiting"
    all_varieties: bool = False  # and not only those that the moderator reads

    def query(self, **changes: object) -> str:
        """The query string of a link that keeps these filters."""
        fields = self.model_dump(exclude_defaults=True) | changes
        given = {name: value for name, value in fields.items() if value is not None}
        return f"?{urlencode(given, doseq=True)}" if given else ""


async def inbox_filters(request: web.Request) -> InboxFilters:
    """Someone who asks for a variety, or for a colleague's conversations, gets them whatever they read."""
    filters, actor = queried(request, InboxFilters), request[ACTOR]
    varieties = (await request.app[LINE].database.read(desk_choices, actor)).varieties
    if varieties and not (filters.all_varieties or filters.variety or filters.assignee):
        filters.narrow_to(VarietyReader(actor.id, varieties))
    return filters


class Sought(BaseModel):
    at: RowNumber | None = None  # a message to bring into view


@routes.get("/inbox")
@routes.get(f"/inbox/{ID}")
@allow(Role.MODERATOR)
async def inbox_page(request: web.Request) -> web.Response:
    opened = await _thread(request) if "id" in request.match_info else {"thread": None}
    return render(request, "desk/inbox.html", **opened, **await _list(request))


@routes.get("/inbox/list")
@allow(Role.MODERATOR)
async def list_part(request: web.Request) -> web.Response:
    return live_part(request, "desk/list.html", **await _list(request))


@routes.get(f"/inbox/{ID}/thread")
@allow(Role.MODERATOR)
async def thread_part(request: web.Request) -> web.Response:
    return live_part(request, "desk/thread.html", **await _thread(request))


async def _list(request: web.Request) -> dict[str, Any]:
    line, filters = request.app[LINE], await inbox_filters(request)
    return {
        "filters": filters,
        "inbox": await line.database.read(
            overview.overview, filters, queried(request, Drawn), request[ACTOR]
        ),
        "choices": await line.database.read(overview.choices),
        "channels": line.channels,
        "now": now(),
        "most_counted": overview.MOST_COUNTED,
    }


async def _thread(request: web.Request) -> dict[str, Any]:
    line, at = request.app[LINE], queried(request, Sought).at
    found = await line.database.read(thread.load, line.channels, int(request.match_info["id"]), at)
    return {"thread": found, "at": at}
