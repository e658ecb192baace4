"""Which numbers' missed texts are fetched from a provider's list, and from how far back."""

from datetime import timedelta

import pytest
from sqlalchemy.orm import Session

from bot.app import PROVIDERS
from models.base import now
from models.outbox import Watermark
from services.core.preferences import Identity
from services.intake.reconciliation import reconcile
from tests.harness import LINE_NUMBER, SENDER, eventually

NEW_NUMBER, ANOTHER_APPS = "+15005550007", "+15005550099"


@pytest.fixture(autouse=True)
def a_month_old(database):
    database.transact(Identity(created_at=now() - timedelta(days=30)).save)


def list_at_africastalking(providers, short_code, text, ago=timedelta(0)):
    entry = {"from": SENDER, "to": short_code, "text": text, "date": (now() - ago).isoformat()}
    providers.africastalking_list.append(entry | {"id": len(providers.africastalking_list) + 1})


async def texts_after_reconciling(line):
    for provider in line.app[PROVIDERS]:
        if provider.name != "telegram":
            await reconcile(line.database, provider)
    return set(line.column("SELECT text FROM messages"))


@pytest.mark.sqlite_only
async def test_a_twilio_number_that_points_here_is_read_before_any_text_gets_through(start_line, providers):
    providers.twilio_webhooks = {
        LINE_NUMBER: "https://line.example.org/hooks/twilio#rc=3",
        ANOTHER_APPS: "https://shop.example.org/hooks/twilio",
        NEW_NUMBER: None,
    }
    for position, number in enumerate(providers.twilio_webhooks):
        providers.list_at_twilio(f"SM{position}", SENDER, number, "ours" if number == LINE_NUMBER else "not")

    line = await start_line(public_url="https://line.example.org")

    assert await eventually(lambda: line.column("SELECT text FROM messages")) == ["ours"]


@pytest.mark.sqlite_only
async def test_named_numbers_are_read_at_once_and_no_others_are(start_line, providers):
    line = await start_line(twilio_numbers=f"whatsapp:{NEW_NUMBER}", africastalking_numbers="20880, 20881")
    await line.sms("before the number was handed over")
    providers.list_at_twilio("SM1", SENDER, LINE_NUMBER, "after it was handed over")
    providers.list_at_twilio("SM2", f"whatsapp:{SENDER}", f"whatsapp:{NEW_NUMBER}", "by WhatsApp")
    list_at_africastalking(providers, "20881", "to the short code")
    list_at_africastalking(providers, "30000", "to another app")

    expected = {"before the number was handed over", "by WhatsApp", "to the short code"}
    assert await texts_after_reconciling(line) == expected
    assert "20881: checked for missed" in await (await (await line.console()).get("/admin/channels")).text()


async def test_a_number_is_read_back_a_week_once_it_proves_to_be_the_lines(line, providers):
    await line.sms("old number")
    await line.africastalking({"id": "a", "from": SENDER, "to": "20880", "text": "old code"})
    for days, text in ((20, "long before"), (2, "missed")):
        providers.list_at_twilio(f"SM{days}", SENDER, NEW_NUMBER, text, at=now() - timedelta(days=days))
        list_at_africastalking(providers, "20881", f"{text} too", timedelta(days=days))
    providers.list_at_twilio("SM9", SENDER, ANOTHER_APPS, "another app's")
    assert await texts_after_reconciling(line) == {"old number", "old code"}

    await line.sms("new number", To=NEW_NUMBER)
    await line.africastalking({"id": "b", "from": SENDER, "to": "20881", "text": "new code"})

    expected = {"old number", "old code", "new number", "new code", "missed", "missed too"}
    assert await texts_after_reconciling(line) == expected


async def test_texts_missed_while_the_clock_was_fast_are_still_found(line, providers):
    await line.sms("heard")
    fast = Watermark(channel="twilio", line=LINE_NUMBER, checked_until=now() + timedelta(hours=2))
    await line.database.write(Session.merge, fast)
    providers.list_at_twilio("SM1", SENDER, LINE_NUMBER, "missed")

    assert await texts_after_reconciling(line) == {"heard", "missed"}
