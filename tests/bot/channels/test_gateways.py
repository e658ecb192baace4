"""Meta, the Android app and Kannel: what each is sent, what its refusals and reports mean, and its check."""

import io
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from bot.app import PROVIDERS
from bot.channels import android
from bot.line import LINE
from models.base import now
from models.log import Conversation
from models.outbox import Reply
from services.channels import MessageTemplate, Outcome, Outgoing, SendFailure
from services.language.errors import Refusal
from services.outbox import pauses, sender
from tests import broadcasts
from tests.fakes import gateways
from tests.fakes.gateways import (
    GATEWAYS,
    META_NUMBER_ID,
    USER_ID,
    android_event,
    android_text,
    kannel_text,
    meta_error,
    meta_message,
    meta_request,
    meta_text,
)
from tests.fakes.providers import HANG
from tests.harness import SENDER, eventually
from tests.ports import free_port

REFUSALS = [
    ("meta", meta_error(401, 190), Outcome.PAUSE),
    ("meta", meta_error(400, 131042), Outcome.PAUSE),
    ("meta", meta_error(400, 130429), Outcome.RETRY),
    ("meta", meta_error(500, 131016), Outcome.RETRY),
    ("meta", meta_error(400, 131047), Outcome.FAILED),
    ("meta", meta_error(404, 132001), Outcome.FAILED),
    ("meta", meta_error(400, 999), Outcome.FAILED),
    ("meta", meta_error(500, 131000), Outcome.UNKNOWN),
    ("android", (400, {"message": f"Invalid number {SENDER}"}), Outcome.FAILED),
    ("android", (401, ""), Outcome.PAUSE),
    ("android", (503, {}), Outcome.RETRY),
    ("android", (502, ""), Outcome.UNKNOWN),
    ("kannel", (403, "Authorization failed for sendsms"), Outcome.PAUSE),
    ("kannel", (403, "Not routable. Do not try again."), Outcome.FAILED),
    ("kannel", (503, "Temporal failure, try again later."), Outcome.RETRY),
    ("kannel", (500, "Sending failed."), Outcome.UNKNOWN),
]


@pytest.fixture
async def line(start_line):
    return await start_line(gateways=GATEWAYS)


def outgoing(number=1):
    return Outgoing(number, 1, SENDER, META_NUMBER_ID, "Karibu", None, now() + timedelta(hours=1))


async def text_on_each(line, words="hello"):
    assert (await line.meta(meta_text(words))).ok
    assert (await line.android(android_text(words, simNumber=2))).ok
    assert (await line.kannel(kannel_text(words))).ok


async def test_one_number_on_every_channel_is_one_contact_whose_stop_holds_on_all(line):
    await line.sms("hello")
    await text_on_each(line)

    await line.android(android_text("STOP", simNumber=2))

    assert line.value("SELECT count(*) FROM contacts") == 1
    assert [(await line.reply(conversation)).status for conversation in (1, 2, 3, 4)] == [409] * 4
    assert line.value("SELECT blocked_on FROM contacts") is None  # none of the three blocks by itself


async def test_a_reply_goes_back_the_way_it_came_and_its_report_is_recorded(line):
    await text_on_each(line)
    for conversation in (1, 2, 3):
        await line.reply(conversation, "Ẹ káàárọ̀")
    await eventually(lambda: line.outgoing() == ["sent"] * 3)

    sent = {each.provider: each for each in line.providers.sent}
    assert {(each.to, each.text) for each in sent.values()} == {(SENDER, "Ẹ káàárọ̀")}
    assert (sent["android"].form["simNumber"], sent["android"].form["priority"]) == (2, 100)
    assert 3500 < sent["android"].form["ttl"] <= 3600
    assert [sent["kannel"].form[f"X-Kannel-{name}"] for name in ("From", "Coding", "Validity")] == [
        "20880",
        "2",
        "60",
    ]
    for each in sent.values():
        await gateways.report(line, each, delivered=True)
    assert line.outgoing() == ["delivered"] * 3
    ids = " ".join(line.column("SELECT provider_id FROM messages"))
    assert "wamid" not in ids  # which would hold the number


