import asyncio
from datetime import timedelta

import pytest
from aiohttp import ClientSession, DummyCookieJar
from sqlalchemy import update

from bot.access import SESSION_COOKIE, csrf_token
from bot.console.sign_in import DEVICE_COOKIE
from models.accounts import Credential, Role, Throttle
from models.base import now
from services.accounts import credentials, users
from services.accounts.passwords import hash_password
from services.accounts.throttle import PER_NAME
from services.core.errors import Conflict

PASSWORD = "mango season in ẹ̀gbá"
PASSWORD_HASH = hash_password(PASSWORD)


@pytest.fixture
async def ama(line):
    return await line.database.write(users.add_user, "Ama", Role.MODERATOR, PASSWORD_HASH)


async def ask(line, path, form=None, **options):
    async with ClientSession(line.url, cookie_jar=DummyCookieJar()) as client:
        method = "GET" if form is None else "POST"
        response = await client.request(method, path, data=form, allow_redirects=False, **options)
        response.page = await response.text()
        return response


async def sign_in(line, name="ama", password=PASSWORD, next="/", **options):
    return await ask(line, "/sign-in", {"name": name, "password": password, "next": next}, **options)


def cookies_of(response):
    return {name: morsel.value for name, morsel in response.cookies.items()}


async def is_signed_in(line, response):
    return (await ask(line, "/account", cookies=cookies_of(response))).status == 200


async def submit(line, path, signed_in, **form):
    request = type("Request", (), {"cookies": cookies_of(signed_in)})
    return await ask(line, path, {"csrf": csrf_token(request), **form}, cookies=request.cookies)


def from_address(number):
    return {"headers": {"X-Forwarded-For": f"192.0.2.200, 198.51.100.{number}"}}


async def test_signing_in_and_out(line, ama):
    assert (await ask(line, "/account")).headers["Location"] == "/sign-in?next=/account"
    signed_in = await sign_in(line, " AMA ", next="/account?tab=1")
    cookie = signed_in.cookies[SESSION_COOKIE]
    assert signed_in.headers["Location"] == "/account?tab=1"
    assert (cookie["httponly"], cookie["samesite"], cookie["secure"]) == (True, "Lax", "")
    assert await is_signed_in(line, signed_in)
    assert (await ask(line, "/sign-out", {}, cookies=cookies_of(signed_in))).status == 403
    assert (await submit(line, "/sign-out", signed_in)).status == 303
    assert not await is_signed_in(line, signed_in)


@pytest.mark.sqlite_only
async def test_cookies_are_secure_behind_tls(start_line, ama):
    line = await start_line(public_url="https://line.example")
    for headers in ({"Host": "line.example"}, {"X-Forwarded-Proto": "https"}):
        assert (await sign_in(line, headers=headers)).cookies[SESSION_COOKIE]["secure"]


@pytest.mark.sqlite_only
async def test_next_never_leaves_the_site(line, ama):
    for path in ("//away.example", "/\\away.example", "https://away.example", "/\t/away.example", "/a\n"):
        assert (await sign_in(line, next=path)).headers["Location"] == "/"


@pytest.mark.sqlite_only
async def test_a_form_on_another_site_cannot_sign_anyone_in(line, ama):
    for headers in ({"Sec-Fetch-Site": "cross-site"}, {"Origin": "http://away.example"}, {"Origin": "null"}):
        assert (await sign_in(line, headers=headers)).status == 403
    assert (await sign_in(line, headers={"Origin": line.url})).status == 303


async def test_a_wrong_name_looks_like_a_wrong_password_and_is_not_kept(line, ama):
    await line.database.write(users.invite, "Kofi", Role.LABELLER)
    for name, password in [("ama", "wrong"), (PASSWORD, "x"), ("kofi", ""), ("\0", "\0")]:
        refused = await sign_in(line, name, password)
        assert (refused.status, "do not match" in refused.page, refused.cookies) == (401, True, {})
    assert "mango" not in str(line.rows("SELECT * FROM audit_log") + line.rows("SELECT * FROM throttles"))


