"""Signing in and out, joining by invitation, and changing one's password."""

import re
from datetime import timedelta
from ipaddress import ip_address, ip_network

from aiohttp import web
from pydantic import BaseModel, Field

from bot.access import ACTOR, SESSION_COOKIE, allow, public
from bot.console.admin import checklist
from bot.console.menu import menu_for
from bot.console.pages import posted, queried, redirect, render
from bot.line import LINE
from bot.submissions import is_repeat, once
from models.accounts import CredentialKind, Role, User
from models.log import latest_message_id
from services.accounts import authentication, credentials, users
from services.accounts.authentication import Admission, WrongPassword
from services.accounts.passwords import LONGEST_PASSWORD, SHORTEST_PASSWORD
from services.accounts.throttle import Attempt, Throttled
from services.core.errors import NotFound

DEVICE_COOKIE = "oletalk_device"
_DEVICE_SECONDS = int(timedelta(days=365).total_seconds())
# Browsers read a backslash as a slash and drop tabs and line ends, and "//host" is another site.
_OWN_PATH = re.compile(r"/(?!/)[!-\[\]-~]*")
_IPV6_HOUSEHOLD_BITS = 64

routes = web.RouteTableDef()


class SignIn(BaseModel):
    name: str = Field("", max_length=LONGEST_PASSWORD)
    password: str = Field("", max_length=LONGEST_PASSWORD)
    next: str = "/"

    @property
    def destination(self) -> str:
        return self.next if _OWN_PATH.fullmatch(self.next) else "/"


class NewPassword(BaseModel):
    current: str = Field("", max_length=LONGEST_PASSWORD)
    password: str = ""


def absolute(request: web.Request, path: str) -> str:
    """A link to pass to someone else."""
    return (request.app[LINE].settings.public_url or f"{_scheme(request)}://{request.host}") + path


@routes.get("/")
@allow(*Role)
async def home(request: web.Request) -> web.Response:
    is_new = not await request.app[LINE].database.read(latest_message_id)
    if is_new and await checklist.unfinished_checklist(request):
        return redirect(checklist.PATH)
    return redirect(menu_for(request[ACTOR].role).bar[0].path)


@routes.get("/sign-in")
@public
async def sign_in_page(request: web.Request) -> web.Response:
    return await _sign_in_form(request, queried(request, SignIn))


@routes.post("/sign-in")
@public
async def sign_in(request: web.Request) -> web.Response:
    form = await posted(request, SignIn)
    try:
        attempt = _attempt(request, form.name)
        admission = await authentication.with_password(request.app[LINE].database, attempt, form.password)
    except WrongPassword as refusal:
        response = await _sign_in_form(request, form, str(refusal))
        response.set_status(web.HTTPUnauthorized.status_code)
    except Throttled as refusal:
        response = await _sign_in_form(request, form, str(refusal))
        response.set_status(web.HTTPTooManyRequests.status_code)
        response.headers["Retry-After"] = str(refusal.seconds)
    else:
        response = _admitted(request, admission, form.destination)
    return response


@routes.get("/sign-in/{secret}")
@public
async def follow_link(request: web.Request) -> web.Response:
    admission = await request.app[LINE].database.write(authentication.with_link, request.match_info["secret"])
    return _admitted(request, admission, queried(request, SignIn).destination)


@routes.get("/join/{secret}")
@public
async def invitation_page(request: web.Request) -> web.Response:
    """Chat apps open links to preview them, so looking does not use the invitation up."""
    return render(request, "accounts/join.html", user=await _invited(request), shortest=SHORTEST_PASSWORD)


@routes.post("/join/{secret}")
@public
async def join(request: web.Request) -> web.StreamResponse:
    try:
        await _invited(request)
    except NotFound:
        if not await is_repeat(request):
            raise
    return await once(request, _join)


async def _invited(request: web.Request) -> User:
    database, secret = request.app[LINE].database, request.match_info["secret"]
    return await database.read(authentication.link_holder, secret, CredentialKind.INVITATION)


async def _join(request: web.Request) -> web.Response:
    form, database = await posted(request, NewPassword), request.app[LINE].database
    admission = await authentication.with_invitation(database, request.match_info["secret"], form.password)
    return _admitted(request, admission, "/")


@routes.get("/account")
@allow(*Role)
async def account_page(request: web.Request) -> web.Response:
    return render(request, "accounts/account.html", shortest=SHORTEST_PASSWORD)


@routes.post("/account")
@allow(*Role)
async def change_password(request: web.Request) -> web.Response:
    form, database = await posted(request, NewPassword), request.app[LINE].database
    attempt = _attempt(request, request[ACTOR].name)
    admission = await authentication.with_new_password(database, attempt, form.current, form.password)
    return _admitted(request, admission, "/account", "Password changed. Your other devices are signed out.")


@routes.post("/sign-out")
@allow(*Role)
async def sign_out(request: web.Request) -> web.Response:
    await request.app[LINE].database.write(credentials.revoke, request.cookies[SESSION_COOKIE])
    response = redirect("/sign-in", "You are signed out.")
    response.del_cookie(SESSION_COOKIE)
    response.headers["Clear-Site-Data"] = '"storage"'  # unsent drafts, on what may be a shared computer
    return response


async def _sign_in_form(request: web.Request, form: SignIn, problem: str = "") -> web.Response:
    anyone = bool(await request.app[LINE].database.read(users.people))
    return render(request, "accounts/sign_in.html", form=form, problem=problem, anyone=anyone)


def _admitted(request: web.Request, admission: Admission, path: str, notice: str = "") -> web.Response:
    response, secure = redirect(path, notice), _scheme(request) == "https"
    # Lax, so that the link in an alert opens its thread without another sign-in.
    response.set_cookie(SESSION_COOKIE, admission.session, httponly=True, samesite="Lax", secure=secure)
    response.set_cookie(
        DEVICE_COOKIE, admission.device, max_age=_DEVICE_SECONDS, httponly=True, samesite="Lax", secure=secure
    )
    return response


def _scheme(request: web.Request) -> str:
    """TLS ends at a proxy, so the request itself is always plain."""
    public_url = request.app[LINE].settings.public_url or ""
    by_public_name = f"{public_url}/".startswith(f"https://{request.host}/")
    proxied_tls = request.headers.get("X-Forwarded-Proto") == "https"
    from_tls_page = request.headers.get("Origin", "").startswith("https://")
    return "https" if by_public_name or proxied_tls or from_tls_page else request.scheme


def _attempt(request: web.Request, name: str) -> Attempt:
    return Attempt(name, _source(request), request.cookies.get(DEVICE_COOKIE, ""))


def _source(request: web.Request) -> str:
    """Only a proxy on our own network is believed, and only about the hop that it saw itself."""
    try:
        address = ip_address(request.remote or "")
        if address.is_private and (hops := request.headers.getall("X-Forwarded-For", ())):
            address = ip_address(hops[-1].rpartition(",")[2].strip())
    except ValueError:
        return "unknown"
    return str(address if address.version == 4 else ip_network((address, _IPV6_HOUSEHOLD_BITS), strict=False))
