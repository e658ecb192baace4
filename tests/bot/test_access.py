"""Every route, with every role and with none. What is expected is written here, apart from the routes."""

import re
from collections import defaultdict

import pytest
from aiohttp import web

from bot.access import API_PREFIXES, SESSION_COOKIE
from bot.console.pages import STATIC_FOLDER

pytestmark = pytest.mark.sqlite_only

ROLES = ("admin", "moderator", "analyst", "labeller")
PUBLIC = "public"
# Who may come in besides admins. The longest prefix decides, and a route under none fails the test.
EXPECTED = {
    "/healthz": PUBLIC,
    "/readyz": PUBLIC,
    "/sign-in": PUBLIC,
    "/join": PUBLIC,
    "/static": PUBLIC,
    "/account": "moderator analyst labeller",
    "/sign-out": "moderator analyst labeller",
    "/label": "moderator analyst labeller",
    "/admin": "",
    "/banners": "moderator",
    "/inbox": "moderator",
    "/search": "moderator",
    "/phone": "moderator",
    "/replies": "moderator",
    "/broadcasts": "moderator",
    "/broadcasts/consent": "",
    "/broadcasts/rules": "",
    "/insights": "analyst",
    "/words": "analyst",
    "/sql": "analyst",
    "/coding": "analyst",
    "/learning": "analyst",
    "/metrics": "analyst",
    "/api/v1/openapi.json": "moderator analyst labeller",
    "/api/v1/conversations": "moderator",
    "/api/v1/complete": "moderator",
    "/api/v1/analyse": "moderator analyst",
    "/api/v1/messages": "analyst",
    "/api/v1/messages/9/labels": "moderator analyst",
    "/api/v1/questions": "moderator analyst",
    "/api/v1/statistics": "analyst",
    "/api/v1/fields": "analyst",
    "/api/v1/sql": "analyst",
}


def a_path_of(resource):
    """Each blank is filled with the first word that it allows, or else with a number."""
    words = re.findall(r"\(\?P<(\w+)>([\w-]+)[|)]", str(resource.get_info().get("pattern")))
    return resource.canonical.format_map(defaultdict(lambda: 9, words))


def routes_of(line, *, hooks=False):
    for route in line.app.router.routes():
        path = a_path_of(route.resource)
        if route.method != "HEAD" and path.startswith("/hooks/") == hooks:
            yield route.method, "/static/base.css" if path == "/static" else path


def expected_at(path):
    if path == "/":
        return set(ROLES)
    prefixes = [prefix for prefix in EXPECTED if f"{path}/".startswith(f"{prefix}/")]
    assert prefixes, f"Say in EXPECTED who may use {path}."
    roles = EXPECTED[max(prefixes, key=len)]
    return {None, *ROLES} if roles == PUBLIC else {"admin", *roles.split()}


async def gets_in(client, method, path, headers):
    """A form is sent without its CSRF token, which is checked after the role, so nothing is changed."""
    response = await client.request(method, path, headers=headers, allow_redirects=False)
    page = await response.text(errors="replace")
    assert response.status != 500, f"{method} {path}"
    policy = response.headers["Content-Security-Policy"]
    assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False), path
    if response.status == 403:
        return "out of date" in page
    if response.headers.get("Location", "").startswith("/sign-in?") or response.status == 401:
        return False
    assert method == "GET" or path.startswith(API_PREFIXES) or None in expected_at(path), (
        f"No CSRF check: {path}"
    )
    return True


async def test_each_route_admits_the_roles_that_it_should_and_no_others(line):
    tokens = {role: dict(line.api(role).headers) for role in ROLES} | {None: {}}
    sessions = {role: {"Cookie": f"{SESSION_COOKIE}={line.session_for(role)}"} for role in ROLES} | {None: {}}
    admitted, expected = {}, {}
    for method, path in routes_of(line):
        if (method, path) == ("POST", "/sign-in"):  # its 401 is for the empty password
            continue
        right, wrong = (tokens, sessions) if path.startswith(API_PREFIXES) else (sessions, tokens)
        expected[method, path] = expected_at(path)
        admitted[method, path] = {
            role for role in right if await gets_in(line.http, method, path, right[role])
        }
        assert await gets_in(line.http, method, path, wrong["admin"]) == (None in expected_at(path)), path
    assert admitted == expected


async def test_no_webhook_takes_a_stranger_or_a_member_of_the_team(line):
    hooks = list(routes_of(line, hooks=True))
    assert hooks
    for client in (line.http, line.api(), await line.console()):
        for method, path in hooks:
            assert (await client.request(method, path, data={"From": "1"})).status in (403, 404), path


async def test_a_route_that_names_no_role_is_closed_even_to_admins(start_line, monkeypatch):
    async def forgotten(request):
        return web.Response()

    monkeypatch.setattr("bot.health.routes", [web.get("/forgotten", forgotten)])
    admin = await (await start_line()).console()
    assert (await admin.get("/forgotten")).status == 403


def test_no_template_holds_what_the_policy_would_block():
    inline = re.compile(r"<script(?![^>]*\bsrc=)(?![^>]*application/json)|<style|<\w[^>]*\s(style|on[a-z]+)=")
    folder = STATIC_FOLDER.with_name("templates")
    assert [page.name for page in folder.rglob("*.html") if inline.search(page.read_text("utf-8"))] == []
