"""What only an admin sets: the rules for broadcasts, and imported people's consent."""

from datetime import time

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow
from bot.console.broadcasts.parts import PATH, broadcasts_page
from bot.console.pages import ID, posted, redirect
from bot.line import LINE
from services.accounts.audit_log import change
from services.broadcasts import consent_records, segments
from services.broadcasts.segments import Segment
from services.language.errors import Refusal
from services.outbox.broadcasting.settings import BroadcastSettings, Price

routes = web.RouteTableDef()


class RulesForm(BaseModel):
    approval_over: int
    quiet_from: time = time()
    quiet_until: time = time()
    currency: str = ""
    sms_price: Price | None = None
    template_price: Price | None = None


class ConsentForm(BaseModel):
    how: str
    sender: str  # a channel and a number, with a space between
    numbers: str = ""


@routes.get(f"{PATH}/rules")
@allow()
async def rules_page(request: web.Request) -> web.Response:
    return await broadcasts_page(request, "rules")


@routes.post(f"{PATH}/rules")
@allow()
async def save_rules(request: web.Request) -> web.Response:
    form, given = await posted(request, RulesForm), await request.post()
    if bool(given.get("quiet_from")) != bool(given.get("quiet_until")):
        raise Refusal("Quiet hours need a start and an end. For none, leave both empty.")
    hours = {name: getattr(form, name).replace(tzinfo=None) for name in ("quiet_from", "quiet_until")}
    await request.app[LINE].database.write(
        change, request[ACTOR], BroadcastSettings, "the rules for broadcasts", **(dict(form) | hours)
    )
    return redirect(f"{PATH}/rules", "Saved.")


@routes.get(f"{PATH}/consent")
@allow()
async def consent_page(request: web.Request) -> web.Response:
    line = request.app[LINE]
    found = await line.database.read(consent_records.overview, line.channels)
    choices = await line.database.read(segments.choices, Segment())
    return await broadcasts_page(request, "consent", segment=Segment(), choices=choices, **found._asdict())


@routes.post(f"{PATH}/consent")
@allow()
async def record_consent(request: web.Request) -> web.Response:
    line, form = request.app[LINE], await posted(request, ConsentForm)
    channel, _, number = form.sender.partition(" ")
    statement = consent_records.ConsentStatement(
        how=form.how.strip(),
        channel=channel,
        line=number,
        segment=await posted(request, Segment),
        numbers=list(filter(None, map(str.strip, form.numbers.splitlines()))),
    )
    people = await consent_records.record(line.database, line.channels, statement, request[ACTOR])
    return redirect(f"{PATH}/consent", f"Consent is recorded. People: {people:,}.")


@routes.post(f"{PATH}/consent/{ID}/revoke")
@allow()
async def revoke_consent(request: web.Request) -> web.Response:
    number = int(request.match_info["id"])
    await request.app[LINE].database.write(consent_records.revoke, number, request[ACTOR])
    return redirect(f"{PATH}/consent", "The record is taken back.")
