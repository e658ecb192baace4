"""Writing a reply: suggestions, next words, tone marks and sending."""

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import ACTOR, allow
from bot.console.pages import ID, posted, queried, render
from bot.line import LINE
from bot.submissions import repeatable
from models.accounts import Role
from models.base import RowNumber
from services.inbox import composer
from services.saved_replies.adviser import Advice

LONGEST_DRAFT = 10_000

routes = web.RouteTableDef()


class Typed(BaseModel):
    text: str = Field("", max_length=LONGEST_DRAFT)
    variety: str | None = Field(None, max_length=40)
    conversation: RowNumber | None = None


class Drafts(BaseModel):
    id: list[RowNumber] = Field([], max_length=200)


@routes.get(f"/inbox/{ID}/suggestions")
@allow(Role.MODERATOR)
async def suggestions(request: web.Request) -> web.Response:
    line = request.app[LINE]
    advice = await line.database.read(line.adviser.advise, int(request.match_info["id"]))
    return render(request, "desk/suggestions.html", looked_up=False, **advice._asdict())


@routes.get(f"/inbox/{ID}/saved-replies")
@allow(Role.MODERATOR)
async def saved_replies(request: web.Request) -> web.Response:
    line, words = request.app[LINE], queried(request, Typed).text
    found = await line.database.read(line.adviser.look_up, int(request.match_info["id"]), words)
    return render(
        request, "desk/suggestions.html", looked_up=True, **Advice(found, [], bool(found))._asdict()
    )


@routes.post("/inbox/hints")
@allow(Role.MODERATOR)
@repeatable
async def hints(request: web.Request) -> web.Response:
    line, form = request.app[LINE], await posted(request, Typed)
    found = await line.database.read(composer.hints, line.adviser, form.text, form.variety, form.conversation)
    return web.json_response(found._asdict() | {"cost": found.cost._asdict()})


@routes.post("/inbox/tone-marks")
@allow(Role.MODERATOR)
@repeatable
async def tone_marks(request: web.Request) -> web.Response:
    line, form = request.app[LINE], await posted(request, Typed)
    restored = await line.database.read(lambda session: line.models.restorer(session).restore(form.text))
    return web.json_response({"text": restored})


@routes.post(f"/inbox/{ID}/replies")
@allow(Role.MODERATOR)
@repeatable
async def send(request: web.Request) -> web.Response:
    line, draft = request.app[LINE], await posted(request, composer.ReplyDraft)
    number = int(request.match_info["id"])
    await line.database.write(composer.send, line.channels, number, request[ACTOR], draft)
    return web.json_response({})


@routes.post(f"/inbox/messages/{ID}/resend")
@allow(Role.MODERATOR)
async def resend(request: web.Request) -> web.Response:
    line, viewpoint = request.app[LINE], await posted(request, composer.Viewpoint)
    number = int(request.match_info["id"])
    await line.database.write(composer.resend, line.channels, number, request[ACTOR], viewpoint)
    return web.json_response({})


@routes.get("/inbox/gone")
@allow(Role.MODERATOR)
async def gone(request: web.Request) -> web.Response:
    """Which of a browser's drafts have no conversation any more."""
    ids = queried(request, Drafts).id
    return web.json_response(await request.app[LINE].database.read(composer.deleted_conversations, ids))
