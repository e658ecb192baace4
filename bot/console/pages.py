"""What every page needs: templates, forms and redirects."""

import hashlib
import re
from pathlib import Path
from typing import Any, TypeVar, get_origin
from urllib.parse import quote, unquote

from aiohttp import web
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from multidict import MultiMapping
from pydantic import BaseModel

from bot.access import ACTOR, form_token
from bot.console.menu import TABS, menu_for, nearest
from bot.forms import REQUESTED_WITH
from bot.line import LINE
from services.channels import CHANNEL_NAMES
from services.contacts.ages import minor_mark
from services.language.danger import KINDS
from services.language.text.characters import storable
from services.language.varieties import describe

STATIC_FOLDER = Path(__file__).with_name("static")
ID = r"{id:\d{1,18}}"
"""A row's number in a route, as in f"/threads/{ID}"."""

_NOTICE_COOKIE = "oletalk_notice"
# A refusal ends with any advice that holds only for the command line: "Or … --option", or a command.
_FOR_THE_COMMAND_LINE = re.compile(r"(?<=[.?!]) (Or [\w ]+ --[a-z]|`oletalk ).*")

Form = TypeVar("Form", bound=BaseModel)


def for_a_page(reason: str) -> str:
    return _FOR_THE_COMMAND_LINE.sub("", reason)


templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(TABS=TABS, nearest=nearest)
templates.filters["variety_name"] = lambda code: describe(code).name
templates.filters["channel_name"] = lambda name: CHANNEL_NAMES.get(name, name)
templates.filters["danger_name"] = lambda kind: KINDS.get(kind, "May be danger")
templates.filters["minor_mark"] = minor_mark
templates.filters["for_a_page"] = for_a_page
templates.filters["count"] = "{:,}".format


def render(request: web.Request, template: str, /, **context: Any) -> web.Response:
    actor = request.get(ACTOR)
    # Only a whole page shows the notice, so a fragment fetched meanwhile must not use it up.
    headers = request.headers
    whole_page = headers.get("Sec-Fetch-Mode", "navigate") == "navigate" and REQUESTED_WITH not in headers
    notice = unquote(request.cookies.get(_NOTICE_COOKIE, "")) if whole_page else ""
    page = templates.get_template(template).render(
        actor=actor,
        main_menu=menu_for(actor.role) if actor else None,
        path=request.path,
        csrf=form_token(request),
        posted=request.method == "POST",
        notice=notice,
        practice="practice" in request.app[LINE].channels,
        **context,
    )
    response = web.Response(text=page, content_type="text/html")
    if notice:
        response.del_cookie(_NOTICE_COOKIE)
    return response


def live_part(request: web.Request, template: str, /, **context: Any) -> web.Response:
    """For `Watcher` in live.js. A part that has not changed costs a phone only a few bytes."""
    html = templates.get_template(template).render(actor=request[ACTOR], **context)
    version = hashlib.sha256(html.encode()).hexdigest()[:16]
    if version == request.query.get("version"):
        return web.json_response({})
    response = web.json_response({"html": html, "version": version})
    response.enable_compression()
    return response


def redirect(path: str, notice: str = "") -> web.Response:
    """The next page shows the notice, once."""
    response = web.Response(status=web.HTTPSeeOther.status_code, headers={"Location": path})
    if notice:
        response.set_cookie(_NOTICE_COOKIE, quote(notice[:500]), max_age=60, httponly=True, samesite="Strict")
    return response


async def posted(request: web.Request, form: type[Form]) -> Form:
    return _validated(await request.post(), form)


def queried(request: web.Request, form: type[Form]) -> Form:
    return _validated(request.query, form)


def _validated(fields: MultiMapping[Any], form: type[Form]) -> Form:
    """A field left empty takes its default, and a list takes every value of that name."""
    values: dict[str, Any] = {}
    for name, field in form.model_fields.items():
        texts = (value for value in fields.getall(name, ()) if isinstance(value, str) and value)
        # A form sends each line end as two characters, and an SMS would pay for both.
        given = [storable(text).replace("\r\n", "\n") for text in texts]
        if given:
            values[name] = given if get_origin(field.annotation) in (list, tuple, set) else given[-1]
    return form.model_validate(values)
