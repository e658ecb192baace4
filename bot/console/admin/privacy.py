"""The privacy notice, the retention period, public figures, and one contact's data."""

from collections.abc import Sequence
from urllib.parse import quote

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import ACTOR, allow
from bot.console.admin.forms import by_variety, listed, settings_page, typed
from bot.console.pages import posted, redirect
from bot.line import LINE
from models.base import now
from services.accounts.audit_log import change
from services.analysis.remasking import PublicFigures
from services.auto_replies.notice import Notice
from services.channels import Intent
from services.contacts.keywords import Keywords
from services.core.preferences import Profile
from services.operations.health import vitals
from services.privacy import contact_data, erasure, large_deletions

PATH = "/admin/privacy"
CONTACT = "/admin/contacts/{pseudonym}"
_DECISIONS = {
    "opt-out": (Intent.STOP, "Opted out."),
    "opt-in": (Intent.START, "Opted in."),
    "withdraw": (Intent.CONFIRM_WITHDRAWAL, "Withdrawn."),
}

routes = web.RouteTableDef()


class Retention(BaseModel):
    days: int | None = Field(None, ge=1, le=36_500)
    confirmed: bool = False


class FiguresForm(BaseModel):
    names: str = ""


class Who(BaseModel):
    who: str = Field("", max_length=200)


class ReasonForm(BaseModel):
    reason: str = ""


@routes.get(PATH)
@allow()
async def privacy_page(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    texts, keywords = await database.read(Notice.load), await database.read(Keywords.load)
    masking = {"figures": await database.read(PublicFigures.load), "vitals": await database.read(vitals)}
    return await settings_page(request, "privacy", texts=texts, keywords=keywords, **masking)


@routes.post(f"{PATH}/figures")
@allow()
async def save_figures(request: web.Request) -> web.Response:
    names, database = listed(typed((await posted(request, FiguresForm)).names)), request.app[LINE].database
    await database.write(change, request[ACTOR], PublicFigures, "the public figures", names=names)
    return redirect(PATH, "Saved. Old messages will follow the new list.")


@routes.post(f"{PATH}/notice")
@allow()
async def save_notice(request: web.Request) -> web.Response:
    wordings = {name: await by_variety(request, name) for name in Notice.model_fields}
    await request.app[LINE].database.write(change, request[ACTOR], Notice, "the privacy notice", **wordings)
    return redirect(PATH, "Saved.")


@routes.get(f"{PATH}/retention")
@allow()
async def held_deletion(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    days = (await database.read(Profile.load)).retention_days
    if days and (count := await database.read(large_deletions.older_than, days)):
        return await _ask_before_deleting(request, days, count)
    await database.write(large_deletions.hold, 0)
    return redirect(PATH, "No messages are due to be deleted.")


@routes.post(f"{PATH}/retention")
@allow()
async def save_retention(request: web.Request) -> web.Response:
    form, database = await posted(request, Retention), request.app[LINE].database
    days = form.days
    if days and not form.confirmed and (count := await database.read(large_deletions.older_than, days)):
        return await _ask_before_deleting(request, days, count)
    await database.write(large_deletions.set_period, request[ACTOR], days)
    return redirect(PATH, "Saved.")


@routes.post(f"{PATH}/find")
@allow()
async def find(request: web.Request) -> web.Response:
    """Posted, so that the address stays out of the browser's history."""
    form = await posted(request, Who)
    pseudonym = await request.app[LINE].database.write(contact_data.look_up, form.who, request[ACTOR])
    return redirect(CONTACT.format(pseudonym=pseudonym))


@routes.get(CONTACT)
@allow()
async def contact_page(request: web.Request) -> web.Response:
    return await _contact_page(request)


@routes.post(f"{CONTACT}/reveal")
@allow()
async def reveal(request: web.Request) -> web.Response:
    form, pseudonym = await posted(request, ReasonForm), request.match_info["pseudonym"]
    addresses = await request.app[LINE].database.write(
        contact_data.reveal, pseudonym, form.reason, request[ACTOR]
    )
    return await _contact_page(request, addresses)


@routes.post(f"{CONTACT}/export")
@allow()
async def export(request: web.Request) -> web.Response:
    form, database = await posted(request, ReasonForm), request.app[LINE].database
    pseudonym = (await database.read(contact_data.contact_called, request.match_info["pseudonym"])).pseudonym
    return web.Response(
        body=await contact_data.export(database, pseudonym, form.reason, request[ACTOR]),
        content_type="application/json",
        headers={"Content-Disposition": f'attachment; filename="{pseudonym}.json"'},
    )


@routes.post(f"{CONTACT}/{{decision:{'|'.join(_DECISIONS)}}}")
@allow()
async def record_intent(request: web.Request) -> web.Response:
    pseudonym, (intent, done) = request.match_info["pseudonym"], _DECISIONS[request.match_info["decision"]]
    await request.app[LINE].database.write(contact_data.record_intent, pseudonym, intent, request[ACTOR])
    return redirect(CONTACT.format(pseudonym=quote(pseudonym)), done)


@routes.post(f"{CONTACT}/erase")
@allow()
async def erase(request: web.Request) -> web.Response:
    messages = await erasure.erase(
        request.app[LINE].database, request.match_info["pseudonym"], request[ACTOR]
    )
    return redirect(PATH, f"Erased. Messages deleted: {messages:,}.")


async def _ask_before_deleting(request: web.Request, days: int, count: int) -> web.Response:
    zone = (await request.app[LINE].database.read(Profile.load)).zone
    return await settings_page(request, "retention", days=days, count=count, today=now().astimezone(zone))


async def _contact_page(request: web.Request, addresses: Sequence[str] = ()) -> web.Response:
    person = await request.app[LINE].database.read(contact_data.summary, request.match_info["pseudonym"])
    limits = {"shortest": contact_data.SHORTEST_REASON, "longest": contact_data.LONGEST_REASON}
    return await settings_page(request, "contact", person=person, addresses=addresses, **limits)
