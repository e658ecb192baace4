"""Danger phrases, and trying a message on them."""

import asyncio
from urllib.parse import urlencode

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import ACTOR, allow
from bot.console.admin.forms import settings_page, typed
from bot.console.pages import posted, queried, redirect, render
from bot.line import LINE
from bot.submissions import repeatable
from services.danger import phrase_lists
from services.danger.phrase_lists import PhraseLists
from services.danger.second_look import try_on
from services.language.danger import SYNTAX
from services.language.varieties import ENGLISH

routes = web.RouteTableDef()


class Phrases(BaseModel):
    variety: str = ENGLISH
    phrases: str = ""
    restore: bool = False


class TrialForm(BaseModel):
    text: str = Field("", max_length=4096)
    earlier: str = Field("", max_length=4096)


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
