"""What the pages of broadcasts share."""

from typing import Any

from aiohttp import web

from bot.console.pages import redirect, render
from bot.line import LINE
from services.core.preferences import Profile
from services.language.text.sms import sms_cost
from services.outbox.broadcasting.settings import BroadcastSettings

PATH = "/broadcasts"


async def broadcasts_page(request: web.Request, name: str, /, **context: Any) -> web.Response:
    profile, rules = await request.app[LINE].database.read(
        lambda s: (Profile.load(s), BroadcastSettings.load(s))
    )
    return render(
        request, f"broadcasts/{name}.html", profile=profile, rules=rules, sms_cost=sms_cost, **context
    )


def broadcast_id(request: web.Request) -> int:
    return int(request.match_info["id"])


def back_to_broadcast(request: web.Request, notice: str = "") -> web.Response:
    return redirect(f"{PATH}/{broadcast_id(request)}", notice)
