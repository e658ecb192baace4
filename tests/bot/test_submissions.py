"""The repeat of a form. tests/browser/test_every_form.py goes over the pages."""

import asyncio
import re
from datetime import timedelta

from aiohttp import FormData
from sqlalchemy import update

from models.accounts import Submission
from models.base import now

TOKENS = "/admin/team/tokens"


async def form_on(client, path, **fields):
    """As a browser with no scripts would send it."""
    page = await (await client.get(path)).text()
    return {"csrf": re.search(r'name="csrf" value="(\w+)"', page)[1], **fields}


async def secret_in(sending):
    return re.search(r'id="secret"[^>]* value="([^"]+)"', await (await sending).text())[1]


async def test_a_repeat_gets_the_same_secret_from_any_process_and_after_a_restart(start_line):
    first, second = await start_line(), await start_line()
    admin = await first.console()
    form = await form_on(admin, "/admin/team", name="reports", role="analyst")

    def send(line):
        return secret_in(line.http.post(TOKENS, data=form, headers=admin.headers))

    secrets = await asyncio.gather(*map(send, [first, second] * 3))
    await first.stop()
    await second.stop()
    later = await start_line()

    assert set(secrets) == {await send(later)}
    assert later.value("SELECT count(*) FROM credentials WHERE kind = 'token'") == 1
    stored = str(later.rows("SELECT * FROM submissions"))
    assert [clear for clear in (secrets[0], "reports", form["csrf"][-32:], TOKENS) if clear in stored] == []


async def test_a_text_that_an_admin_only_tries_is_not_kept(line):
    admin = await line.console()
    for page in ("/admin/danger", "/admin/follow-ups"):
        form = await form_on(admin, page, text="19 dem", field="age")
        assert (await admin.post(f"{page}/try", data=form)).ok
    assert line.rows("SELECT * FROM submissions") == []


async def test_reloading_a_password_link_keeps_it_and_joining_twice_signs_in(line):
    admin = await line.console()
    line.session_for("moderator", "kofi")
    form = await form_on(admin, "/admin/team", name="kofi")
    link, again = [await secret_in(admin.post("/admin/team/link", data=form)) for _ in range(2)]
    path = link.removeprefix(line.url)
    joining = await form_on(line.http, path, password="four unrelated words here")

    answers = [await line.http.post(path, data=joining, allow_redirects=False) for _ in range(2)]

    assert link == again
    assert len({answer.cookies["oletalk_session"].value for answer in answers}) == 1
    assert (await line.http.post(path, data=joining | {"csrf": "another_key"})).status == 404
    assert line.value("SELECT count(*) FROM submissions") == 2


async def test_other_fields_or_another_page_make_a_new_action_and_a_refusal_is_tried_afresh(line):
    admin = await line.console()
    form = await form_on(admin, "/admin/team", name="one", role="analyst")
    removal = form | {"role": ""}
    assert (await admin.post(f"{TOKENS}/remove", data=removal)).status == 404
    assert await secret_in(admin.post(TOKENS, data=form)) != await secret_in(
        admin.post(TOKENS, data=form | {"name": "two"})
    )
    assert (await admin.post(TOKENS, data=form | await form_on(admin, "/admin/team"))).status == 409
    assert (await admin.post(f"{TOKENS}/remove", data=removal)).status == 200


async def test_what_a_crash_left_unanswered_is_not_done_again(line):
    admin = await line.console()
    form = await form_on(admin, "/admin/team", name="reports", role="analyst")
    await admin.post(TOKENS, data=form)
    crashed = update(Submission).values(
        answer=None, finished_at=None, started_at=now() - timedelta(minutes=2)
    )
    line.database.transact(lambda session: session.execute(crashed))

    assert "See if it was done" in (await (await admin.post(TOKENS, data=form)).json())["error"]


async def test_of_two_saves_that_passed_their_checks_together_only_one_is_taken(start_line):
    line = await start_line()

    async def checked(name):
        admin = await line.console()
        read_at = (await admin.get("/admin", headers={"X-Requested-With": "form"})).headers["X-Read-At"]
        form = await form_on(admin, "/admin", name=name, time_zone="UTC")
        return lambda: admin.post("/admin", data=form, headers={"X-Read-At": read_at})

    saves = [await checked(name) for name in ("One", "Two", "Three")]
    together = await asyncio.gather(saves[0](), saves[1]())
    assert sorted(answer.status for answer in [*together, await saves[2]()]) == [200, 412, 412]


async def test_a_page_passes_on_no_advice_about_the_command_line(line):
    admin, sheet = await line.console(), FormData()
    sheet.add_field("file", b"a,b\n1,2\n", filename="replies.csv")
    for path, form in [("/replies/import", sheet), ("/admin/team/remove", {"name": "nobody"})]:
        reason = (await (await admin.post(path, data=form)).json())["error"]
        assert reason.endswith(("Name the columns in the first row.", "There is no user called nobody."))
