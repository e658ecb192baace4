"""The dashboard, its numbers, and the messages behind them."""

from aiohttp import web

from bot.access import allow
from bot.console.insights.charts import csv_download, page
from bot.console.pages import queried
from bot.line import LINE
from models.accounts import Role
from services.core.preferences import Profile
from services.insights.dashboard import TABLES, choices, statistics
from services.insights.figures import StatisticsQuery
from services.insights.messages import MessageQuery, messages

routes = web.RouteTableDef()


@routes.get("/insights")
@allow(Role.ANALYST)
async def dashboard(request: web.Request) -> web.Response:
    database, query = request.app[LINE].database, queried(request, StatisticsQuery)
    figures = await database.read(statistics, query)
    return page(request, "dashboard", query=query, figures=figures, choices=await database.read(choices))


@routes.get(f"/insights/numbers/{{chart:{'|'.join(TABLES)}}}.csv")
@allow(Role.ANALYST)
async def numbers(request: web.Request) -> web.Response:
    figures = await request.app[LINE].database.read(statistics, queried(request, StatisticsQuery))
    chart = request.match_info["chart"]
    return await csv_download(chart, *TABLES[chart](figures))


@routes.get("/insights/messages")
@allow(Role.ANALYST)
async def listing(request: web.Request) -> web.Response:
    database, query = request.app[LINE].database, queried(request, MessageQuery)
    return page(
        request,
        "messages",
        query=query,
        found=await database.read(messages, query, request.app[LINE].models),
        choices=await database.read(choices),
        zone=(await database.read(Profile.load)).zone,
    )
