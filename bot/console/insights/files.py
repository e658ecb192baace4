"""Export and import."""

from contextlib import aclosing

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow, takes_uploads
from bot.console.insights.charts import attachment, page
from bot.console.pages import ID, posted, queried, redirect
from bot.line import LINE
from bot.submissions import repeatable
from models.accounts import Role
from services.accounts.credentials import Actor
from services.core.errors import Unavailable
from services.core.preferences import Profile
from services.insights.dashboard import choices
from services.tables import DateOrder
from services.transfer import uploads
from services.transfer.columns import Columns
from services.transfer.exporter import Export, note_export, streamed
from services.transfer.records import ImportOptions, may_undo, recent_imports

routes = web.RouteTableDef()

_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_PIECE_BYTES = 2**18


class ImportChoices(BaseModel):
    """The file is the body, since it may be far larger than a form. Later requests name its `upload`."""

    name: str
    upload: str = ""
    field: list[str] = []
    column: list[str] = []
    unread: list[str] = []
    staff: list[str] = []
    date_order: DateOrder | None = None
    time_zone: str | None = None
    of_people: bool = False
    as_new: bool = False

    def options(self, actor: Actor) -> ImportOptions:
        return ImportOptions(
            file_name=self.name,
            columns=dict(zip(self.field, self.column, strict=False)) | dict.fromkeys(self.unread, ""),
            keep_apart=actor.role != Role.ADMIN,
            **self.model_dump(include={"staff", "date_order", "time_zone", "of_people", "as_new"}),
        )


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


@routes.post("/insights/import/preview")
@allow(Role.ANALYST)
@takes_uploads(0)  # no larger form, and no deadline: `uploads.hold` limits the size and each wait
@repeatable
async def preview(request: web.Request) -> web.Response:
    database, given = request.app[LINE].database, queried(request, ImportChoices)
    options, file = given.options(request[ACTOR]), await _file(request, given)
    shown = page(
        request,
        "import_preview",
        preview=await uploads.preview(database, file, given.name, options),
        options=options,
        columns=await database.read(Columns.load),
        zone=(await database.read(Profile.load)).zone,
    )
    return web.json_response({"upload": file.token, "html": shown.text})


@routes.post("/insights/import")
@allow(Role.ANALYST)
@takes_uploads(0)
@repeatable
async def upload(request: web.Request) -> web.Response:
    actor, given = request[ACTOR], queried(request, ImportChoices)
    options, file = given.options(actor), await _file(request, given)
    await uploads.start_import(request.app[LINE].database, file, given.name, options, actor)
    return web.json_response({}, status=web.HTTPAccepted.status_code)


@routes.post(f"/insights/import/{ID}/undo")
@allow(Role.ANALYST)
async def undo(request: web.Request) -> web.Response:
    await uploads.start_undoing(request.app[LINE].database, int(request.match_info["id"]), request[ACTOR])
    return redirect("/insights/import")


async def _file(request: web.Request, given: ImportChoices) -> uploads.Upload:
    if given.upload:
        return uploads.held(given.upload, request[ACTOR])
    return await uploads.hold(request.content.iter_chunked(_PIECE_BYTES), request[ACTOR])


async def _imports(request: web.Request, template: str) -> web.Response:
    database = request.app[LINE].database
    return page(
        request,
        template,
        running=await uploads.running(database),
        imports=await database.read(recent_imports),
        may_undo=may_undo,
        zone=(await database.read(Profile.load)).zone,
        most_bytes=uploads.MAX_UPLOAD_BYTES,
    )
