"""The word explorer: the line's words, a page for each, and the English words that are being borrowed."""

from typing import Any

from aiohttp import web

from bot.access import allow
from bot.console.pages import queried, redirect, render
from bot.line import LINE
from models.accounts import Role
from services.language.embeddings import why_no_vectors
from services.language.text.characters import storable
from services.words import lookup
from services.words.state import Standing, ask_for_survey, standing

routes = web.RouteTableDef()


@routes.get("/words")
@allow(Role.ANALYST)
async def list_words(request: web.Request) -> web.Response:
    query, state = queried(request, lookup.WordQuery), await _visited(request)
    read = request.app[LINE].database.read
    words = await read(lookup.listed_words, state.survey, query) if state.survey else []
    return _page(request, "list", state, query=query, rows=words)


@routes.get("/words/borrowing")
@allow(Role.ANALYST)
async def list_loans(request: web.Request) -> web.Response:
    query, state = queried(request, lookup.LoanQuery), await _visited(request)
    loans = []
    if state.survey and state.survey.hosts:
        if query.host not in state.survey.hosts:
            query.host = next(iter(state.survey.hosts))
        loans = await request.app[LINE].database.read(lookup.ranked_loans, state.survey, query)
    return _page(request, "borrowing", state, query=query, rows=loans)


@routes.get("/words/word/{word}")
@allow(Role.ANALYST)
async def show_word(request: web.Request) -> web.Response:
    spelling, state = storable(request.match_info["word"]), await _visited(request)
    if not state.survey:
        return _page(request, "layout", state)
    page = await request.app[LINE].database.read(lookup.word_page, state.survey, spelling)
    return _page(request, "word", state, why_no_vectors=why_no_vectors(), **page._asdict())


@routes.get("/words/progress")
@allow(Role.ANALYST)
async def show_progress(request: web.Request) -> web.Response:
    progress = (await request.app[LINE].database.read(standing)).under_way
    return web.json_response(progress and {"step": progress.step, "share": progress.share})


@routes.post("/words/survey")
@allow(Role.ANALYST)
async def survey_now(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(ask_for_survey)
    return redirect("/words")


async def _visited(request: web.Request) -> Standing:
    database = request.app[LINE].database
    if not (state := await database.read(standing)).due:
        return state
    await database.write(ask_for_survey)
    return await database.read(standing)


def _page(request: web.Request, name: str, state: Standing, **context: Any) -> web.Response:
    return render(
        request,
        f"words/{name}.html",
        url=request.rel_url,
        page_size=lookup.PAGE_SIZE,
        **state._asdict(),
        **context,
    )
