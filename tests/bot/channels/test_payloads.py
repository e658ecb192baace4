"""Every adapter, through the real server: a realistic payload in, and what the line then holds."""

import io
import json
import time
from dataclasses import dataclass, field

import pytest
from sqlalchemy import text
from yarl import URL

from bot.line import LINE
from services.core.preferences import Profile
from tests.fakes.gateways import (
    GATEWAYS,
    USER_ID,
    android_event,
    android_request,
    android_text,
    kannel_request,
    kannel_text,
    meta_message,
    meta_request,
    meta_text,
)
from tests.fakes.providers import PICTURE
from tests.harness import SENDER, telegram_message, twilio_form, twilio_signature


@dataclass
class Case:
    name: str
    provider: str
    payload: dict
    status: int = 200
    stored: dict | None = field(default_factory=dict)  # None when nothing should be stored


def without(form, name):
    return {key: value for key, value in form.items() if key != name}


def africastalking(text="Niaje", **fields):
    return {
        "id": "9b2c-41aa",
        "from": SENDER,
        "to": "20880",
        "text": text,
        "date": "2026-05-03 06:04:45",
    } | fields


def telegram(*arguments, **fields):
    return {"message": telegram_message(7, *arguments, **fields)}


def meta(*arguments, **fields):
    return {"messages": [meta_message(*arguments, **fields)]}


EDIT = {"original_message_id": "wamid.1", "message": {"type": "text", "text": {"body": "later"}}}
BUTTON = {"type": "button_reply", "button_reply": {"id": "1", "title": "Ndiyo"}}
CARD = {"name": {"formatted_name": "Amina"}, "phones": [{"phone": "+254 700 000002"}]}
GROUP = {"id": -1001000000001, "type": "supergroup"}
ITEM = {"blocks": [{"type": "paragraph", "text": ["I feel ", {"type": "bold", "text": "unsafe"}]}]}
FORMATTED = {"blocks": [{"type": "heading", "text": "Help", "size": 1}, {"type": "list", "items": [ITEM]}]}
BLOCKED = {
    "chat": {"id": 42, "type": "private"},
    "date": int(time.time()),
    "new_chat_member": {"status": "kicked"},
}

