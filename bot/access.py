"""Who may call each route: decided here, for pages and API alike. A route that names no role is closed."""

import hashlib
import hmac
import secrets
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler
from multidict import MultiMapping

from bot.forms import form_of
from bot.line import LINE
from models.accounts import CredentialKind, Role
from services.accounts.credentials import Actor, holder_of

SESSION_COOKIE = "oletalk_session"
API_PREFIXES = ("/api/", "/metrics")
STRANGERS_BODY_BYTES = 2**17  # read before its sender is known, perhaps from hundreds at once
MAX_BODY_BYTES = 2**20
_OPEN_PREFIXES = ("/hooks/", "/static/")  # webhooks authenticate their own callers
_SAFE_METHODS = ("GET", "HEAD")

ACTOR = web.RequestKey("actor", Actor)
AnyHandler = TypeVar("AnyHandler", bound=Handler)


def allow(*roles: Role) -> Callable[[AnyHandler], AnyHandler]:
    """Open a route to these roles, and to admins."""

    def mark(handler: AnyHandler) -> AnyHandler:
        vars(handler)["roles"] = frozenset({*roles, Role.ADMIN})
        return handler

    return mark


def takes_uploads(max_bytes: int) -> Callable[[AnyHandler], AnyHandler]:
    """Let those who may call a route send it a larger body than usual."""

    def mark(handler: AnyHandler) -> AnyHandler:
        vars(handler)["max_bytes"] = max_bytes
        return handler

    return mark


def public(handler: AnyHandler) -> AnyHandler:
    vars(handler)["public"] = True
    return handler


def csrf_token(request: web.Request) -> str:
    session = request.cookies.get(SESSION_COOKIE, "")
    return hashlib.sha256(f"csrf {session}".encode(errors="replace")).hexdigest()


def form_token(request: web.Request) -> str:
    """For a form's `csrf` field. Its random end is the key by which a repeat of that form is known."""
    return f"{csrf_token(request)}_{secrets.token_hex(16)}"


def submission_key(form: MultiMapping[Any]) -> str:
    return str(form.get("csrf", "")).partition("_")[2]


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    route = request.match_info.route
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise web.HTTPUnsupportedMediaType(text="The line takes no compressed body. Send it as it is.")
    if not route.resource or route.resource.canonical.startswith(_OPEN_PREFIXES) or route.name == "static":
        return await handler(request)
    api = request.path.startswith(API_PREFIXES)
    changes_something = not api and request.method not in _SAFE_METHODS
    if changes_something and _from_another_site(request):
        raise web.HTTPForbidden(text="This request came from another site.")
    if not getattr(route.handler, "public", False):
        request[ACTOR] = actor = await (_token_holder if api else _signed_in)(request)
        if actor.role not in getattr(route.handler, "roles", ()):
            raise web.HTTPForbidden(text=f"This is not open to the {actor.role} role. Ask an admin.")
        max_bytes = getattr(route.handler, "max_bytes", None)
        if max_bytes and (request.content_length or 0) > max_bytes:
            reason = f"The file is over {max_bytes // 2**20} MB. Split it, or use the command line."
            raise web.HTTPRequestEntityTooLarge(max_bytes, text=reason)
        if request.body_exists:
            request = request.clone(client_max_size=max_bytes or MAX_BODY_BYTES)
    elif request.content_type.startswith("multipart/"):
        raise web.HTTPUnsupportedMediaType(text="This page takes no files. Send a URL-encoded form.")
    if changes_something:
        form = await form_of(request)
        if ACTOR in request:
            _check_csrf(request, request.headers.get("X-CSRF-Token") or str(form.get("csrf", "")))
    return await handler(request)


def _from_another_site(request: web.Request) -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    # Old browsers, and any browser over plain HTTP, say only where the form was.
    origin = request.headers.get("Origin")
    ours = (f"http://{request.host}", f"https://{request.host}", request.app[LINE].settings.public_url)
    return origin is not None and origin not in ours


async def _token_holder(request: web.Request) -> Actor:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    actor = await request.app[LINE].database.read(holder_of, token.strip(), CredentialKind.TOKEN)
    if not actor or scheme.lower() != "bearer":
        raise web.HTTPUnauthorized(
            text="Send the header “Authorization: Bearer TOKEN”. `oletalk token create` makes a token.",
            headers={"WWW-Authenticate": "Bearer"},
        )
    return actor


async def _signed_in(request: web.Request) -> Actor:
    secret = request.cookies.get(SESSION_COOKIE, "")
    if actor := await request.app[LINE].database.read(holder_of, secret, CredentialKind.SESSION):
        return actor
    if request.method == "GET" and request.headers.get("Sec-Fetch-Mode", "navigate") == "navigate":
        raise web.HTTPSeeOther(f"/sign-in?{urlencode({'next': request.path_qs})}")
    raise web.HTTPUnauthorized(text="You have been signed out. Sign in again.")


def _check_csrf(request: web.Request, offered: str) -> None:
    token = offered.partition("_")[0]
    if not hmac.compare_digest(token.encode(errors="replace"), csrf_token(request).encode()):
        raise web.HTTPForbidden(text="This form is out of date. Reload the page and try again.")
