"""Telling a browser which of its drafts have no conversation any more."""

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import allow
from bot.console.pages import queried
from bot.line import LINE
from models.accounts import Role
from services.inbox.composer import deleted_conversations
from services.inbox.conversation_list import RowNumber

routes = web.RouteTableDef()


class Drafts(BaseModel):
    id: list[RowNumber] = Field([], max_length=200)


@routes.get("/inbox/gone")
@allow(Role.MODERATOR)
async def gone(request: web.Request) -> web.Response:
    ids = queried(request, Drafts).id
    return web.json_response(await request.app[LINE].database.read(deleted_conversations, ids))
