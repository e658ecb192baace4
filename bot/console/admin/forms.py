"""What the Settings pages share."""

import re
from typing import Any

from aiohttp import web

from bot.console.pages import render
from bot.line import LINE
from services.core.preferences import Profile
from services.language.text.characters import storable
from services.language.text.sms import sms_cost
from services.questions.catalogue import variety_codes


async def settings_page(request: web.Request, name: str, /, **context: Any) -> web.Response:
    profile, varieties = await request.app[LINE].database.read(lambda s: (Profile.load(s), variety_codes(s)))
    shared = {"profile": profile, "varieties": varieties, "sms_cost": sms_cost}
    return render(request, f"admin/{name}.html", **shared, **context)


async def by_variety(request: web.Request, name: str) -> dict[str, str]:
    """The fields `name.eng`, `name.sheng` and so on that were filled in."""
    form, codes = await request.post(), await request.app[LINE].database.read(variety_codes)
    return {code: text for code in codes if (text := typed(str(form.get(f"{name}.{code}", ""))))}


def typed(text: str) -> str:
    """Browsers end a line with two characters, and each counts in an SMS."""
    return storable(text).replace("\r\n", "\n").strip()


def listed(text: str) -> tuple[str, ...]:
    """The different entries between commas."""
    return tuple(dict.fromkeys(filter(None, map(str.strip, re.split("[,\n]", text)))))
