"""Writing and changing a broadcast."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from aiohttp import web
from pydantic import BaseModel, NaiveDatetime

from bot.access import ACTOR, allow
from bot.console.admin.forms import by_variety
from bot.console.broadcasts.parts import PATH, back_to_broadcast, broadcast_id, broadcasts_page
from bot.console.pages import ID, posted, queried, redirect
from bot.line import LINE
from models.accounts import Role
from models.base import RowNumber
from services.broadcasts import drafts, segments
from services.broadcasts.drafts import BroadcastDraft
from services.broadcasts.segments import Segment
from services.core.preferences import Profile
from services.language.errors import Refusal
from services.outbox.broadcasting.content import ApprovedTemplate, BroadcastContent
from services.questions.catalogue import variety_codes

routes = web.RouteTableDef()


class BroadcastForm(BaseModel):
    name: str
    starts_at: NaiveDatetime | None = None
    stops_at: NaiveDatetime | None = None
    template_name: str = ""
    template_language: str = ""
    template_text: str = ""
    template_values: str = ""

    @property
    def template(self) -> ApprovedTemplate | None:
        name, text = self.template_name.strip(), self.template_text.strip()
        values = tuple(" ".join(line.split()) for line in self.template_values.splitlines() if line.strip())
        if not (name or text or values):
            return None
        if not (name and text):
            raise Refusal("A template needs both its name and its approved words. Give both, or neither.")
        return ApprovedTemplate(
            name=name, language=self.template_language.strip(), text=text, variables=values
        )


class CopyQuery(BaseModel):
    copy_of: RowNumber | None = None


@routes.get(f"{PATH}/new")
@allow(Role.MODERATOR)
async def new_page(request: web.Request) -> web.Response:
    draft = None
    if number := queried(request, CopyQuery).copy_of:
        original = BroadcastDraft.of(await request.app[LINE].database.read(drafts.by_id, number))
        draft = original.model_copy(update={"starts_at": None, "stops_at": None})
    return await _editor(request, draft, broadcast=None)


@routes.post(f"{PATH}/new")
@allow(Role.MODERATOR)
async def add(request: web.Request) -> web.Response:
    line = request.app[LINE]
    number = await line.database.write(drafts.add, await _draft(request), request[ACTOR])
    await drafts.recount(line.database, line.channels, number)
    return redirect(f"{PATH}/{number}", "Saved. Nothing is sent yet.")


@routes.get(f"{PATH}/{ID}/edit")
@allow(Role.MODERATOR)
async def edit_page(request: web.Request) -> web.Response:
    broadcast = await request.app[LINE].database.read(drafts.by_id, broadcast_id(request))
    return await _editor(request, BroadcastDraft.of(broadcast), broadcast=broadcast)


@routes.post(f"{PATH}/{ID}/edit")
@allow(Role.MODERATOR)
async def edit(request: web.Request) -> web.Response:
    line, number = request.app[LINE], broadcast_id(request)
    await line.database.write(drafts.edit, number, await _draft(request), request[ACTOR])
    await drafts.recount(line.database, line.channels, number)
    return back_to_broadcast(request, "Saved.")


async def _editor(request: web.Request, draft: BroadcastDraft | None, **context: Any) -> web.Response:
    line, segment = request.app[LINE], draft.segment if draft else Segment()
    return await broadcasts_page(
        request,
        "edit",
        draft=draft,
        segment=segment,
        choices=await line.database.read(segments.choices, segment),
        varieties=await line.database.read(variety_codes),
        takes_templates=any(channel.rules.takes_templates for channel in line.channels.values()),
        **context,
    )


async def _draft(request: web.Request) -> BroadcastDraft:
    form = await posted(request, BroadcastForm)
    zone = (await request.app[LINE].database.read(Profile.load)).zone
    return BroadcastDraft(
        name=" ".join(form.name.split()),
        segment=await posted(request, Segment),
        content=BroadcastContent(wordings=await by_variety(request, "wording"), template=form.template),
        starts_at=_in(zone, form.starts_at),
        stops_at=_in(zone, form.stops_at),
    )


def _in(zone: ZoneInfo, moment: datetime | None) -> datetime | None:
    return moment and moment.replace(tzinfo=zone)
