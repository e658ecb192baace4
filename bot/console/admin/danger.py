"""Danger phrases, and where alerts go."""

import asyncio
from urllib.parse import urlencode

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import ACTOR, allow
from bot.alerts import NO_BOT, deliver
from bot.console.admin.forms import settings_page, typed
from bot.console.pages import posted, queried, redirect, render
from bot.line import LINE
from bot.submissions import repeatable
from services.accounts.audit_log import change
from services.core.errors import Conflict
from services.danger import phrase_lists
from services.danger.phrase_lists import PhraseLists
from services.danger.second_look import try_on
from services.language.danger import SYNTAX
from services.language.varieties import ENGLISH
from services.operations import alerts
from services.operations.alerts import Alerting

routes = web.RouteTableDef()


class Phrases(BaseModel):
    variety: str = ENGLISH
    phrases: str = ""
    restore: bool = False


class TrialForm(BaseModel):
    text: str = Field("", max_length=4096)
    earlier: str = Field("", max_length=4096)


class Targets(BaseModel):
    telegram_chat: str = ""
    webhook: str | None = None
    after_minutes: int


@routes.get("/admin/danger")
@allow()
async def phrases_page(request: web.Request) -> web.Response:
    variety, database = queried(request, Phrases).variety, request.app[LINE].database
    await database.read(phrase_lists.check_variety, variety)
    lists = await database.read(PhraseLists.load)
    shown = {"phrases": lists.phrases, "edited": lists.is_edited(variety), "syntax": SYNTAX}
    return await settings_page(request, "danger", variety=variety, **shown)


@routes.post("/admin/danger")
@allow()
async def save_phrases(request: web.Request) -> web.Response:
    form = await posted(request, Phrases)
    phrases = None if form.restore else await asyncio.to_thread(phrase_lists.checked, typed(form.phrases))
    await request.app[LINE].database.write(phrase_lists.replace, request[ACTOR], form.variety, phrases)
    return redirect(
        f"/admin/danger?{urlencode({'variety': form.variety})}", "Saved. It applies to new messages."
    )


@routes.post("/admin/danger/try")
@allow()
@repeatable
async def try_message(request: web.Request) -> web.Response:
    form, line = await posted(request, TrialForm), request.app[LINE]
    result = await line.database.read(try_on, line.models, form.text, form.earlier.splitlines())
    return render(request, "admin/trial.html", result=result)


@routes.get("/admin/alerts")
@allow()
async def alerts_page(request: web.Request) -> web.Response:
    line = request.app[LINE]
    alerting = await line.database.read(Alerting.load)
    known = {"has_bot": "telegram" in line.channels, "has_public_url": bool(line.settings.public_url)}
    return await settings_page(request, "alerts", alerting=alerting, **known)


@routes.post("/admin/alerts")
@allow()
async def save_targets(request: web.Request) -> web.Response:
    await _save_targets(request)
    return redirect("/admin/alerts", "Saved.")


@routes.post("/admin/alerts/test")
@allow()
async def send_test(request: web.Request) -> web.Response:
    await _save_targets(request)
    line = request.app[LINE]
    if not (targets := (await line.database.read(Alerting.load)).targets):
        raise Conflict("There is nowhere to send a test. Give a Telegram chat or a webhook first.")
    for target, address in targets.items():
        await deliver(line, target, address, await line.database.read(alerts.trial))
    return redirect("/admin/alerts", "Saved, and a test is sent. Check that it has arrived.")


async def _save_targets(request: web.Request) -> None:
    form, line = await posted(request, Targets), request.app[LINE]
    if form.telegram_chat and "telegram" not in line.channels:
        raise Conflict(NO_BOT)
    await line.database.write(change, request[ACTOR], Alerting, "alerts", **form.model_dump())
