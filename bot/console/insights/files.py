"""Export and import."""

from contextlib import aclosing

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow, takes_uploads
from bot.console.insights.charts import attachment, page
from bot.console.pages import posted, queried
from bot.line import LINE
from bot.submissions import repeatable
from models.accounts import Role
from services.core.errors import Unavailable
from services.core.preferences import Profile
from services.insights.dashboard import choices
from services.tables import DateOrder
from services.transfer.exporter import Export, note_export, streamed
from services.transfer.records import ImportOptions, is_running, recent_imports
from services.transfer.uploads import MAX_UPLOAD_BYTES, start_import

routes = web.RouteTableDef()

_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_PIECE_BYTES = 2**18


class Upload(BaseModel):
    """The file itself is the body, since it may be far larger than a form."""

    name: str
    field: list[str] = []
    column: list[str] = []
    date_order: DateOrder | None = None
    as_new: bool = False


@routes.get("/insights/export")
@allow(Role.ANALYST)
async def export_page(request: web.Request) -> web.Response:
    return page(
        request,
        "export",
        query=queried(request, Export),
        choices=await request.app[LINE].database.read(choices),
    )


@routes.post("/insights/export")
@allow(Role.ANALYST)
@repeatable
async def export(request: web.Request) -> web.StreamResponse:
    database, wanted = request.app[LINE].database, await posted(request, Export)
    await database.write(note_export, wanted, request[ACTOR])
    headers = {"Content-Type": _CONTENT_TYPES[wanted.format], **attachment(f"messages.{wanted.format}")}
    response = web.StreamResponse(headers=headers)
    async with aclosing(streamed(database, wanted)) as pieces:
        await anext(pieces)
        await response.prepare(request)
        try:
            async for piece in pieces:
                await response.write(piece)
        except (Unavailable, ConnectionError):
            if request.transport:
                request.transport.abort()  # so that the browser does not keep part of a file as the whole
    return response


@routes.get("/insights/import")
@allow(Role.ANALYST)
async def import_page(request: web.Request) -> web.Response:
    return await _imports(request, "import")


@routes.get("/insights/import/recent")
@allow(Role.ANALYST)
async def recent(request: web.Request) -> web.Response:
    return await _imports(request, "imports")


@routes.post("/insights/import")
@allow(Role.ANALYST)
@takes_uploads(0)  # no larger form, and no deadline: `start_import` limits the size and each wait
@repeatable
async def upload(request: web.Request) -> web.Response:
    actor, given = request[ACTOR], queried(request, Upload)
    options = ImportOptions(
        columns=dict(zip(given.field, given.column, strict=False)),
        date_order=given.date_order,
        as_new=given.as_new,
        keep_apart=actor.role != Role.ADMIN,
    )
    pieces = request.content.iter_chunked(_PIECE_BYTES)
    await start_import(request.app[LINE].database, pieces, given.name, options, actor)
    return web.json_response({}, status=web.HTTPAccepted.status_code)


async def _imports(request: web.Request, template: str) -> web.Response:
    database = request.app[LINE].database
    return page(
        request,
        template,
        imports=await database.read(recent_imports),
        is_running=is_running,
        choices=await database.read(choices),
        zone=(await database.read(Profile.load)).zone,
        most_bytes=MAX_UPLOAD_BYTES,
    )
