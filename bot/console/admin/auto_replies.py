"""Automatic replies, and the keywords that the line acts on."""

import calendar
from datetime import time

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow
from bot.console.admin.forms import by_variety, listed, settings_page
from bot.console.pages import posted, redirect
from bot.line import LINE
from services.accounts.audit_log import change
from services.auto_replies import editor
from services.auto_replies.responder import sent_today
from services.contacts.keywords import Keywords
from services.language.errors import Refusal
from services.outbox.auto_reply_settings import AutoReplySettings, Introduction, KeywordAnswer, Shift

PATH = "/admin/automatic"

routes = web.RouteTableDef()


class Limits(BaseModel):
    daily_cap: int
    helpline_after_minutes: int = AutoReplySettings().helpline_after_minutes


class Switch(BaseModel):
    on: bool = False


class KeywordAnswerForm(BaseModel):
    replacing: str = ""
    keywords: str = ""
    remove: bool = False


class Prefixes(BaseModel):
    prefixes: str = ""


@routes.get(PATH)
@allow()
async def auto_replies_page(request: web.Request) -> web.Response:
    read = request.app[LINE].database.read
    return await settings_page(
        request,
        "automatic",
        settings=await read(AutoReplySettings.load),
        introduction=await read(Introduction.load),
        sent=await read(sent_today),
        days=calendar.day_name,
    )


@routes.post(PATH)
@allow()
async def save_auto_replies(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(
        editor.change_settings,
        request[ACTOR],
        helpline=await by_variety(request, "helpline"),
        acknowledgement=await by_variety(request, "acknowledgement"),
        out_of_hours=await by_variety(request, "out_of_hours"),
        hours=await _hours(request),
        **(await posted(request, Limits)).model_dump(),
    )
    return redirect(PATH, "Saved.")


@routes.post(f"{PATH}/introduction")
@allow()
async def save_introduction(request: web.Request) -> web.Response:
    on, wordings = (await posted(request, Switch)).on, await by_variety(request, "introduction")
    if on and not wordings:
        raise Refusal("The introduction has no wording. Write one, or turn it off.")
    database = request.app[LINE].database
    await database.write(change, request[ACTOR], Introduction, "the introduction", on=on, wordings=wordings)
    return redirect(PATH, "Saved.")


@routes.post(f"{PATH}/answers")
@allow()
async def save_answer(request: web.Request) -> web.Response:
    form, wordings = await posted(request, KeywordAnswerForm), await by_variety(request, "wording")
    answer = None if form.remove else KeywordAnswer(keywords=listed(form.keywords), wordings=wordings)
    await request.app[LINE].database.write(editor.set_answer, request[ACTOR], form.replacing, answer)
    return redirect(PATH, "Saved." if answer else "Removed.")


@routes.get("/admin/keywords")
@allow()
async def keywords_page(request: web.Request) -> web.Response:
    keywords = await request.app[LINE].database.read(Keywords.load)
    return await settings_page(request, "keywords", keywords=keywords, intents=editor.INTENT_NAMES)


@routes.post("/admin/keywords")
@allow()
async def save_keywords(request: web.Request) -> web.Response:
    words = {
        intent: {variety: listed(text) for variety, text in (await by_variety(request, intent)).items()}
        for intent in editor.INTENT_NAMES
    }
    prefixes = listed((await posted(request, Prefixes)).prefixes)
    await request.app[LINE].database.write(editor.set_keywords, request[ACTOR], prefixes=prefixes, **words)
    return redirect("/admin/keywords", "Saved.")


async def _hours(request: web.Request) -> dict[int, Shift]:
    form, hours = await request.post(), {}
    for day, name in enumerate(calendar.day_name):
        times = [str(form.get(f"{end}.{day}", "")) for end in Shift._fields]
        try:
            if any(times):
                hours[day] = Shift(*(time.fromisoformat(each).replace(tzinfo=None) for each in times))
        except ValueError:
            raise Refusal(
                f"{name} needs an opening and a closing time, or neither if you are closed."
            ) from None
    return hours
