"""Searching all history by words, and the latest messages by meaning."""

from aiohttp import web
from pydantic import BaseModel

from bot.access import allow
from bot.console.pages import queried, render
from bot.line import LINE
from models.accounts import Role
from models.base import RowNumber
from services.core.preferences import Profile
from services.inbox import search
from services.vectors import index

routes = web.RouteTableDef()


class SearchQuery(BaseModel):
    q: str = ""
    before: RowNumber | None = None


@routes.get("/search")
@allow(Role.MODERATOR)
async def search_page(request: web.Request) -> web.Response:
    line, query = request.app[LINE], queried(request, SearchQuery)
    if not query.q:
        line.meanings.catch_up()  # while they type
    findings = await line.database.read(search.find, line.models, line.meanings, query.q, query.before)
    return render(
        request,
        "desk/search.html",
        query=query,
        latest_messages=index.LATEST_MESSAGES,
        zone=(await line.database.read(Profile.load)).zone,
        **findings._asdict(),
    )