async def test_a_report_settles_a_send_whose_answer_never_came(line, monkeypatch):
    monkeypatch.setattr(sender, "SEND_SECONDS", 0.3)
    await text_on_each(line)
    for conversation, name in enumerate(GATEWAYS, start=1):
        line.providers.answers[name].append(HANG)
        await line.reply(conversation)
    await eventually(lambda: line.outgoing() == ["unknown"] * 3 and len(line.providers.sent) == 3)

    for sent in line.providers.sent:
        await gateways.report(line, sent, delivered=False)

    assert line.outgoing() == ["failed"] * 3
    assert all(line.column("SELECT problem FROM replies"))


@pytest.mark.sqlite_only
async def test_each_refusal_has_its_outcome_and_quotes_no_number(line):
    for name, answer, outcome in REFUSALS:
        line.providers.answers[name].append(answer)

        with pytest.raises(SendFailure) as refused:
            await line.app[LINE].channels[name].send(outgoing())

        assert (refused.value.outcome, "2547" in refused.value.reason) == (outcome, False), answer


@pytest.mark.sqlite_only
async def test_one_that_is_out_of_reach_is_tried_again_and_named_by_its_check(start_line):
    nowhere = f"http://127.0.0.1:{free_port()}"
    line = await start_line(gateways=GATEWAYS, **{f"{name}_api_url": nowhere for name in GATEWAYS})

    for channel in map(line.app[LINE].channels.get, GATEWAYS):
        with pytest.raises(SendFailure) as refused:
            await channel.send(outgoing())
        assert refused.value.outcome == Outcome.RETRY
        with pytest.raises(Refusal, match="does not answer"):
            await channel.check()


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "wrong",
    [
        {
            "meta_access_token": "guess",
            "android_password": "guess",
            "kannel_password": "guessGuessGuessGuess",
        },
        {"meta_app_secret": "guess"},
    ],
)
async def test_the_check_names_a_wrong_secret(start_line, wrong):
    line = await start_line(gateways=GATEWAYS, **wrong)

    for setting in wrong:
        with pytest.raises(Refusal, match=setting.upper()):
            await line.app[LINE].channels[setting.partition("_")[0]].check()


@pytest.mark.sqlite_only
async def test_the_checks_give_meta_its_token_and_set_up_the_phone_once(line):
    meta, phone = (p for p in line.app[PROVIDERS] if p.name in ("meta", "android"))

    token = (await meta.check())[-1].split()[-1]
    for _ in range(2):
        await phone.check()

    handshake = await line.http.get(
        "/hooks/meta", params={"hub.verify_token": token, "hub.challenge": "<b>7"}
    )
    assert (await handshake.text(), handshake.content_type) == ("<b>7", "text/plain")
    hooks = line.providers.gateways.android_webhooks.values()
    assert sorted(event for event, url in hooks if url == f"{line.url}/hooks/android") == [
        "mms:received", "sms:delivered", "sms:failed", "sms:received", "sms:sent", "system:ping",
    ]  # fmt: skip
    assert line.providers.gateways.android_settings["ping"] == {"interval_seconds": android.PING_SECONDS}


@pytest.mark.sqlite_only
async def test_meta_is_sent_templates_and_user_ids_in_its_own_shapes(line):
    template = MessageTemplate("invitation", "sw", ("Ijumaa",))

    await line.app[LINE].channels["meta"].send(replace(outgoing(), to=USER_ID, template=template))

    [form] = (sent.form for sent in line.providers.sent)
    assert (form["recipient"], "to" in form, form["type"]) == (USER_ID, False, "template")
    assert form["template"] == {
        "name": "invitation",
        "language": {"code": "sw"},
        "components": [{"type": "body", "parameters": [{"type": "text", "text": "Ijumaa"}]}],
    }
    with pytest.raises(SendFailure, match="language"):
        await (
            line.app[LINE].channels["meta"].send(replace(outgoing(), template=MessageTemplate("invitation")))
        )


