"""Where alerts go."""

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow
from bot.alerts import NO_BOT, deliver
from bot.console.admin.forms import settings_page
from bot.console.pages import posted, redirect
from bot.line import LINE
from services.accounts.audit_log import change
from services.core.errors import Conflict
from services.operations import alerts
from services.operations.alerts import Alerting

routes = web.RouteTableDef()


class Targets(BaseModel):
    telegram_chat: str = ""
    webhook: str | None = None
    after_minutes: int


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
