"""The query page."""

from typing import Literal

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import allow
from bot.console.insights.charts import csv_download, link, page
from bot.console.pages import posted, queried, redirect
from bot.line import LINE
from bot.submissions import repeatable
from models.accounts import Role
from models.views import DEFINITIONS
from services.core.errors import Conflict
from services.language.errors import Refusal
from services.sql import library
from services.sql.queries import MAX_QUERY_CHARACTERS, MAX_ROWS, SECONDS, Query, Table, answer, why_off

routes = web.RouteTableDef()

ROWS_SHOWN = 200


class Opened(BaseModel):
    name: str = ""


class Editor(Opened):
    sql: str = Field("", max_length=MAX_QUERY_CHARACTERS)
    opened: str = ""  # the saved query that the page began from, whatever is now in the name's box
    overwrite: str = ""  # its text, as this person saw it
    action: Literal["run", "download"] = "run"


@routes.get("/sql")
@allow(Role.ANALYST)
async def editor(request: web.Request) -> web.Response:
    name, saved = queried(request, Opened).name, await request.app[LINE].database.read(library.saved_queries)
    if name in saved:
        return await _page(request, Editor(name=name, sql=saved[name], opened=name, overwrite=saved[name]))
    return await _page(
        request, Editor(sql=library.EXAMPLES.get(name) or next(iter(library.EXAMPLES.values())))
    )


@routes.post("/sql/save")
@allow(Role.ANALYST)
async def save(request: web.Request) -> web.Response:
    form = await posted(request, Editor)
    await request.app[LINE].database.write(library.save_query, form.name, form.sql, form.overwrite)
    return redirect(
        link("/sql", Opened(name=" ".join(form.name.split()))), "The query is saved for the team."
    )


@routes.post("/sql/remove")
@allow(Role.ANALYST)
async def remove(request: web.Request) -> web.Response:
    form = await posted(request, Editor)
    await request.app[LINE].database.write(library.remove_query, form.opened, form.overwrite)
    return redirect("/sql", f"“{form.opened}” is removed.")


@routes.post("/sql")
@allow(Role.ANALYST)
@repeatable
async def run(request: web.Request) -> web.Response:
    """A refusal is shown beside the query, so that nothing typed is lost."""
    line, form = request.app[LINE], await posted(request, Editor)
    try:
        query = Query(sql=form.sql or " ", limit=ROWS_SHOWN if form.action == "run" else MAX_ROWS)
        table = await answer(line.database, line.settings.analyst_database_url, query)
        if form.action == "run":
            return await _page(request, form, table)
        if table.truncated:
            raise Conflict(f"The answer goes on past row {len(table.rows):,}. Narrow it, or use Export.")
        return await csv_download("query", table.columns, table.rows)
    except Refusal as refusal:
        response = await _page(request, form, problem=str(refusal))
        response.set_status(web.HTTPBadRequest.status_code)
        return response


async def _page(
    request: web.Request, form: Editor, table: Table | None = None, problem: str = ""
) -> web.Response:
    line = request.app[LINE]
    return page(
        request,
        "sql",
        form=form,
        table=table,
        problem=problem or why_off(line.database, line.settings.analyst_database_url),
        dialect="SQLite" if line.database.file else "PostgreSQL",
        seconds=SECONDS,
        views=DEFINITIONS,
        examples=library.EXAMPLES,
        saved=await line.database.read(library.saved_queries),
    )
