"""Editing the team's saved replies."""

import asyncio
import io
from typing import Annotated, Any, Literal

from aiohttp import web
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from bot.access import allow, takes_uploads
from bot.console.pages import ID, posted, queried, redirect, render
from bot.console.uploads import uploaded
from bot.line import LINE
from models.accounts import Role
from models.base import RowNumber
from services.contacts.wordings import FOR_ANYONE
from services.core.preferences import Profile
from services.language.errors import Refusal
from services.language.text.characters import storable
from services.language.text.sms import sms_cost
from services.language.varieties import ENGLISH
from services.questions.catalogue import variety_codes
from services.saved_replies import catalogue, lessons, past_replies, sheets
from services.saved_replies.catalogue import Content, Purpose, title_for
from services.tables import write_csv

MAX_SHEET_BYTES = 30 * 2**20
_WORDING_FIELD = "wording-"

routes = web.RouteTableDef()


class Finding(BaseModel):
    q: str = ""
    before: RowNumber | None = None


class Beginning(BaseModel):
    purpose: Purpose = Purpose.ANSWER
    text: str = ""
    variety: str = FOR_ANYONE
    examples: str = ""


class LessonChoice(BaseModel):
    lesson: Annotated[RowNumber, Field(ge=1)] | Literal["all"]


class Edit(BaseModel):
    title: str = ""
    purpose: Purpose = Purpose.ANSWER
    cheerful: bool = False
    examples: str = ""
    unchecked: list[str] = []


@routes.get("/replies")
@allow(Role.MODERATOR)
async def list_replies(request: web.Request) -> web.Response:
    finding, database = queried(request, Finding), request.app[LINE].database
    replies = await database.read(catalogue.found, finding.q, finding.before)
    proposals = [] if finding.q or finding.before else await database.read(past_replies.proposals)
    more = len(replies) == catalogue.PAGE_SIZE
    return render(request, "replies/list.html", replies=replies, proposals=proposals, q=finding.q, more=more)


@routes.get("/replies/unmet")
@allow(Role.MODERATOR)
async def unmet_topics(request: web.Request) -> web.Response:
    """Apart from the list, which need not wait for the models."""
    line = request.app[LINE]
    return render(request, "replies/unmet.html", topics=await line.database.read(line.adviser.unmet_topics))


@routes.get("/replies/new")
@routes.post("/replies/proposed")
@allow(Role.MODERATOR)
async def new_reply(request: web.Request) -> web.Response:
    start = await posted(request, Beginning) if request.method == "POST" else queried(request, Beginning)
    wordings = {start.variety: start.text} if start.text else {}
    examples = start.examples.splitlines()
    reply = Content.model_construct(title="", purpose=start.purpose, examples=examples, wordings=wordings)
    return await _form(request, reply)


@routes.get(f"/replies/{ID}")
@allow(Role.MODERATOR)
async def edit_reply(request: web.Request) -> web.Response:
    reply = await request.app[LINE].database.read(catalogue.by_id, int(request.match_info["id"]))
    return await _form(request, Content.model_validate(reply))


@routes.post("/replies/new")
@routes.post(f"/replies/{ID}")
@allow(Role.MODERATOR)
async def save_reply(request: web.Request) -> web.Response:
    edit = await posted(request, Edit)
    wordings = {
        storable(name.removeprefix(_WORDING_FIELD)): storable(text).replace("\r\n", "\n")
        for name, text in (await request.post()).items()
        if name.startswith(_WORDING_FIELD) and isinstance(text, str) and text.strip()
    }
    fields: dict[str, Any] = edit.model_dump() | {
        "title": edit.title.strip() or title_for(next(iter(wordings.values()), "")),
        "examples": [line for line in edit.examples.splitlines() if line.strip()],
        "wordings": wordings,
    }
    try:
        await request.app[LINE].database.write(catalogue.save, Content.checked(fields), _reply_id(request))
    except Refusal as refusal:
        response = await _form(request, Content.model_construct(**fields), str(refusal))
        response.set_status(web.HTTPBadRequest.status_code)
        return response
    return redirect("/replies", "Saved.")


@routes.post(f"/replies/{ID}/delete")
@allow(Role.MODERATOR)
async def delete_reply(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(catalogue.delete, int(request.match_info["id"]))
    return redirect("/replies", "Deleted.")


@routes.get(f"/replies/{ID}/lessons")
@allow(Role.MODERATOR)
async def list_lessons(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    reply = await database.read(catalogue.by_id, int(request.match_info["id"]))
    found = await database.read(lessons.sources, reply.id, queried(request, Finding).before)
    more = len(found) == catalogue.PAGE_SIZE
    return render(request, "replies/lessons.html", reply=reply, lessons=found, more=more)


@routes.post(f"/replies/{ID}/lessons")
@allow(Role.MODERATOR)
async def remove_lessons(request: web.Request) -> web.Response:
    chosen, number = (await posted(request, LessonChoice)).lesson, int(request.match_info["id"])
    gone = await request.app[LINE].database.write(lessons.remove, number, None if chosen == "all" else chosen)
    return redirect(f"/replies/{number}/lessons", "Removed." if gone else "It had been removed already.")


@routes.post("/replies/import")
@allow(Role.MODERATOR)
@takes_uploads(MAX_SHEET_BYTES)
async def import_replies(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    async with uploaded(request) as path:
        replies = await asyncio.to_thread(sheets.read_sheet, path, {}, await database.read(variety_codes))
    return redirect("/replies", await asyncio.to_thread(catalogue.merge, database, replies))


@routes.get("/replies/export")
@allow(Role.MODERATOR)
async def export_replies(request: web.Request) -> web.Response:
    def sheet(session: Session) -> bytes:
        file = io.BytesIO()
        write_csv(file, sheets.COLUMNS, sheets.sheet_rows(catalogue.everything(session)))
        return file.getvalue()

    return web.Response(
        body=await request.app[LINE].database.read(sheet),
        content_type="text/csv",
        headers={"Content-Disposition": "attachment; filename=replies.csv"},
    )


def _reply_id(request: web.Request) -> int | None:
    return int(request.match_info["id"]) if "id" in request.match_info else None


async def _form(request: web.Request, reply: Content, problem: str = "") -> web.Response:
    database, number = request.app[LINE].database, _reply_id(request)
    known = await database.read(variety_codes)
    expected = (await database.read(Profile.load)).varieties
    first = list(dict.fromkeys([*(reply.wordings or [ENGLISH]), *expected]))
    return render(
        request,
        "replies/edit.html",
        reply=reply,
        id=number,
        lessons=await database.read(lessons.count, number) if number else 0,
        first=first,
        others=[code for code in dict.fromkeys([ENGLISH, *known, FOR_ANYONE]) if code not in first],
        problem=problem,
        sms_cost=sms_cost,
    )
