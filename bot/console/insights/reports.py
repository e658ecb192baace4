"""Reports: making one, clearing its quotes, freezing it, and handing it on."""

import asyncio

from aiohttp import web

from bot.access import ACTOR, allow
from bot.console.insights.charts import attachment, link, page
from bot.console.insights.themes import glosses_of
from bot.console.pages import ID, posted, queried, redirect
from bot.line import LINE
from models.accounts import Role
from services.insights.dashboard import choices
from services.insights.reports import catalogue, quotes
from services.insights.reports.contents import BASES, METHOD, Outline
from services.insights.reports.workbook import workbook

routes = web.RouteTableDef()

_HOME = "/insights/reports"
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_REPORT = f"{_HOME}/{ID}"


def _number(request: web.Request) -> int:
    return int(request.match_info["id"])


@routes.get(_HOME)
@allow(Role.ANALYST)
async def listing(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    reports = await database.read(catalogue.all_reports)
    return page(request, "reports", reports=reports, choices=await database.read(choices))


@routes.post(_HOME)
@allow(Role.ANALYST)
async def add(request: web.Request) -> web.Response:
    number = await request.app[LINE].database.write(catalogue.add_report, await posted(request, Outline))
    return redirect(f"{_HOME}/{number}")


@routes.get(_REPORT)
@allow(Role.ANALYST)
async def report(request: web.Request) -> web.Response:
    database, number = request.app[LINE].database, _number(request)
    return page(
        request,
        "report",
        report=await database.read(catalogue.find_report, number),
        figures=await database.read(catalogue.figures_of, number),
        quotes=await database.read(quotes.quotes_in, number),
        bases=BASES,
        method=METHOD,
    )


@routes.get(f"{_REPORT}/totals.xlsx")
@allow(Role.ANALYST)
async def totals(request: web.Request) -> web.Response:
    database, number = request.app[LINE].database, _number(request)
    entry = await database.read(catalogue.find_report, number)
    body = await asyncio.to_thread(workbook, entry, await database.read(catalogue.figures_of, number))
    return web.Response(body=body, content_type=_WORKBOOK, headers=attachment(f"report-{number}.xlsx"))


@routes.get(f"{_REPORT}/outline")
@allow(Role.ANALYST)
async def outline_page(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    entry = await database.read(catalogue.find_report, _number(request))
    return page(request, "report_outline", report=entry, choices=await database.read(choices))


@routes.post(f"{_REPORT}/outline")
@allow(Role.ANALYST)
async def change(request: web.Request) -> web.Response:
    outline = await posted(request, Outline)
    await request.app[LINE].database.write(catalogue.change_report, _number(request), outline)
    return redirect(f"{_HOME}/{_number(request)}", "The report is saved.")


@routes.post(f"{_REPORT}/freeze")
@allow(Role.ANALYST)
async def freeze(request: web.Request) -> web.Response:
    await catalogue.freeze(request.app[LINE].database, _number(request), request[ACTOR])
    return redirect(f"{_HOME}/{_number(request)}", "The report is frozen. Its numbers will not change.")


@routes.post(f"{_REPORT}/copy")
@allow(Role.ANALYST)
async def copy(request: web.Request) -> web.Response:
    number = await request.app[LINE].database.write(catalogue.copy_report, _number(request))
    return redirect(f"{_HOME}/{number}", "This is a new draft, with today's numbers.")


@routes.post(f"{_REPORT}/remove")
@allow(Role.ANALYST)
async def remove(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(catalogue.remove_report, _number(request), request[ACTOR])
    return redirect(_HOME, "The report is removed.")


@routes.get(f"{_REPORT}/quotes")
@allow(Role.ANALYST)
async def quotes_page(request: web.Request) -> web.Response:
    line, number, search = request.app[LINE], _number(request), queried(request, quotes.QuoteSearch)
    found, next_cursor = await line.database.read(quotes.candidates, number, search, line.models)
    return page(
        request,
        "report_quotes",
        report=await line.database.read(catalogue.find_report, number),
        quotes=await line.database.read(quotes.quotes_in, number),
        search=search,
        candidates=found,
        glosses=await line.database.read(glosses_of, line.models, found),
        next_cursor=next_cursor,
        choices=await line.database.read(choices),
    )


@routes.post(f"{_REPORT}/quotes")
@allow(Role.ANALYST)
async def clear(request: web.Request) -> web.Response:
    clearance, search = await posted(request, quotes.Clearance), queried(request, quotes.QuoteSearch)
    await request.app[LINE].database.write(quotes.clear_quote, _number(request), clearance, request[ACTOR])
    return redirect(link(request.path, search), "The quote is in the report.")


@routes.post(rf"{_REPORT}/quotes/{{quote:\d{{1,18}}}}/remove")
@allow(Role.ANALYST)
async def take_out(request: web.Request) -> web.Response:
    number, quote = _number(request), int(request.match_info["quote"])
    await request.app[LINE].database.write(quotes.remove_quote, number, quote, request[ACTOR])
    return redirect(f"{_HOME}/{number}/quotes", "The quote is taken out.")
