"""The line's profile, its channels, the audit log, and the banners that ask for an admin."""

import asyncio
from functools import cache
from zoneinfo import available_timezones

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import ACTOR, allow
from bot.console.admin.checklist import unfinished_checklist
from bot.console.admin.forms import settings_page, typed
from bot.console.pages import posted, queried, redirect, render
from bot.line import LINE
from models.accounts import Role
from models.base import RowNumber
from services.accounts import audit_log
from services.auto_replies.responder import is_cap_reached
from services.core.preferences import Profile
from services.intake.reconciliation import watermarks
from services.operations import alerts
from services.operations.health import vitals
from services.operations.outages import Outages
from services.outbox import pauses
from services.outbox.auto_reply_settings import AutoReplySettings
from services.privacy.large_deletions import Hold
from services.questions.catalogue import variety_codes
from services.saved_replies.catalogue import has_helpline

routes = web.RouteTableDef()


class ProfileForm(BaseModel):
    name: str = ""
    country: str = ""
    time_zone: str = ""
    varieties: list[str] = []
    welcome: str = ""


class AuditQuery(BaseModel):
    q: str = Field("", max_length=100)
    before: RowNumber | None = None


@routes.get("/admin")
@allow()
async def profile_page(request: web.Request) -> web.Response:
    return await settings_page(request, "line", zones=await asyncio.to_thread(_zones))


@routes.post("/admin")
@allow()
async def save_profile(request: web.Request) -> web.Response:
    form, database = await posted(request, ProfileForm), request.app[LINE].database
    fields = {name: typed(text) for name, text in form.model_dump(exclude={"varieties"}).items()}
    varieties = [code for code in await database.read(variety_codes) if code in form.varieties]
    await database.write(audit_log.change, request[ACTOR], Profile, "the line", varieties=varieties, **fields)
    return redirect("/admin", "Saved.")


@routes.get("/admin/channels")
@allow()
async def channels_page(request: web.Request) -> web.Response:
    line = request.app[LINE]
    paused = {pause.channel: pause for pause in await line.database.read(pauses.current)}
    figures = {"vitals": await line.database.read(vitals), "marks": await line.database.read(watermarks)}
    return await settings_page(
        request,
        "channels",
        channels=line.channels,
        paused=paused,
        quiet=(await line.database.read(Outages.load)).reasons,
        offers=line.settings.unused_adapters(),
        **figures,
    )


@routes.post("/admin/channels/resume")
@allow()
async def resume(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(pauses.resume, request[ACTOR])
    return redirect("/admin/channels", "Sending has resumed.")


@routes.get("/admin/audit")
@allow()
async def audit_page(request: web.Request) -> web.Response:
    query = queried(request, AuditQuery)
    entries = await request.app[LINE].database.read(audit_log.entries, query.before, query.q)
    return await settings_page(
        request, "audit", entries=entries, q=query.q, more=len(entries) == audit_log.PAGE_SIZE
    )


@routes.get("/banners")
@allow(Role.MODERATOR)
async def banners(request: web.Request) -> web.Response:
    state = await request.app[LINE].database.read(
        lambda session: {
            "paused": pauses.current(session),
            "quiet": Outages.load(session).reasons,
            "problems": alerts.problems(session),
            "held_messages": Hold.load(session).messages,
            "has_target": bool(alerts.Alerting.load(session).targets),
            "has_helpline": has_helpline(session),
            "has_helpline_text": bool(AutoReplySettings.load(session).helpline),
            "cap_reached": is_cap_reached(session),
        }
    )
    return render(request, "admin/banners.html", checklist=await unfinished_checklist(request), **state)


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())
