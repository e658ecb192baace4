"""A new admin's checklist."""

from typing import NamedTuple

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow
from bot.console.admin.forms import settings_page
from bot.console.pages import posted, redirect
from bot.line import LINE, Line
from models.accounts import Role
from services.accounts import audit_log
from services.operations.backups import last_backup
from services.operations.checklist import Checklist, SetupStep, progress

PATH = "/admin/checklist"

routes = web.RouteTableDef()


class ChecklistItem(NamedTuple):
    title: str
    path: str
    help: str
    done: bool = False


ITEMS = {
    SetupStep.COUNTRY: ChecklistItem(
        "Set your country and time zone", "/admin", "Phone numbers and opening hours need them."
    ),
    SetupStep.CHANNEL: ChecklistItem(
        "Connect a number", "/admin/channels", "Ask the person who looks after the server."
    ),
    SetupStep.FIRST_REPLY: ChecklistItem(
        "Answer a first text", "/inbox", "Text the line from your own phone, and answer from the inbox."
    ),
    SetupStep.HELPLINE_TEXT: ChecklistItem(
        "Write the helpline text",
        "/admin/automatic",
        "The line sends it to someone in danger when no moderator answers in time.",
    ),
    SetupStep.HELPLINE_REPLY: ChecklistItem(
        "Save a helpline reply",
        "/replies/new?purpose=helpline",
        "Moderators are offered it first in an emergency.",
    ),
    SetupStep.ALERTS: ChecklistItem(
        "Set up alerts", "/admin/alerts", "They tell your team that an emergency is waiting."
    ),
    SetupStep.OUT_OF_HOURS: ChecklistItem(
        "Say when you are closed",
        "/admin/automatic#out-of-hours",
        "Set your opening hours, and write the out-of-hours text.",
    ),
    SetupStep.SAVED_REPLY: ChecklistItem(
        "Save a reply to a common question",
        "/replies/new",
        "The line suggests it when someone asks the same.",
    ),
    SetupStep.TEAM: ChecklistItem(
        "Invite your team", "/admin/team", "Each person gets a link, and chooses a password."
    ),
    SetupStep.BACKUP: ChecklistItem(
        "Make a backup", "#backups", "Ask the person who looks after the server."
    ),
}


class ChecklistForm(BaseModel):
    put_away: bool = False


@routes.get(PATH)
@allow()
async def checklist_page(request: web.Request) -> web.Response:
    line = request.app[LINE]
    return await settings_page(
        request,
        "checklist",
        checklist=await _items(line),
        put_away=(await line.database.read(Checklist.load)).put_away,
        on_sqlite=bool(line.database.file),
        backed_up_at=line.database.file and last_backup(line.database.file),
    )


@routes.post(PATH)
@allow()
async def put_away_or_bring_back(request: web.Request) -> web.Response:
    form, database = await posted(request, ChecklistForm), request.app[LINE].database
    await database.write(audit_log.change, request[ACTOR], Checklist, "the checklist", put_away=form.put_away)
    if form.put_away:
        return redirect("/inbox", "The checklist is put away. It is still under Settings.")
    return redirect(PATH)


async def unfinished_checklist(request: web.Request) -> list[ChecklistItem]:
    """Every item, if this person should be reminded of the checklist. Otherwise none."""
    line = request.app[LINE]
    if request[ACTOR].role != Role.ADMIN or "practice" in line.channels:
        return []
    if (await line.database.read(Checklist.load)).put_away:
        return []
    items = await _items(line)
    return [] if all(item.done for item in items) else items


async def _items(line: Line) -> list[ChecklistItem]:
    has_backup = bool(last_backup(line.database.file)) if line.database.file else None
    steps = await line.database.read(progress, has_channel=bool(line.channels), has_backup=has_backup)
    return [ITEMS[step]._replace(done=done) for step, done in steps.items()]