async def test_a_whatsapp_user_is_followed_through_a_hidden_number_and_a_new_id(line):
    change = {"type": "user_changed_user_id", "user_id": "KE.2", "previous_user_id": USER_ID}
    await line.meta(meta_text("with my number", from_user_id=USER_ID))
    await line.meta(meta_text("without", None, from_user_id=USER_ID))

    await line.meta({"messages": [meta_message("system", change, None)]})

    assert line.value("SELECT count(*) FROM conversations") == 1
    await line.reply(1)
    assert (await eventually(lambda: line.providers.sent))[0].to == "KE.2"


async def test_whatsapps_own_stop_button_opts_out(line):
    await line.meta(meta_text("hello"))

    await line.meta(
        {"user_preferences": [{"wa_id": SENDER[1:], "category": "marketing_messages", "value": "stop"}]}
    )

    assert (await line.reply(1)).status == 409


@pytest.mark.sqlite_only
async def test_a_large_batch_is_stored_in_order_and_one_past_the_limit_is_refused(line):
    words = [f"no. {number} " + "a " * 400 for number in range(200)]

    assert (await line.http.post("/hooks/meta", **meta_request(*map(meta_text, words)))).ok

    assert line.column("SELECT text FROM originals ORDER BY message_id") == words
    request = meta_request(meta_text("a" * 3 * 2**20))
    assert (
        await line.http.post("/hooks/meta", **request | {"data": io.BytesIO(request["data"])})
    ).status == 413


@pytest.mark.sqlite_only
async def test_the_phone_tells_texts_apart_by_more_than_its_own_id_and_sends_a_reply_once(line):
    first, old = android_text("yes"), android_text("yes", receivedAt="2011-01-01T00:00:00.000+03:00")
    resent = android_event("sms:received", **first["payload"])

    for event in (first, resent, old, android_text("yes", "+254700000002")):
        await line.android(event)
    reply = outgoing()
    ids = [await line.app[LINE].channels["android"].send(each) for each in (reply, reply, outgoing())]

    assert line.value("SELECT count(*) FROM messages WHERE created_at > '2020'") == 3
    assert [sent.id for sent in line.providers.sent] == ids[1:]  # the last stands for a restored line's reply


@pytest.mark.sqlite_only
async def test_a_reply_to_many_does_not_jump_the_phones_queue(line):
    await line.android(android_text("hello"))
    await line.database.write(pauses.pause, "android", "", retry=False)
    await line.reply(1)
    await line.database.write(lambda session: session.execute(update(Reply).values(in_bulk=True)))
    await line.analyse(masking=False)

    await line.database.write(pauses.resume, None)

    assert (await eventually(lambda: line.providers.sent))[0].form["priority"] == 0


@pytest.mark.sqlite_only
async def test_a_broadcast_goes_on_each_and_as_a_template_once_metas_window_has_closed(line):
    broadcasts.set_rules(line.database)
    for person, (name, own) in enumerate(zip(GATEWAYS, (META_NUMBER_ID, "SIM 1", "20880"), strict=True)):
        broadcasts.add_people(line.database, [person], name, own)
    long_ago = update(Conversation).values(last_heard_at=now() - timedelta(days=2))
    await line.database.write(lambda session: session.execute(long_ago))
    template = {"template_name": "invitation", "template_language": "en", "template_text": "Join us."}

    await broadcasts.send(line, await line.console("moderator"), **template)

    sent = {each.provider: each for each in line.providers.sent}
    assert sent["meta"].form["template"]["name"] == "invitation"
    assert sent["android"].form["priority"] == 0
    for name in GATEWAYS:
        await gateways.report(line, sent[name], delivered=True)
    assert line.outgoing() == ["delivered"] * 3
