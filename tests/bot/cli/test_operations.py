"""`oletalk init`, `doctor`, `backup` and `sending`, and the line's own health."""

import asyncio
import stat
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import pytest
from aiohttp import ClientSession
from sqlalchemy import select

from bot.channels.practice import Practice
from bot.settings import load_settings
from models import whole_schema
from services.analysis.batches import Batches
from services.core.preferences import Identity, Profile
from services.language.errors import Refusal
from services.operations.backups import back_up
from services.operations.startup import open_database
from services.practice import history
from tests.commands import oletalk, printed
from tests.fakes.gateways import (
    GATEWAYS,
    android_request,
    android_text,
    kannel_request,
    kannel_text,
    meta_request,
    meta_text,
)
from tests.fakes.providers import TELEGRAM_TOKEN
from tests.files import spoil
from tests.harness import eventually, twilio_form, twilio_signature
from tests.processes import Server

PASSWORD = "a long enough password"


def use(monkeypatch, settings):
    for name, value in settings.items():
        monkeypatch.setenv(f"OLETALK_{name.upper()}", str(value))


def test_init_asks_again_after_a_wrong_answer_and_keeps_its_answers_when_rerun(database):
    answers = [
        "Kenya",
        "ke",
        "Nairobi",
        "",  # takes the country's own
        "sheng, klingon",
        "Sheng swa, nigerian pidgin",
        "90",
        "admin",
        PASSWORD,
    ]

    first = oletalk("init", typed="\n".join(answers) + "\n")
    for options in ("", "--admin Admin"):
        assert "The line is set up" in printed(f"init {options}", typed="\n" * 4)

    assert "two-letter country code" in first.output
    assert "There is no variety named klingon" in first.output
    with database.reading() as session:
        profile = Profile.load(session)
    assert (profile.country, profile.time_zone) == ("KE", "Africa/Nairobi")
    assert (profile.varieties, profile.retention_days) == (("sheng", "swa", "pcm"), 90)
    assert "admin" in oletalk("user", "list").output


@pytest.mark.sqlite_only
async def test_doctor_prints_the_urls_to_paste_and_names_what_is_wrong(providers, monkeypatch):
    use(monkeypatch, providers.settings(*GATEWAYS) | {"public_url": "https://line.example.org/"})
    monkeypatch.setenv("OLETALK_TELEGRAM_TOKEN", "1:wrong-token")
    monkeypatch.setenv("OLETALK_AFRICASTALKING_NUMBERS", "20880")
    await asyncio.to_thread(Path(".env").write_text, "OLETALK_TWILO_NUMBERS=1\n")

    result = await asyncio.to_thread(oletalk, "doctor")

    assert result.exit_code == 1
    assert "https://line.example.org/hooks/twilio#rc=3&rp=ct,rt,5xx" in result.output
    assert result.output.count("https://line.example.org/hooks/africastalking/") == 3
    assert "fetched for 20880" in result.output
    assert "ignored. Did you mean OLETALK_TWILIO_NUMBERS?" in result.output
    assert "FIX  telegram" in result.output
    assert "ok   meta: “Callback URL”: https://line.example.org/hooks/meta" in result.output
    assert "FIX  android: The phone has not called the line yet." in result.output
    assert "ok   kannel" in result.output
    assert "oletalk init" in result.output
    assert "wrong-token" not in result.output


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("public_url", "line.example.org"),
        ("database_url", "mysql://a:secret@b/c"),
        ("twilio_auth_token", "secret"),
        ("public_url", "https://line.example.org/hooks/twilio"),
        ("database_url", "postgresql://a:secret@b:port/c"),
        ("twilio_numbers", "+1 500 five"),
        ("telegram_webhook_secret", "not/allowed="),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(monkeypatch, name, value):
    use(monkeypatch, {name: value})
    with pytest.raises(Refusal, match=f"OLETALK_{name.upper()}") as refusal:
        oletalk("doctor")
    assert value not in str(refusal.value)