CASES = [
    Case(
        "text",
        "twilio",
        twilio_form("Héllo + 1 & more", ToCity=""),
        stored={"text": "Héllo + 1 & more", "channel": "twilio", "address": SENDER},
    ),
    Case("unknown fields", "twilio", twilio_form("hi", Novelty="1"), stored={"text": "hi"}),
    Case("NUL", "twilio", twilio_form("a\x00b"), stored={"text": "a\ufffdb"}),
    Case(
        "named sender", "twilio", twilio_form("Your balance is low", "Orange"), stored={"address": "Orange"}
    ),
    Case(
        "picture without words",
        "twilio",
        without(twilio_form("", NumMedia="1", MediaContentType0="image/jpeg"), "Body"),
        stored={"kind": "media", "attached": "image"},
    ),
    Case(
        "whatsapp",
        "twilio",
        twilio_form("hi", f"whatsapp:{SENDER}"),
        stored={"channel": "whatsapp", "address": SENDER},
    ),
    Case("whatsapp username", "twilio", twilio_form("hi", "whatsapp:US.1234"), stored={"address": "US.1234"}),
    Case(
        "whatsapp location",
        "twilio",
        twilio_form("", f"whatsapp:{SENDER}", Latitude="-1.28", Longitude="36.8"),
        stored={"kind": "location", "attached": "location"},
    ),
    Case("odd media count", "twilio", twilio_form("hi", NumMedia="many"), stored={"kind": "text"}),
    Case("no id", "twilio", without(twilio_form("hi"), "MessageSid"), 400, None),
    Case("no sender", "twilio", without(twilio_form("hi"), "From"), 400, None),
    Case("endless sender", "twilio", twilio_form("hi", "9" * 5000), 400, None),
    Case("report of an unknown reply", "twilio", twilio_form("", MessageStatus="delivered"), stored=None),
    Case("report with a new status", "twilio", twilio_form("", MessageStatus="teleported"), stored=None),
    Case("text", "telegram", telegram("Báwo ni"), stored={"text": "Báwo ni", "address": "telegram:42"}),
    Case(
        "wide chat id",
        "telegram",
        telegram("hi", chat=5_000_000_000),
        stored={"address": "telegram:5000000000"},
    ),
    Case(
        "caption",
        "telegram",
        telegram(caption="look", photo=[{"file_id": "f"}]),
        stored={"text": "look", "attached": "image"},
    ),
    Case("voice", "telegram", telegram(voice={"file_id": "f", "duration": 3}), stored={"attached": "audio"}),
    Case(
        "location",
        "telegram",
        telegram(location={"latitude": 6.5, "longitude": 3.4}),
        stored={"kind": "location"},
    ),
    Case("formatted", "telegram", telegram(rich_message=FORMATTED), stored={"text": "Help\nI feel unsafe"}),
    Case("poll", "telegram", telegram(poll={"id": "1"}), stored={"attached": "other"}),
    Case("command", "telegram", telegram("/help"), stored={"kind": "command"}),
    Case("command with words", "telegram", telegram("/help I am scared"), stored={"kind": "text"}),
    Case(
        "edit alone", "telegram", {"edited_message": telegram_message(7, "later")}, stored={"text": "later"}
    ),
    Case("block", "telegram", {"my_chat_member": BLOCKED}, stored={"kind": "command"}),
    Case("group", "telegram", {"message": telegram_message(7, "hi") | {"chat": GROUP}}, stored=None),
    Case("unknown kind", "telegram", {"message_reaction": {}}, stored=None),
    Case("no chat", "telegram", {"message": {"message_id": 1, "text": "hi"}}, 400, None),
    Case(
        "text",
        "africastalking",
        africastalking(linkId="0012"),
        stored={"text": "Niaje", "reply_token": "0012"},
    ),
    Case(
        "national number",
        "africastalking",
        africastalking(**{"from": "0700 000001"}),
        stored={"address": SENDER},
    ),
    Case(
        "number without plus",
        "africastalking",
        africastalking(**{"from": SENDER[1:]}),
        stored={"address": SENDER},
    ),
    Case("zoned date", "africastalking", africastalking(date="2026-05-03T06:04:45Z")),
    Case("unreadable date", "africastalking", africastalking(date="last Tuesday")),
    Case("no id", "africastalking", without(africastalking(), "id"), 400, None),
    Case(
        "text",
        "meta",
        meta_text("Héllo 🙂"),
        stored={"text": "Héllo 🙂", "channel": "meta", "address": SENDER},
    ),
    Case("username", "meta", meta_text("hi", None, from_user_id=USER_ID), stored={"address": USER_ID}),
    Case(
        "caption",
        "meta",
        meta("image", {"id": "1", "caption": "look"}),
        stored={"text": "look", "attached": "image"},
    ),
    Case("voice", "meta", meta("audio", {"id": "1", "voice": True}), stored={"attached": "audio"}),
    Case("odd media id", "meta", meta("image", {"id": "../me"}), stored={"attached": "other"}),
    Case(
        "location",
        "meta",
        meta("location", {"latitude": -1.28, "longitude": 36.8}),
        stored={"kind": "location"},
    ),
    Case("card", "meta", meta("contacts", [CARD]), stored={"attached": "contact"}),
    Case("template button", "meta", meta("button", {"text": "Yes", "payload": "1"}), stored={"text": "Yes"}),
    Case("menu button", "meta", meta("interactive", BUTTON), stored={"text": "Ndiyo", "kind": "text"}),
    Case("reaction", "meta", meta("reaction", {"emoji": "👍"}), stored={"kind": "reaction"}),
    Case("reaction taken back", "meta", meta("reaction", {"message_id": "wamid.1"}), stored=None),
    Case("edit alone", "meta", meta("edit", EDIT), stored={"text": "later"}),
    Case("deletion", "meta", meta("revoke", {"original_message_id": "wamid.1"}), stored=None),
    Case("poll", "meta", meta("unsupported", {"type": "poll_creation"}), stored={"attached": "other"}),
    Case("unreadable time", "meta", meta_text("hi", timestamp="soon"), stored={"text": "hi"}),
    Case("no sender", "meta", meta_text("hi", None), stored=None),
    Case("another number", "meta", meta_text("hi") | {"metadata": {"phone_number_id": "1"}}, stored=None),
    Case("unknown report", "meta", {"statuses": [{"id": "wamid.2", "status": "read"}]}, stored=None),
    Case("text", "android", android_text("Ẹ káàárọ̀"), stored={"text": "Ẹ káàárọ̀", "line": "SIM 1"}),
    Case("national number", "android", android_text("hi", "0700000001"), stored={"address": SENDER}),
    Case("named sender", "android", android_text("Low credit", "Safaricom"), stored={"address": "Safaricom"}),
    Case("unknown SIM", "android", android_text("hi", simNumber=None), stored={"line": "phone"}),
    Case("unreadable time", "android", android_text("hi", receivedAt="soon"), stored={"text": "hi"}),
    Case(
        "older app",
        "android",
        android_event("sms:received", message="hi", phoneNumber=SENDER),
        stored={"address": SENDER},
    ),
    Case(
        "MMS",
        "android",
        android_event("mms:received", sender=SENDER, subject=None),
        stored={"attached": "other"},
    ),
    Case("no sender", "android", android_event("sms:received", message="hi"), 400, None),
    Case("another program's report", "android", android_event("sms:sent", messageId="x"), stored=None),
    Case("unknown event", "android", android_event("app:started"), stored=None),
    Case("text", "kannel", kannel_text("é + 1 & 100%"), stored={"text": "é + 1 & 100%", "address": SENDER}),
    Case("Unicode", "kannel", kannel_text("ọ🙂".encode("utf-16-be"), Coding="2"), stored={"text": "ọ🙂"}),
    Case("half a letter", "kannel", kannel_text(b"\0a\xd8\x3d", Coding="2"), stored={"text": "a\ufffd"}),
    Case("data", "kannel", kannel_text("help", Coding="1"), stored={"text": "help", "attached": "other"}),
    Case("no words", "kannel", kannel_text(""), stored={"text": ""}),
    Case("no sender", "kannel", kannel_text("hi", None), 400, None),
]

