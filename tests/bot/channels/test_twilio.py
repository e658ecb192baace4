"""The keywords that Twilio acts on by itself, the ids that it gives for one person, and its templates."""

import json

import pytest

from bot.line import LINE
from models.base import now
from services.channels import MessageTemplate, Outgoing
from tests.harness import LINE_NUMBER, SENDER, eventually

DANGER = "he is going to kill me help"


def standing(line):
    [(opted_out_at, blocked_on)] = line.rows("SELECT opted_out_at, blocked_on FROM contacts")
    return opted_out_at is not None, blocked_on


async def test_yes_lifts_twilios_block_but_not_the_request_to_stop(line):
    await line.sms("STOP")
    assert standing(line) == (True, "twilio")

    await line.sms("Yes")

    assert standing(line) == (True, None)
    await line.reply(await line.sms(DANGER))
    await eventually(lambda: line.outgoing() == ["sent"])


async def test_an_ordinary_yes_is_an_ordinary_message(line):
    await line.sms("yes")

    assert line.column("SELECT kind FROM messages") == ["text"]
    assert line.column("SELECT state FROM conversations") == ["waiting"]
    assert not line.rows("SELECT 1 FROM consent_changes")


async def test_a_messaging_services_yes_lifts_no_more_than_the_block(line):
    await line.sms("STOP", OptOutType="STOP")

    await line.sms("yes", OptOutType="START")

    assert standing(line) == (True, None)


@pytest.mark.parametrize(
    ("fields", "blocked_on"), [({}, None), ({"OptOutType": "STOP"}, "twilio")], ids=["alone", "in a service"]
)
async def test_a_short_code_is_blocked_only_when_twilio_says_so(line, fields, blocked_on):
    await line.sms("CANCEL", To="20880", **fields)

    assert standing(line) == (True, blocked_on)
    await line.reply(await line.sms(DANGER, To="20880"))
    await eventually(lambda: line.outgoing() == ["failed" if blocked_on else "sent"])


@pytest.mark.parametrize("user_id", ["KE.10000000000000000001", "whatsapp:KE.10000000000000000001"])
async def test_a_user_id_beside_a_number_is_the_same_person_when_it_comes_alone(line, user_id):
    await line.sms("hello", f"whatsapp:{SENDER}", ExternalUserId=user_id)

    await line.sms("again", "whatsapp:KE.10000000000000000001")

    assert line.value("SELECT count(*) FROM contacts") == 1


async def test_a_template_goes_in_place_of_the_text_on_whatsapp_alone(line):
    template = MessageTemplate("HX" + "0" * 32, variables=("Friday", 'the "big" hall'))
    reply = Outgoing(1, 1, SENDER, LINE_NUMBER, "Come on Friday", None, now(), template)

    for name in ("whatsapp", "twilio"):
        await line.app[LINE].channels[name].send(reply)

    whatsapp, sms = line.providers.sent
    assert (whatsapp.text, whatsapp.form["ContentSid"]) == (None, template.name)
    assert json.loads(whatsapp.form["ContentVariables"]) == {"1": "Friday", "2": 'the "big" hall'}
    assert sms.text == "Come on Friday"
    assert "ContentSid" not in sms.form