@pytest.mark.sqlite_only
async def test_a_restored_line_resends_nothing_and_waits_for_an_admin(start_line, providers, tmp_path):
    line, backup = await start_line(), tmp_path / "line.db"
    conversation = await line.sms("hello")
    oletalk("sending", "pause")
    await line.reply(conversation, "Sent after the backup")
    oletalk("backup", "create", backup)
    oletalk("sending", "resume")
    await eventually(lambda: line.outgoing() == ["sent"])
    with pytest.raises(Refusal, match="The line is running"):
        oletalk("backup", "restore", backup)
    await line.stop()

    restored = oletalk("backup", "restore", backup)
    line = await start_line()
    await line.reply(conversation, "Sent after the restore")

    assert "Unsent replies marked as unknown: 1" in restored.output
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert line.outgoing() == ["unknown", "queued"]
    assert "restored from a backup" in oletalk("sending", "resume").output
    await eventually(lambda: line.outgoing() == ["unknown", "sent"])
    assert [sent.text for sent in providers.sent] == ["Sent after the backup", "Sent after the restore"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_file_that_is_no_backup_changes_nothing(database, tmp_path, content):
    (tmp_path / "notes.txt").write_bytes(content)
    before = database.file.stat().st_ino
    with pytest.raises(Refusal, match="not a usable Oletalk backup"):
        oletalk("backup", "restore", tmp_path / "notes.txt")
    assert database.file.stat().st_ino == before


async def test_health_is_open_and_metrics_need_a_token(line):
    await line.sms("hello")

    statuses = [(await line.http.get(path)).status for path in ("/healthz", "/readyz", "/metrics")]
    metrics = await (await line.api("analyst").get("/metrics")).text()

    assert statuses == [200, 200, 401]
    assert "oletalk_accepted_total 1.0" in metrics


@pytest.mark.sqlite_only
async def test_logs_hold_no_text_address_or_secret_and_sigterm_ends_cleanly(providers, tmp_path):
    token = TELEGRAM_TOKEN + "-refused"
    settings = providers.settings(*GATEWAYS) | {
        "telegram_token": token,
        "telegram_webhook_secret": "",
        "log_level": "debug",
    }
    with (tmp_path / "log").open("wb") as log:
        server = await Server(settings).start(log)
        form, url = twilio_form("my secret trouble"), f"{server.url}/hooks/twilio"
        async with ClientSession() as http:
            assert (await http.post(url, data=form, headers=twilio_signature(url, form))).status == 200
            await http.post(f"{server.url}/hooks/africastalking/guessed-secret/messages", data=form)
            for name, request in (
                ("meta", meta_request(meta_text(form["Body"]), meta_text(form["Body"], None))),
                ("android", android_request(android_text(form["Body"]))),
                ("kannel", kannel_request(kannel_text(form["Body"]))),
            ):
                assert (await http.post(f"{server.url}/hooks/{name}", **request)).ok
        await eventually(lambda: "job.failed" in (tmp_path / "log").read_text())
        assert await server.stop() == 0

    written = (tmp_path / "log").read_text()
    for private in (
        "secret trouble",
        form["From"][1:],
        token,
        "guessed-secret",
        *(
            value
            for name, value in settings.items()
            if value and name.endswith(("token", "secret", "password", "key"))
        ),
    ):
        assert private not in written


@pytest.mark.sqlite_only
def test_a_backup_replaces_an_earlier_backup_and_no_other_file(database, tmp_path):
    (tmp_path / "history.csv").write_text("text\nhello\n")
    for _ in range(2):
        assert oletalk("backup", "create", tmp_path / "line.db").exit_code == 0
    with pytest.raises(Refusal, match="not an earlier backup"):
        oletalk("backup", "create", tmp_path / "history.csv")
    assert (tmp_path / "history.csv").read_text() == "text\nhello\n"


@pytest.mark.sqlite_only
def test_saved_replies_are_imported_and_listed(database):
    added = oletalk("replies", "import", "-", typed="reply,example\nIt is free.,how much\n")

    assert "Replies added: 1." in added.output
    assert oletalk("replies", "list").output.count("It is free.") == 1
    assert "It is free.,und,how much" in oletalk("replies", "list", "--format", "csv").output


def test_a_line_that_is_not_there_is_not_backed_up():
    assert "There is no line at" in printed("backup create line.db")
    assert not list(Path.cwd().iterdir())


def test_the_version_is_printed():
    assert printed("--version") == f"oletalk {version('oletalk')}\n"


@pytest.mark.sqlite_only
def test_damage_is_named_and_never_replaces_a_good_copy(database, tmp_path):
    good, bad, short = tmp_path / "good.db", tmp_path / "bad.db", tmp_path / "short.db"
    for backup in (good, bad):
        oletalk("backup", "create", backup)
    short.write_bytes(good.read_bytes()[:50_000])
    database.close()
    spoil(bad)
    spoil(database.file)

    assert "oletalk backup restore" in printed("doctor")
    assert "oletalk backup restore" in printed("backup", "create", good)
    for backup in (bad, short):
        assert "not a usable Oletalk backup" in printed("backup", "restore", backup)
    assert "Sending is paused" in printed("backup", "restore", good)
    assert "Language pack" in printed("doctor")


@pytest.mark.sqlite_only
async def test_a_damaged_line_acknowledges_nothing_and_says_what_to_do(start_line, database):
    database.close()
    spoil(database.file)
    line = await start_line()

    assert (await line.twilio(twilio_form("hello"))).status == 503
    page = await (await line.console()).get("/inbox")
    assert "oletalk doctor" in (await page.json())["error"]


async def test_a_backup_becomes_a_whole_line_on_either_database(start_line, backend, tmp_path):
    old = open_database(f"sqlite:///{tmp_path}/old.db")
    link = old.transact(lambda session: history.fill(session, {"practice": Practice()}))
    batches = Batches(old)
    while batches.analyse_next():
        pass
    back_up(old.url, tmp_path / "line.db")

    oletalk("backup", "restore", tmp_path / "line.db")

    with closing(old), closing(open_database(load_settings().database)) as new:
        # A restore adds rows to these. Copying an answer marks its block as stale.
        for name in whole_schema().tables.keys() - {"pauses", "audit_log", "preferences", "stale_marks"}:
            table = whole_schema().tables[name]
            with old.reading() as before, new.reading() as after:
                rows = [
                    session.execute(select(table).order_by(*table.primary_key)).all()
                    for session in (before, after)
                ]
            assert rows[0] == rows[1], name
        assert new.transact(Identity.load) == old.transact(Identity.load)
    line = await start_line()
    assert await line.sms("a new contact") == line.value("SELECT count(*) FROM conversations")
    assert (await line.http.get(link, allow_redirects=False)).status == 303
    assert "nataka" in await (await (await line.console()).get("/search?q=kujiua")).text()
    await line.stop()
    if backend == "postgresql":
        assert "already holds a line" in printed("backup", "restore", tmp_path / "line.db")
