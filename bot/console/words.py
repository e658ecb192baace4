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
from services.words.state import SurveyStatus, ask_for_survey, survey_status

routes = web.RouteTableDef()


@routes.get("/words")
@allow(Role.ANALYST)
async def list_words(request: web.Request) -> web.Response:
    query, status = queried(request, lookup.WordQuery), await _visited(request)
    read = request.app[LINE].database.read
    words = await read(lookup.listed_words, status.survey, query) if status.survey else []
    return _page(request, "list", status, query=query, rows=words)


@routes.get("/words/borrowing")
@allow(Role.ANALYST)
async def list_loans(request: web.Request) -> web.Response:
    query, status = queried(request, lookup.LoanQuery), await _visited(request)
    loans = []
    if status.survey and status.survey.hosts:
        if query.host not in status.survey.hosts:
            query.host = next(iter(status.survey.hosts))
        loans = await request.app[LINE].database.read(lookup.ranked_loans, status.survey, query)
    return _page(request, "borrowing", status, query=query, rows=loans)


@routes.get("/words/word/{word}")
@allow(Role.ANALYST)
async def show_word(request: web.Request) -> web.Response:
    spelling, status = storable(request.match_info["word"]), await _visited(request)
    if not status.survey:
        return _page(request, "layout", status)
    page = await request.app[LINE].database.read(lookup.word_page, status.survey, spelling)
    return _page(request, "word", status, why_no_vectors=why_no_vectors(), **page._asdict())


@routes.get("/words/progress")
@allow(Role.ANALYST)
async def show_progress(request: web.Request) -> web.Response:
    progress = (await request.app[LINE].database.read(survey_status)).under_way
    return web.json_response(progress and {"step": progress.step, "share": progress.share})


@routes.post("/words/survey")
@allow(Role.ANALYST)
async def survey_now(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(ask_for_survey)
    return redirect("/words")


async def _visited(request: web.Request) -> SurveyStatus:
    database = request.app[LINE].database
    if not (status := await database.read(survey_status)).due:
        return status
    await database.write(ask_for_survey)
    return await database.read(survey_status)


def _page(request: web.Request, name: str, status: SurveyStatus, **context: Any) -> web.Response:
    return render(
        request,
        f"words/{name}.html",
        url=request.rel_url,
        page_size=lookup.PAGE_SIZE,
        **status._asdict(),
        **context,
    )
