"""Testing, starting and stopping a broadcast, and seeing what came of it."""

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import ACTOR, allow
from bot.console.broadcasts.parts import PATH, back_to_broadcast, broadcast_id, broadcasts_page
from bot.console.pages import ID, live_part, posted, queried
from bot.line import LINE
from models.accounts import Role
from models.base import RowNumber
from services.broadcasts import control, drafts, results, segments
from services.broadcasts.control import Shown
from services.broadcasts.results import RecipientGroup
from services.core.preferences import Profile
from services.inbox.composer import in_fewer_parts

routes = web.RouteTableDef()


class BroadcastQuery(BaseModel):
    before: RowNumber | None = None
    after: RowNumber = 0
    group: RecipientGroup = RecipientGroup.REACHED


class BroadcastTest(BaseModel):
    contact: str = Field(max_length=40)
    wording: str


@routes.get(PATH)
@allow(Role.MODERATOR)
async def list_page(request: web.Request) -> web.Response:
    found = await request.app[LINE].database.read(results.latest, queried(request, BroadcastQuery).before)
    return await broadcasts_page(request, "list", broadcasts=found, page_size=results.PAGE_SIZE)


@routes.get(f"{PATH}/{ID}")
@allow(Role.MODERATOR)
async def overview_page(request: web.Request) -> web.Response:
    line = request.app[LINE]
    found = await line.database.read(results.overview, line.channels, broadcast_id(request))
    choices = await line.database.read(segments.choices, found.draft.segment)
    return await broadcasts_page(
        request, "broadcast", choices=choices, in_fewer_parts=in_fewer_parts, **found._asdict()
    )


@routes.get(f"{PATH}/{ID}/progress")
@allow(Role.MODERATOR)
async def progress(request: web.Request) -> web.Response:
    line = request.app[LINE]
    found = await line.database.read(results.overview, line.channels, broadcast_id(request))
    profile = await line.database.read(Profile.load)
    return live_part(request, "broadcasts/progress.html", profile=profile, **found._asdict())


@routes.get(f"{PATH}/{ID}/people")
@allow(Role.MODERATOR)
async def people_page(request: web.Request) -> web.Response:
    database, number, query = (
        request.app[LINE].database,
        broadcast_id(request),
        queried(request, BroadcastQuery),
    )
    return await broadcasts_page(
        request,
        "people",
        broadcast=await database.read(drafts.by_id, number),
        people=await database.read(results.people, number, query.group, query.after),
        group=query.group,
        page_size=results.PAGE_SIZE,
    )


@routes.post(f"{PATH}/{ID}/count")
@allow(Role.MODERATOR)
async def count_again(request: web.Request) -> web.Response:
    line = request.app[LINE]
    await drafts.recount(line.database, line.channels, broadcast_id(request))
    return back_to_broadcast(request, "Counted again.")


@routes.post(f"{PATH}/{ID}/test")
@allow(Role.MODERATOR)
async def send_test(request: web.Request) -> web.Response:
    line, form = request.app[LINE], await posted(request, BroadcastTest)
    await line.database.write(
        drafts.send_test, line.channels, broadcast_id(request), form.contact, form.wording, request[ACTOR]
    )
    return back_to_broadcast(request, "The test is on its way.")


@routes.post(f"{PATH}/{ID}/{{verb:start|approve}}")
@allow(Role.MODERATOR)
async def start(request: web.Request) -> web.Response:
    line, approving = request.app[LINE], request.match_info["verb"] == "approve"
    shown = await posted(request, Shown)
    done = await control.start(
        line.database, line.channels, broadcast_id(request), shown, request[ACTOR], approving=approving
    )
    return back_to_broadcast(
        request, "" if done else "More people match now, so nothing was started. Check the new count."
    )


@routes.post(f"{PATH}/{ID}/pause")
@allow(Role.MODERATOR)
async def pause(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(control.pause, broadcast_id(request), request[ACTOR])
    return back_to_broadcast(request)


@routes.post(f"{PATH}/{ID}/resume")
@allow(Role.MODERATOR)
async def resume(request: web.Request) -> web.Response:
    shown = await posted(request, Shown)
    await request.app[LINE].database.write(control.resume, broadcast_id(request), shown, request[ACTOR])
    return back_to_broadcast(request)


@routes.post(f"{PATH}/{ID}/cancel")
@allow(Role.MODERATOR)
async def cancel(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(control.cancel, broadcast_id(request), request[ACTOR])
    return back_to_broadcast(request)