async def test_guesses_are_counted_across_processes_and_forgotten(line, start_line, ama):
    other = await start_line()
    guesses = await asyncio.gather(*(sign_in(each, password="guess") for each in [line, other] * 5))
    assert sorted(guess.status for guess in guesses) == [401] * 5 + [429] * 5
    refused = await sign_in(line)
    assert (refused.status, 0 < int(refused.headers["Retry-After"]) <= 60) == (429, True)
    with line.database.writing() as session:
        session.execute(update(Throttle).values(forgotten_at=now()))
    assert (await sign_in(line)).status == 303


@pytest.mark.sqlite_only
async def test_strangers_cannot_lock_a_moderator_out(line, ama):
    device = {DEVICE_COOKIE: (await sign_in(line)).cookies[DEVICE_COOKIE].value}
    for _ in range(6):
        guess = await sign_in(line, password="guess", **from_address(1))
    assert guess.status == 429
    assert (await sign_in(line, **from_address(2))).status == 303

    for number in range(3, 3 + PER_NAME.at_once):
        guess = await sign_in(line, password="guess", **from_address(number))
    assert guess.status == 429
    assert (await sign_in(line, cookies={DEVICE_COOKIE: "made.up"}, **from_address(1))).status == 429
    assert (await sign_in(line, cookies=device, **from_address(1))).status == 303


@pytest.mark.sqlite_only
async def test_a_link_signs_in_until_it_expires_and_is_nothing_else(line, ama):
    path = await line.database.write(credentials.sign_in_link, ama.id)
    secret = path.rpartition("/")[2]
    assert await is_signed_in(line, await ask(line, path))
    assert (await ask(line, f"/join/{secret}")).status == 404
    assert (await ask(line, "/account", cookies={SESSION_COOKIE: secret})).status == 303
    with line.database.writing() as session:
        session.execute(update(Credential).values(expires_at=now() - timedelta(seconds=1)))
    assert (await ask(line, path)).status == 404


@pytest.mark.sqlite_only
async def test_an_invitation_survives_a_preview_and_a_short_password_and_works_once(line):
    path = await line.database.write(users.invite, "<b>Kofi</b>", Role.LABELLER)
    assert "&lt;b&gt;Kofi" in (await ask(line, path)).page
    assert (await ask(line, path.replace("join", "sign-in"))).status == 404
    assert "at least 10" in (await ask(line, path, {"password": "short"})).page
    assert await is_signed_in(line, await ask(line, path, {"password": PASSWORD}))
    assert (await ask(line, path, {"password": "another password"})).status == 404
    assert (await sign_in(line, "<b>Kofi</b>")).status == 303


async def test_changing_a_password_needs_the_old_one_and_signs_other_devices_out(line, ama):
    here, elsewhere = await sign_in(line), await sign_in(line)
    assert (await submit(line, "/account", here, current="wrong", password="a new password")).status == 400
    changed = await submit(line, "/account", here, current=PASSWORD, password="a new password")
    assert await is_signed_in(line, changed)
    assert not await is_signed_in(line, elsewhere)
    assert [(await sign_in(line, password=p)).status for p in (PASSWORD, "a new password")] == [401, 303]


@pytest.mark.sqlite_only
async def test_removal_takes_effect_at_once(line, ama):
    signed_in = await sign_in(line)
    await line.database.write(users.remove_user, "ama")
    assert not await is_signed_in(line, signed_in)
    assert (await sign_in(line)).status == 401


async def test_a_name_is_the_same_whatever_the_keyboard_does_to_its_letters(line):
    await line.database.write(users.add_user, "ọlá", Role.MODERATOR, PASSWORD_HASH)
    for typed in ("Ọlá", "O\u0323la\u0301 "):
        assert await is_signed_in(line, await sign_in(line, typed))
        with pytest.raises(Conflict, match="is taken"):
            await line.database.write(users.add_user, typed, Role.ADMIN, None)
    assert not await is_signed_in(line, await sign_in(line, "ola"))
