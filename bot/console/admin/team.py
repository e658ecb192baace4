"""People, their invitations, and API tokens."""

from aiohttp import web
from pydantic import BaseModel

from bot.access import ACTOR, allow
from bot.console.admin.forms import settings_page
from bot.console.pages import posted, redirect
from bot.console.sign_in import absolute
from bot.line import LINE
from models.accounts import CredentialKind, Role
from services.accounts import users
from services.accounts.credentials import LIFETIMES

PATH = "/admin/team"

routes = web.RouteTableDef()


class Named(BaseModel):
    name: str = ""


class WithRole(Named):
    role: Role


@routes.get(PATH)
@allow()
async def team_page(request: web.Request) -> web.Response:
    database = request.app[LINE].database
    people, tokens = await database.read(users.people), await database.read(users.tokens)
    makers = await database.read(users.token_makers)
    return await settings_page(request, "team", people=people, tokens=tokens, makers=makers, roles=list(Role))


@routes.post(f"{PATH}/invite")
@allow()
async def invite(request: web.Request) -> web.Response:
    form = await posted(request, WithRole)
    path = await request.app[LINE].database.write(users.invite, form.name, form.role, request[ACTOR])
    return await _link_page(request, form.name, path)


@routes.post(f"{PATH}/link")
@allow()
async def invite_again(request: web.Request) -> web.Response:
    form = await posted(request, Named)
    path = await request.app[LINE].database.write(users.invite_again, form.name, request[ACTOR])
    return await _link_page(request, form.name, path)


@routes.post(f"{PATH}/role")
@allow()
async def set_role(request: web.Request) -> web.Response:
    form = await posted(request, WithRole)
    done = await request.app[LINE].database.write(users.set_role, form.name, form.role, request[ACTOR])
    return redirect(PATH, done)


@routes.post(f"{PATH}/remove")
@allow()
async def remove_user(request: web.Request) -> web.Response:
    form = await posted(request, Named)
    done = await request.app[LINE].database.write(users.remove_user, form.name, request[ACTOR])
    return redirect(PATH, done)


@routes.post(f"{PATH}/tokens")
@allow()
async def create_token(request: web.Request) -> web.Response:
    form = await posted(request, WithRole)
    token = await request.app[LINE].database.write(users.create_token, form.role, form.name, request[ACTOR])
    heading = f"A token for {form.name or 'the API'}"
    advice = "Copy it now: it cannot be shown again. Programs send it as “Authorization: Bearer TOKEN”."
    return await settings_page(request, "secret", heading=heading, secret=token, advice=advice)


@routes.post(f"{PATH}/tokens/remove")
@allow()
async def remove_token(request: web.Request) -> web.Response:
    form = await posted(request, Named)
    await request.app[LINE].database.write(users.remove_token, form.name, request[ACTOR])
    return redirect(PATH, f"Removed {form.name}.")


async def _link_page(request: web.Request, name: str, path: str) -> web.Response:
    days = LIFETIMES[CredentialKind.INVITATION].days
    advice = (
        f"Send it to them alone: whoever opens it chooses the password. It works once, within {days} days."
    )
    link = absolute(request, path)
    return await settings_page(request, "secret", heading=f"A link for {name}", secret=link, advice=advice)
