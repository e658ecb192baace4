"""What every answer has in common: safe headers, and errors that a person or a program can read."""

import asyncio
import logging

from aiohttp import StreamReader, web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from bot.access import API_PREFIXES
from bot.console.pages import for_a_page, render
from models.database import UNAVAILABLE
from services.core.disk import DiskFull, is_disk_full
from services.core.errors import Conflict, NotFound, Overwrite, Unavailable, explained
from services.language.errors import Refusal

log = logging.getLogger(__name__)

BODY_SECONDS = 30
_STATUSES = {NotFound: 404, Conflict: 409, Unavailable: 503}
_UNREACHABLE = "The line cannot reach its database or a provider just now. Try again shortly."
_KEPT_HEADERS = ("Allow", "Retry-After", "WWW-Authenticate")
_SAFE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


@web.middleware
async def readable_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    headers, details = {}, {}
    if not request.content.is_eof() and not hasattr(request.match_info.route.handler, "max_bytes"):
        _limit_the_wait(request.content)
    try:
        return await handler(request)
    except Refusal as refusal:
        status = next((code for kind, code in _STATUSES.items() if isinstance(refusal, kind)), 400)
        reason = str(refusal) if request.path.startswith(API_PREFIXES) else for_a_page(str(refusal))
        if isinstance(refusal, Overwrite):
            details = {"theirs": refusal.theirs}
    except ValidationError as error:
        status, reason = 400, explained(error)
    except web.RequestPayloadError:
        status, reason = 400, "The body is cut short, or is not encoded as its headers say."
    except web.HTTPError as error:
        status, reason = error.status, error.text or error.reason
        if error is request.match_info.http_exception:
            reason = "There is nothing of that kind at this address. Check the link, and the method."
        headers = {name: error.headers[name] for name in _KEPT_HEADERS if name in error.headers}
    except (ConnectionResetError, web.HTTPException):
        raise
    except UNAVAILABLE as error:
        log.exception("request.unavailable")
        status, reason = 503, str(DiskFull()) if is_disk_full(error) else _UNREACHABLE
    except Exception:
        log.exception("request.failed")
        status, reason = (
            500,
            "The line had a fault. Ask its operator to run `oletalk doctor` and read the log.",
        )
    if "text/html" in request.headers.get("Accept", ""):
        response = render(request, "error.html", reason=reason)
        response.set_status(status)
    else:
        response = web.json_response({"error": reason, **details}, status=status)
    response.headers.update(headers)
    if request.content.exception():
        response.force_close()
    return response


def _limit_the_wait(body: StreamReader) -> None:
    def give_up() -> None:
        body.set_exception(web.HTTPRequestTimeout(text=f"The request took over {BODY_SECONDS} s to arrive."))

    body.on_eof(asyncio.get_running_loop().call_later(BODY_SECONDS, give_up).cancel)


async def add_safe_headers(request: web.Request, response: web.StreamResponse) -> None:
    if not request.raw_path.startswith("/hooks/"):
        for name, value in _SAFE_HEADERS.items():
            response.headers.setdefault(name, value)
        response.headers["Cache-Control"] = "no-cache" if request.path.startswith("/static/") else "no-store"
