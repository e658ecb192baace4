"""Replying to, or closing, a whole filter. The moderator is shown the count and the cost first."""

from typing import Annotated

from aiohttp import web
from pydantic import BaseModel, BeforeValidator, Field

from bot.access import ACTOR, allow
from bot.console.desk.composer import LONGEST_DRAFT
from bot.console.desk.inbox import InboxFilters, inbox_filters
from bot.console.pages import posted, queried, redirect, render
from bot.line import LINE
from bot.submissions import repeatable
from models.accounts import Role
from models.base import RowNumber
from services.inbox import bulk, overview
from services.inbox.composer import in_fewer_parts
from services.inbox.seen import PostedSeen
from services.language.text.sms import sms_cost
from services.outbox.permission import Obstacle

routes = web.RouteTableDef()


class BulkText(BaseModel):
    text: str = Field("", max_length=LONGEST_DRAFT)
    despite_doubt: bool = False


class Confirmation(BulkText):
    mark: PostedSeen
    # One field with spaces between the numbers, as a form takes only so many fields.
    ids: Annotated[list[RowNumber], BeforeValidator(lambda given: " ".join(given).split())] = Field(
        [], max_length=bulk.MOST_AT_ONCE
    )

    @property
    def selection(self) -> bulk.BulkSelection:
        return bulk.BulkSelection(self.ids, self.mark, self.despite_doubt)


@routes.get("/inbox/all")
@allow(Role.MODERATOR)
async def choose(request: web.Request) -> web.Response:
    return await _preview(request, None)


@routes.post("/inbox/all")
@allow(Role.MODERATOR)
@repeatable
async def preview_reply(request: web.Request) -> web.Response:
    form = await posted(request, BulkText)
    return await _preview(request, form.text, form.despite_doubt)


@routes.post("/inbox/all/reply")
@allow(Role.MODERATOR)
async def reply_to_all(request: web.Request) -> web.Response:
    line, form = request.app[LINE], await posted(request, Confirmation)
    done = await bulk.reply_to_all(line.database, line.channels, form.selection, request[ACTOR], form.text)
    return _report(request, "Replied to", done, form)


@routes.post("/inbox/all/close")
@allow(Role.MODERATOR)
async def close_all(request: web.Request) -> web.Response:
    form = await posted(request, Confirmation)
    done = await bulk.close_all(request.app[LINE].database, form.selection, request[ACTOR])
    return _report(request, "Closed", done, form)


async def _preview(request: web.Request, text: str | None, despite_doubt: bool = False) -> web.Response:
    line, filters = request.app[LINE], await inbox_filters(request)
    return render(
        request,
        "desk/bulk.html",
        filters=filters,
        choices=await line.database.read(overview.choices),
        plan=await line.database.read(bulk.plan, line.channels, filters, request[ACTOR], text, despite_doubt),
        in_doubt=Obstacle.MAY_HAVE_IT.label,
        most=bulk.MOST_AT_ONCE,
        text=text,
        longest=LONGEST_DRAFT,
        cost=sms_cost(text or ""),
        cheaper=in_fewer_parts(text or ""),
    )


def _report(request: web.Request, verb: str, done: int, form: Confirmation) -> web.Response:
    notice = f"{verb} {done:,} of {len(form.ids):,}."
    if done < len(form.ids):
        notice += " The others were answered, claimed or written to in the meantime."
    return redirect(f"/inbox{queried(request, InboxFilters).query()}", notice)