STORED = """
    SELECT o.text, c.channel, c.line, a.address, m.kind, o.reply_token,
        CAST(o.attachments AS text) AS attached
    FROM messages m JOIN originals o ON o.message_id = m.id
    JOIN conversations c ON c.id = m.conversation_id JOIN addresses a ON a.contact_id = c.contact_id
    WHERE m.direction = 'in'
"""


async def deliver(line, case):
    if case.provider == "telegram":
        return await line.telegram(**case.payload)
    return await getattr(line, case.provider)(case.payload)


@pytest.mark.parametrize("provider", sorted({case.provider for case in CASES}))
async def test_each_payload_is_stored_once(start_line, provider):
    line = await start_line(gateways=GATEWAYS)
    await line.database.write(Profile(country="KE").save)

    for case in (case for case in CASES if case.provider == provider):
        statuses = [(await deliver(line, case)).status for _ in range(2)]

        assert statuses == [case.status] * 2, case.name
        rows = [row._asdict() for row in line.rows(STORED)]
        assert len(rows) == (0 if case.stored is None else 1), case.name
        for row in rows:
            row["attached"] = row["attached"] and json.loads(row["attached"])[0]["kind"]
            assert {name: row[name] for name in case.stored} == case.stored, case.name
        await line.database.write(forget_everyone)


def forget_everyone(session):
    for table in ("messages", "conversations", "contacts"):
        session.execute(text(f"DELETE FROM {table}"))


