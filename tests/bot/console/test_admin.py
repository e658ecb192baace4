import asyncio
import re
from html import escape, unescape
from urllib.parse import unquote

import pytest
from sqlalchemy import event

from bot.console.menu import TABS
from models.accounts import Role
from services.accounts import audit_log, users
from services.accounts.credentials import Actor
from services.core.errors import Conflict
from services.core.preferences import Profile
from services.operations.backups import back_up
from services.outbox import pauses
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content, Purpose
from tests.harness import eventually

pytestmark = pytest.mark.sqlite_only

MARKUP = "</textarea><i>hm</i>"


@pytest.fixture
async def admin(line):
    return await line.console(name="Ama")


async def page(client, path):
    response = await client.get(path)
    assert response.ok
    return await response.text()


async def refusal(client, path, form):
    return (await (await client.post(path, data=form)).json())["error"]


async def secret_from(client, path, **form):
    return re.search(r'id="secret"[^>]* value="(.*?)"', await (await client.post(path, data=form)).text())[1]


async def is_urgent(line, text, sender):
    return line.value("SELECT urgent FROM conversations WHERE id = :id", id=await line.sms(text, sender))


async def test_the_profile_is_checked_saved_and_logged(line, admin):
    form = {"name": "Sema", "country": "ke", "time_zone": "Africa/Nairobi", "varieties": ["sheng", "made-up"]}
    assert "not a time zone" in await refusal(admin, "/admin", form | {"time_zone": "../Nairobi"})
    await admin.post("/admin", data=form)
    profile = await line.database.read(Profile.load)
    assert (profile.country, profile.varieties, profile.welcome) == ("KE", ("sheng",), "")
    assert "time zone" in await page(admin, "/admin/audit?q=CHANGED")
    unfolded = (await page(admin, "/replies/new")).partition("Add another variety")[0]
    assert re.findall(r'name="wording-(\w+)"', unfolded) == ["eng", "sheng"]


async def test_an_invitation_a_change_of_role_and_a_removal_act_at_once(line, admin):
    link = await secret_from(admin, "/admin/team/invite", name="Kofi", role="moderator")
    assert link.startswith(f"{line.url}/join/")
    assert "Kofi" in await page(line.http, link.removeprefix(line.url))
    await secret_from(admin, "/admin/team/link", name="Kofi")
    assert (await line.http.get(link.removeprefix(line.url))).status == 404

    esi = await line.console("moderator", "Esi")
    await admin.post("/admin/team/role", data={"name": "Esi", "role": "labeller"})
    assert (await esi.get("/banners")).status == 403
    await admin.post("/admin/team/remove", data={"name": "Esi"})
    assert (await esi.get("/account")).url.path == "/sign-in"
    assert "yourself" in await refusal(admin, "/admin/team/remove", {"name": "ama"})
    assert "taken" in await refusal(admin, "/admin/team/invite", {"name": "KOFI", "role": "admin"})


@pytest.mark.parametrize(("path", "form"), [("remove", {}), ("role", {"role": "moderator"})])
async def test_what_an_admin_made_stops_working_when_they_stop_being_one(line, admin, path, form):
    leaver = await line.console(name="Kojo")
    await line.console("moderator", "Esi")
    token = await secret_from(leaver, "/admin/team/tokens", name="Radio", role="admin")
    links = [
        await secret_from(leaver, "/admin/team/invite", name="Spare", role="admin"),
        await secret_from(leaver, "/admin/team/link", name="Esi"),
    ]
    kept = await secret_from(admin, "/admin/team/invite", name="Kofi", role="admin")
    assert "made by Kojo" in await page(admin, "/admin/team")

    answer = await admin.post(f"/admin/team/{path}", data={"name": "Kojo", **form}, allow_redirects=False)

    notice = unquote(answer.cookies["oletalk_notice"].value)
    assert "the link for Esi, the token Radio, the link for Spare" in notice
    call = await line.http.get("/api/v1/conversations", headers={"Authorization": f"Bearer {token}"})
    joins = [(await line.http.get(link.removeprefix(line.url))).status for link in (*links, kept)]
    assert (call.status, joins) == (401, [404, 404, 200])
    assert "Radio" not in await page(admin, "/admin/team")
    as_they_were = Actor(line.value("SELECT id FROM users WHERE name LIKE 'Kojo%'"), "Kojo", Role.ADMIN)
    with pytest.raises(Conflict, match="no longer an admin"):  # a request of theirs that was under way
        await line.database.write(users.create_token, Role.ADMIN, "Late", as_they_were)


