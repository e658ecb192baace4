"""`oletalk test-text`, beside a running line, with a played phone."""

import asyncio
import re
from itertools import count

import pytest

from services.operations import round_trip
from tests.commands import oletalk, shown
from tests.fakes import gateways
from tests.fakes.gateways import GATEWAYS, android_text, kannel_text, meta_text
from tests.harness import LINE_NUMBER, SENDER, eventually, telegram_message

CODE = "123456"


@pytest.fixture
async def line(start_line, monkeypatch):
    line = await start_line(gateways=GATEWAYS)
    numbers = {"twilio_numbers": LINE_NUMBER, "africastalking_numbers": "20880"}
    for name, value in (line.providers.settings(*GATEWAYS) | numbers).items():
        monkeypatch.setenv(f"OLETALK_{name.upper()}", str(value))
    monkeypatch.setattr(round_trip, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(round_trip, "new_code", lambda: CODE)
    await line.kannel(kannel_text("hello", "254700000009"))
    await line.reply(1)
    await eventually(lambda: line.outgoing() == ["sent"])  # so the line has started its work
    line.providers.sent.clear()
    return line


async def write(line, provider, words, number):
    match provider:
        case "twilio":
            await line.sms(words)
        case "africastalking":
            await line.africastalking({"id": f"at-{number}", "from": SENDER, "to": "20880", "text": words})
        case "telegram":
            await line.telegram(message=telegram_message(number, words))
        case _:
            text = {"meta": meta_text, "android": android_text, "kannel": kannel_text}[provider]
            await getattr(line, provider)(text(words))


async def report(line, sent, *, delivered=True):
    if sent.provider == "twilio":
        await line.providers.report_from_twilio(sent, "delivered")
    elif sent.provider == "africastalking":
        await line.africastalking({"id": sent.id, "status": "Success"}, "reports")
    elif sent.provider in GATEWAYS:
        await gateways.report(line, sent, delivered=delivered)


async def test_each_provider_is_followed_to_its_report_and_the_answer(line):
    command = asyncio.create_task(asyncio.to_thread(oletalk, f"test-text {SENDER} --wait 60"))
    numbers = count(1)

    async def all_have_sent():
        """The line cannot write first on these three, and the test cannot see when it starts to listen."""
        await line.android(android_text(f"my pin is {CODE}", "+254700000008"))
        for provider in {"telegram", "meta", "android"} - {sent.provider for sent in line.providers.sent}:
            await write(line, provider, CODE, next(numbers))
        await asyncio.sleep(0.2)
        return len(line.providers.sent) == 6

    await eventually(all_have_sent)
    for sent in line.providers.sent:
        await report(line, sent)
        await write(line, sent.provider, "got it", next(numbers))

    result = await command
    assert result.exit_code == 0, result.output
    assert {sent.to for sent in line.providers.sent} == {SENDER, "42"}
    assert len(re.findall(r"ok +\w+: Your answer reached the line", result.output)) == 6
    assert len(re.findall(r"ok +\w+: The delivery report came", result.output)) == 5  # Telegram has none
    assert "Left out whatsapp" in result.output


@pytest.mark.sqlite_only
async def test_it_says_at_which_step_it_stopped(line):
    async def stopped(channel, wait=0.1):
        return re.findall(
            r"FIX +\w+: (.*)", await shown(f"test-text {SENDER} --channel {channel} --wait {wait}")
        )

    first, why = await stopped("android")
    assert first.startswith("Your message did not reach the line.")
    assert "has not called the line yet" in why

    command = asyncio.create_task(stopped("kannel", 60))
    await report(line, (await eventually(lambda: line.providers.sent))[0], delivered=False)
    assert await command == [
        "The provider reports that the text was not delivered. The carrier did not deliver it."
    ]

    silences = sorted(finding.partition(".")[0] for finding in await stopped("twilio"))
    assert silences == ["No answer reached the line", "No delivery report came"]

    line.providers.africastalking_balance = 0
    assert await stopped("africastalking", 60) == [
        "The text did not go out. The Africa's Talking account is out of credit."
    ]
    assert line.outgoing()[-1] == "cancelled"

    desk = await line.console()
    for conversation in line.column("SELECT id FROM conversations"):  # some hold only the line's own text
        assert (await desk.get(f"/inbox/{conversation}")).ok

    await line.sms("STOP")
    assert await stopped("kannel") == ["This number has opted out. Send START from it, and try again."]
    assert "The channels that are set up: twilio" in await shown(f"test-text {SENDER} --channel pigeon")
    assert "with its country code" in await shown("test-text 20880")
    await line.stop()
    assert "The line is not running" in await shown(f"test-text {SENDER}")