FORM = {"data": twilio_form("hi") | africastalking()}
FORGERIES = [
    ("POST", "/hooks/twilio", FORM),
    ("POST", "/hooks/twilio", FORM | {"headers": {"X-Twilio-Signature": "pHnpuz0g/a2mocQibjTvBHYxwsM="}}),
    ("POST", "/hooks/twilio", FORM | {"headers": {"X-Twilio-Signature": "é"}}),
    ("POST", "/hooks/telegram", FORM),
    ("POST", "/hooks/telegram", FORM | {"headers": {"X-Telegram-Bot-Api-Secret-Token": "é"}}),
    ("POST", "/hooks/africastalking/guess/messages", FORM),
    ("POST", "/hooks/meta", FORM),
    ("POST", "/hooks/meta", meta_request(meta_text("hi"), secret="guess")),
    (
        "POST",
        "/hooks/meta",
        meta_request(meta_text("hi")) | {"data": meta_request(meta_text("changed"))["data"]},
    ),
    ("GET", "/hooks/meta?hub.verify_token=é&hub.challenge=1", {}),
    ("POST", "/hooks/android", FORM),
    ("POST", "/hooks/android", FORM | {"headers": {"X-Signature": "é", "X-Timestamp": "é"}}),
    ("POST", "/hooks/android", android_request(android_text("hi"), key="guess")),
    ("POST", "/hooks/kannel", FORM),
    ("POST", "/hooks/kannel", kannel_request(kannel_text("hi"), password="guess")),
    ("GET", "/hooks/kannel/reports?reply=oletalk-1-000000000000&key=guess&status=1", {}),
]


@pytest.mark.sqlite_only
async def test_a_forged_request_is_refused(start_line):
    line = await start_line(gateways=GATEWAYS)

    for method, path, request in FORGERIES:
        assert (await line.http.request(method, path, **request)).status == 403, (path, request)

    assert not line.rows(STORED)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("body", "status"),
    [(b"not json", 400), (b"[]", 400), (b"[" * 100_000, 400), (b"\xff", 400), (b" " * 2**21, 413)],
    ids=["words", "list", "deep", "not UTF-8", "huge"],
)
async def test_a_broken_body_is_refused_and_the_line_stays_up(line, body, status):
    secret = line.providers.settings()["telegram_webhook_secret"]
    response = await line.http.post(
        "/hooks/telegram", data=io.BytesIO(body), headers={"X-Telegram-Bot-Api-Secret-Token": secret}
    )

    assert response.status == status
    assert await line.sms("still here")


@pytest.mark.sqlite_only
async def test_the_signature_covers_the_public_url_with_its_escapes(start_line):
    line = await start_line(public_url="https://line.example.org/base")
    form, path = twilio_form("hi"), "/hooks/twilio?via=a%2Fb"

    async def status_when_signed_for(url):
        response = await line.http.post(
            URL(path, encoded=True), data=form, headers=twilio_signature(url, form)
        )
        return response.status

    assert await status_when_signed_for(f"https://line.example.org/base{path}") == 200
    assert await status_when_signed_for(f"https://line.example.org:443/base{path}") == 200
    assert await status_when_signed_for(line.url + path) == 403


@pytest.mark.sqlite_only
async def test_media_comes_through_the_server(start_line):
    line = await start_line(gateways=["meta"])
    await line.meta(meta("image", {"id": "1", "url": "https://elsewhere.invalid/1"}))
    await line.sms("", NumMedia="1", MediaContentType0="image/png", MediaUrl0="https://elsewhere.invalid/1")
    await line.telegram(**telegram(photo=[{"file_id": "f"}]))

    for row in line.rows(STORED):
        reference = json.loads(row.attached)[0]["reference"]
        assert await line.app[LINE].channels[row.channel].fetch(reference) == ("image/png", PICTURE)
    assert len(line.rows(STORED)) == 3


@pytest.mark.sqlite_only
async def test_each_channel_says_which_addresses_reach_a_person(start_line):
    line = await start_line(gateways=GATEWAYS)
    addresses = [SENDER, "KE.10000000000000000001", "20880", "Orange", "telegram:42", "telegram:-1001"]

    reached = {
        name: list(filter(channel.reaches_a_person, addresses))
        for name, channel in line.app[LINE].channels.items()
    }

    assert reached == {
        "twilio": [SENDER],
        "whatsapp": [SENDER, "KE.10000000000000000001"],
        "africastalking": [SENDER],
        "telegram": ["telegram:42"],
        "meta": [SENDER, USER_ID],
        "android": [SENDER],
        "kannel": [SENDER],
    }
