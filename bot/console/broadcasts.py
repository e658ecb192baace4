"""Broadcasts: writing one, starting it, and seeing what came of it."""

from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from aiohttp import web
from pydantic import BaseModel, Field, NaiveDatetime

from bot.access import ACTOR, allow
from bot.console.admin.forms import by_variety
from bot.console.pages import ID, live_part, posted, queried, redirect, render
from bot.line import LINE
from models.accounts import Role
from services.accounts.audit_log import change
from services.broadcasts import consent_records, control, drafts, results, segments
from services.broadcasts.control import Shown
from services.broadcasts.drafts import BroadcastDraft
from services.broadcasts.results import RecipientGroup
from services.broadcasts.segments import Segment
from services.core.preferences import Profile
from services.inbox.composer import in_fewer_parts
from services.inbox.conversation_list import RowNumber
from services.language.errors import Refusal
from services.language.text.sms import sms_cost
from services.outbox.broadcasting.content import ApprovedTemplate, BroadcastContent
from services.outbox.broadcasting.settings import BroadcastSettings, Price
from services.questions.catalogue import variety_codes

PATH = "/broadcasts"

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


class BroadcastQuery(BaseModel):
    copy_of: RowNumber | None = None
    before: RowNumber | None = None
    after: RowNumber = 0
    group: RecipientGroup = RecipientGroup.REACHED


class BroadcastTest(BaseModel):
    contact: str = Field(max_length=40)
    wording: str


class BroadcastRules(BaseModel):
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


@routes.get(PATH)
@allow(Role.MODERATOR)
async def list_page(request: web.Request) -> web.Response:
    found = await request.app[LINE].database.read(results.latest, queried(request, BroadcastQuery).before)
    return await _page(request, "list", broadcasts=found, page_size=results.PAGE_SIZE)


@routes.get(f"{PATH}/new")
@allow(Role.MODERATOR)
async def new_page(request: web.Request) -> web.Response:
    draft = None
    if number := queried(request, BroadcastQuery).copy_of:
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
    broadcast = await request.app[LINE].database.read(drafts.by_id, _number(request))
    return await _editor(request, BroadcastDraft.of(broadcast), broadcast=broadcast)


@routes.post(f"{PATH}/{ID}/edit")
@allow(Role.MODERATOR)
async def edit(request: web.Request) -> web.Response:
    line, number = request.app[LINE], _number(request)
    await line.database.write(drafts.edit, number, await _draft(request), request[ACTOR])
    await drafts.recount(line.database, line.channels, number)
    return _back(request, "Saved.")


@routes.get(f"{PATH}/{ID}")
@allow(Role.MODERATOR)
async def broadcast_page(request: web.Request) -> web.Response:
    line = request.app[LINE]
    found = await line.database.read(results.overview, line.channels, _number(request))
    choices = await line.database.read(segments.choices, found.draft.segment)
    return await _page(
        request, "broadcast", choices=choices, in_fewer_parts=in_fewer_parts, **found._asdict()
    )


@routes.get(f"{PATH}/{ID}/progress")
@allow(Role.MODERATOR)
async def progress(request: web.Request) -> web.Response:
    line = request.app[LINE]
    found = await line.database.read(results.overview, line.channels, _number(request))
    profile = await line.database.read(Profile.load)
    return live_part(request, "broadcasts/progress.html", profile=profile, **found._asdict())


@routes.get(f"{PATH}/{ID}/people")
@allow(Role.MODERATOR)
async def people_page(request: web.Request) -> web.Response:
    database, number, query = request.app[LINE].database, _number(request), queried(request, BroadcastQuery)
    return await _page(
        request,
        "people",
        broadcast=await database.read(drafts.by_id, number),
        people=await database.read(results.people, number, query.group, query.after),
        group=query.group,
        page_size=results.PAGE_SIZE,
    )


@routes.post(f"{PATH}/{ID}/count")
@allow(Role.MODERATOR)
async def count_again(request: web.Request) -> web.Response:
    line = request.app[LINE]
    await drafts.recount(line.database, line.channels, _number(request))
    return _back(request, "Counted again.")


@routes.post(f"{PATH}/{ID}/test")
@allow(Role.MODERATOR)
async def send_test(request: web.Request) -> web.Response:
    line, form = request.app[LINE], await posted(request, BroadcastTest)
    await line.database.write(
        drafts.send_test, line.channels, _number(request), form.contact, form.wording, request[ACTOR]
    )
    return _back(request, "The test is on its way.")


@routes.post(f"{PATH}/{ID}/{{verb:start|approve}}")
@allow(Role.MODERATOR)
async def start(request: web.Request) -> web.Response:
    line, approving = request.app[LINE], request.match_info["verb"] == "approve"
    shown = await posted(request, Shown)
    done = await control.start(
        line.database, line.channels, _number(request), shown, request[ACTOR], approving=approving
    )
    return _back(
        request, "" if done else "More people match now, so nothing was started. Check the new count."
    )


@routes.post(f"{PATH}/{ID}/pause")
@allow(Role.MODERATOR)
async def pause(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(control.pause, _number(request), request[ACTOR])
    return _back(request)


@routes.post(f"{PATH}/{ID}/resume")
@allow(Role.MODERATOR)
async def resume(request: web.Request) -> web.Response:
    shown = await posted(request, Shown)
    await request.app[LINE].database.write(control.resume, _number(request), shown, request[ACTOR])
    return _back(request)


@routes.post(f"{PATH}/{ID}/cancel")
@allow(Role.MODERATOR)
async def cancel(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(control.cancel, _number(request), request[ACTOR])
    return _back(request)


@routes.get(f"{PATH}/rules")
@allow()
async def rules_page(request: web.Request) -> web.Response:
    return await _page(request, "rules")


@routes.post(f"{PATH}/rules")
@allow()
async def save_rules(request: web.Request) -> web.Response:
    form, given = await posted(request, BroadcastRules), await request.post()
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
    return await _page(request, "consent", segment=Segment(), choices=choices, **found._asdict())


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
    await request.app[LINE].database.write(consent_records.revoke, _number(request), request[ACTOR])
    return redirect(f"{PATH}/consent", "The record is taken back.")


async def _page(request: web.Request, name: str, /, **context: Any) -> web.Response:
    profile, rules = await request.app[LINE].database.read(
        lambda s: (Profile.load(s), BroadcastSettings.load(s))
    )
    return render(
        request, f"broadcasts/{name}.html", profile=profile, rules=rules, sms_cost=sms_cost, **context
    )


async def _editor(request: web.Request, draft: BroadcastDraft | None, **context: Any) -> web.Response:
    line, segment = request.app[LINE], draft.segment if draft else Segment()
    return await _page(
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
    form, zone = (
        await posted(request, BroadcastForm),
        (await request.app[LINE].database.read(Profile.load)).zone,
    )
    return BroadcastDraft(
        name=" ".join(form.name.split()),
        segment=await posted(request, Segment),
        content=BroadcastContent(wordings=await by_variety(request, "wording"), template=form.template),
        starts_at=_in(zone, form.starts_at),
        stops_at=_in(zone, form.stops_at),
    )


def _in(zone: ZoneInfo, moment: datetime | None) -> datetime | None:
    return moment and moment.replace(tzinfo=zone)


def _number(request: web.Request) -> int:
    return int(request.match_info["id"])


def _back(request: web.Request, notice: str = "") -> web.Response:
    return redirect(f"{PATH}/{_number(request)}", notice)