async def test_removing_someone_reads_only_their_own_conversations(line, admin):
    await line.console("moderator", "Esi")
    plans = []

    @event.listens_for(line.database.engine, "before_cursor_execute")
    def explain(connection, cursor, statement, values, *_):
        if statement.startswith("UPDATE conversations"):
            plans.extend(step[-1] for step in cursor.execute(f"EXPLAIN QUERY PLAN {statement}", values))

    await admin.post("/admin/team/remove", data={"name": "Esi"})

    assert [plan.split()[0] for plan in plans] == ["SEARCH", "SEARCH"]


async def test_a_token_is_shown_once_and_stops_when_removed(line, admin):
    token = await secret_from(admin, "/admin/team/tokens", name="Radio", role="moderator")
    headers = {"Authorization": f"Bearer {token}"}
    assert (await line.http.get("/api/v1/conversations", headers=headers)).ok
    assert token not in await page(admin, "/admin/team") + await page(admin, "/admin/audit")
    await admin.post("/admin/team/tokens/remove", data={"name": "Radio"})
    assert (await line.http.get("/api/v1/conversations", headers=headers)).status == 401


async def test_danger_phrases_can_be_tried_edited_and_restored(line, admin):
    async def verdict():
        return await (await admin.post("/admin/danger/try", data={"text": "the RED HERON is here"})).text()

    assert "Not marked" in await verdict()
    await admin.post("/admin/danger", data={"variety": "trf", "phrases": "red heron\r\n\r\n"})
    assert "Trinidadian" in await verdict()
    assert await is_urgent(line, "red heron", "+254700000002")
    assert await is_urgent(line, "I want to kill myself", "+254700000003")
    assert "1,000 phrases" in await refusal(admin, "/admin/danger", {"phrases": "x" * 1001})
    assert (await admin.post("/admin/danger", data={"variety": "made-up"})).status == 404
    await admin.post("/admin/danger", data={"variety": "trf", "restore": "yes"})
    assert not await is_urgent(line, "red heron", "+254700000004")


async def test_keywords_apply_at_once_and_cannot_clash(line, admin):
    await admin.post("/admin/keywords", data={"stop.trf": "leave meh, done talk", "prefixes": "SEMA"})
    await line.sms("sema Done talk!")
    assert line.value("SELECT opted_out_at FROM contacts")
    answer = {"wording.eng": "Hello."}
    for path, form, reason in [
        ("/admin/keywords", {"start.eng": "Stop!"}, "cannot be both"),
        ("/admin/keywords", {"prefixes": "stop"}, "cannot be both"),
        ("/admin/keywords", {"stop.eng": "kill myself"}, "danger phrase"),
        ("/admin/keywords", {"stop.eng": "?!"}, "letters or digits"),
        ("/admin/automatic/answers", answer | {"keywords": "done talk"}, "cannot be both"),
        ("/admin/automatic/answers", {"keywords": "clinic"}, "at least one wording"),
        ("/admin/automatic", {"daily_cap": 5, "opens.2": "09:00"}, "Wednesday needs"),
        ("/admin/automatic", {"daily_cap": 5, "acknowledgement.eng": "x" * 901}, "900"),
    ]:
        assert reason in await refusal(admin, path, form)
    assert "leave meh, done talk" in await page(admin, "/admin/keywords")


async def test_a_restored_line_says_why_it_is_paused_and_sends_once_resumed(line, admin):
    await line.database.write(pauses.pause, pauses.EVERY_CHANNEL, "It was restored.", retry=False)
    await line.reply(await line.sms("hello"))
    assert "Tell an admin" in await page(await line.console("moderator"), "/banners")
    assert "It was restored." in await page(admin, "/admin/channels")
    assert line.outgoing() == ["queued"]
    await admin.post("/admin/channels/resume")
    await eventually(lambda: line.providers.sent)
    assert "paused" not in await page(admin, "/banners")


