"""Searching all history."""

from aiohttp import web
from pydantic import BaseModel
from sqlalchemy.orm import Session

from bot.access import allow
from bot.console.pages import queried, render
from bot.line import LINE
from models.accounts import Role
from services import search
from services.core.preferences import Profile
from services.inbox.conversation_list import RowNumber

routes = web.RouteTableDef()


class SearchQuery(BaseModel):
    q: str = ""
    before: RowNumber | None = None


@routes.get("/search")
@allow(Role.MODERATOR)
async def search_page(request: web.Request) -> web.Response:
    line, query = request.app[LINE], queried(request, SearchQuery)

    def find(session: Session) -> search.Results:
        def spellings(word: str) -> set[str]:
            return line.models.speller(session).spellings(word)

        return search.messages(session, query.q, spellings, query.before)

    return render(
        request,
        "desk/search.html",
        query=query,
        results=await line.database.read(find),
        conversations=await line.database.read(search.conversations_of, query.q),
        zone=(await line.database.read(Profile.load)).zone,
    )
