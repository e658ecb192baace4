"""Searching all history by words, and the latest messages by meaning."""

from aiohttp import web
from pydantic import BaseModel
from sqlalchemy.orm import Session

from bot.access import allow
from bot.console.pages import queried, render
from bot.line import LINE
from models.accounts import Role
from models.search import search_index
from services import search
from services.core.preferences import Profile
from services.inbox.conversation_list import RowNumber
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

    def find(session: Session) -> tuple[search.Results, search.Hits, bool]:
        spellings = search.spellings_for(query.q, line.models.speller(session))
        results = search.messages(session, query.q, spellings, query.before)
        if not results.terms or query.before or conversations or search.is_exact(query.q):
            return results, [], True
        recent = search_index.c.rowid > index.searched_after(session)
        by_words = set(session.scalars(search.ids_found(session, query.q, spellings).where(recent)))
        ids, complete = line.meanings.nearest(session, query.q, left_out=by_words)
        return results, search.hits_for(session, ids), complete

    conversations = await line.database.read(search.conversations_of, query.q)
    results, close, complete = await line.database.read(find)
    return render(
        request,
        "desk/search.html",
        query=query,
        results=results,
        close=close,
        complete=complete,
        latest_messages=index.LATEST_MESSAGES,
        conversations=conversations,
        zone=(await line.database.read(Profile.load)).zone,
    )