async def test_the_checklist_ticks_each_step_as_it_is_done(line, admin, database_url, tmp_path):
    async def ticked():
        return set(re.findall(r'class="done">\s*<a [^>]*>(.*?)<', await page(admin, "/admin/checklist")))

    async def answer_a_text():
        await line.reply(await line.sms("hello"))
        await eventually(lambda: line.outgoing() == ["sent"])

    def post(path, form):
        return lambda: admin.post(path, data=form)

    helpline = {"helpline.eng": "Call 116.", "daily_cap": 5}
    steps = {
        "Set your country and time zone": post(
            "/admin", {"name": "Sema", "country": "KE", "time_zone": "UTC"}
        ),
        "Answer a first text": answer_a_text,
        "Write the helpline text": post("/admin/automatic", helpline),
        "Save a helpline reply": post("/replies/new", {"purpose": "helpline", "wording-eng": "Call 116."}),
        "Set up alerts": post("/admin/alerts", {"telegram_chat": "-100", "after_minutes": 2}),
        "Say when you are closed": post("/admin/automatic", helpline | {"out_of_hours.eng": "Closed."}),
        "Save a reply to a common question": post("/replies/new", {"wording-eng": "We open at 8."}),
        "Invite your team": post("/admin/team/invite", {"name": "Kofi", "role": "moderator"}),
        "Make a backup": lambda: asyncio.to_thread(back_up, database_url, tmp_path / "line.db"),
    }
    assert (await admin.get("/")).url.path == "/admin/checklist"
    done = {"Connect a number"}
    for title, do in steps.items():
        assert f"{len(done)} of 10 steps" in await page(admin, "/banners")
        await do()
        assert await ticked() == (done := done | {title})
        assert (await admin.get("/")).url.path == ("/inbox" if len(done) > 2 else "/admin/checklist")
    assert "callout" not in await page(admin, "/banners")


async def test_a_checklist_that_is_put_away_leaves_the_warnings_about_safety(line, admin):
    assert "checklist" not in await page(await line.console("moderator"), "/banners")
    await admin.post("/admin/checklist", data={"put_away": "true"})
    assert (await admin.get("/")).url.path == "/inbox"
    assert "checklist" not in await page(admin, "/banners")
    assert "helpline reply" in await page(admin, "/banners")
    helpline = Content(title="Helpline", purpose=Purpose.HELPLINE, wordings={"eng": "Call 116."})
    await line.database.write(catalogue.save, helpline)
    assert "helpline reply" not in await page(admin, "/banners")
    await admin.post("/admin/checklist", data={"put_away": "false"})
    assert "Open the checklist" in await page(admin, "/banners")


async def test_the_audit_log_is_paged(line, admin):
    with line.database.writing() as session:
        for number in range(audit_log.PAGE_SIZE + 1):
            audit_log.audit(session, None, "counted", f"<{number}>")
    first = await page(admin, "/admin/audit?q=counted")
    older = await page(admin, "/admin/audit" + unescape(re.search(r'href="(\?.*?)">Older', first)[1]))
    assert ("&lt;0&gt;" in first, "&lt;0&gt;" in older, "&lt;1&gt;" in older) == (False, True, False)


async def test_markup_is_shown_as_text_on_every_page(line, admin):
    for path, form in {
        "/admin": {"name": MARKUP, "time_zone": "UTC", "welcome": MARKUP},
        "/admin/team/invite": {"name": MARKUP, "role": "analyst"},
        "/admin/team/tokens": {"name": f"{MARKUP}!", "role": "analyst"},
        "/admin/automatic": {"daily_cap": 1, "acknowledgement.eng": MARKUP},
        "/admin/automatic/answers": {"keywords": MARKUP, "wording.yor": MARKUP},
        "/admin/keywords": {"stop.eng": f"{MARKUP}x"},
        "/admin/privacy/notice": {"notice.eng": MARKUP},
    }.items():
        answer = await (await admin.post(path, data=form)).text()
        assert (escape(MARKUP) in answer, MARKUP in answer) == (True, False), path
    await line.database.write(pauses.pause, "twilio", MARKUP, retry=True)
    assert [path for path in TABS["Settings"] if MARKUP in await page(admin, path)] == []


@pytest.mark.parametrize("how", ["link", "own link", "command"])
async def test_a_password_reset_ends_an_admins_sessions_and_tokens(line, admin, how):
    kojo = await line.console(name="Kojo")
    token = await secret_from(kojo, "/admin/team/tokens", name="Radio", role="admin")

    if how == "command":
        done = await line.database.write(users.reset_password, "Kojo", "a hash")
        assert "the token Radio" in done
    elif how == "link":
        await secret_from(admin, "/admin/team/link", name="Kojo")
    else:
        link = await secret_from(kojo, "/admin/team/link", name="Kojo")
        assert (await kojo.get("/account")).url.path == "/account"
        await line.http.post(link.removeprefix(line.url), data={"password": "a new password"})

    call = await line.http.get("/api/v1/conversations", headers={"Authorization": f"Bearer {token}"})
    assert (call.status, (await kojo.get("/account")).url.path) == (401, "/sign-in")
