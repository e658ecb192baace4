"""The repeat of a form gets the first one's answer. `static/forms.js` is the other half."""

import asyncio
import hashlib
import json
from datetime import datetime

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import AwareDatetime, TypeAdapter

from bot.access import ACTOR, API_PREFIXES, AnyHandler, submission_key
from bot.forms import REQUESTED_WITH, form_of
from bot.line import LINE
from models.base import now
from services.accounts import submissions
from services.accounts.submissions import Ticket

READ_AT = "X-Read-At"  # given with a page, and sent back with a form that was checked against that page
_POLL_SECONDS = 0.1
_MOMENT: TypeAdapter[datetime] = TypeAdapter(AwareDatetime)


def repeatable(handler: AnyHandler) -> AnyHandler:
    """For a POST that changes nothing, or that knows its own repeats. Nothing is written for it here."""
    vars(handler)["repeatable"] = True
    return handler


@web.middleware
async def one_action(request: web.Request, handler: Handler) -> web.StreamResponse:
    started_at = now()
    # A public route calls `once` itself, so that strangers cannot make the line write.
    from_the_team = (
        request.method == "POST" and ACTOR in request and not request.path.startswith(API_PREFIXES)
    )
    if from_the_team and not hasattr(request.match_info.route.handler, "repeatable"):
        response = await once(request, handler)
    else:
        response = await handler(request)
    if request.headers.get(REQUESTED_WITH) == "form" and not response.prepared:
        response.headers[READ_AT] = started_at.isoformat()
        if request.method == "POST" and response.status == web.HTTPSeeOther.status_code:
            response.set_status(web.HTTPOk.status_code)  # or the browser would fetch the next page twice
    return response


async def once(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A refusal or a download is not kept: its repeat is tried afresh."""
    if not (ticket := await _ticket(request)):
        return await handler(request)
    database = request.app[LINE].database
    read_at = _MOMENT.validate_python(request.headers[READ_AT]) if READ_AT in request.headers else None
    target = hashlib.sha256(request.raw_path.encode(errors="replace")).hexdigest()
    while not await database.write(submissions.begin, ticket, target if read_at else None):
        while await database.read(submissions.is_known, ticket):
            if answer := await database.read(submissions.first_answer, ticket):
                return _unpacked(answer)
            await asyncio.sleep(_POLL_SECONDS)
    try:
        crossed = await database.read(submissions.has_crossed, ticket, target, read_at) if read_at else False
        if crossed:
            raise web.HTTPPreconditionFailed(text="A colleague is saving this too. Try again in a moment.")
        response = await handler(request)
    except Exception:
        await database.write(submissions.forget, ticket)
        raise
    succeeded = response.status < web.HTTPBadRequest.status_code
    if succeeded and isinstance(response, web.Response) and "Content-Disposition" not in response.headers:
        await database.write(submissions.finish, ticket, _packed(response))
    else:
        await database.write(submissions.forget, ticket)
    return response


async def is_repeat(request: web.Request) -> bool:
    ticket = await _ticket(request)
    return ticket is not None and await request.app[LINE].database.read(submissions.is_known, ticket)


async def _ticket(request: web.Request) -> Ticket | None:
    form = await form_of(request)
    if not (key := submission_key(form)):
        return None
    fields = [
        (name, value.filename if isinstance(value, web.FileField) else str(value).replace("\r\n", "\n"))
        for name, value in form.items()
        if name != "csrf"
    ]
    sender = request[ACTOR].id if ACTOR in request else None
    return Ticket(key.encode(errors="replace"), json.dumps([sender, request.raw_path, fields]).encode())


def _packed(response: web.Response) -> bytes:
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    return json.dumps([response.status, [*response.headers.items(), *cookies], response.text]).encode()


def _unpacked(answer: bytes) -> web.Response:
    status, headers, text = json.loads(answer)
    return web.Response(status=status, headers=headers, body=text and text.encode())
