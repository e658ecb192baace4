import re

import pytest
from playwright.async_api import expect

from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content
from tests.harness import eventually

pytestmark = pytest.mark.sqlite_only


async def test_a_reply_is_written_and_sent_from_the_keyboard_alone(line, visit):
    await line.sms("the price of cement went up again this month")
    await line.analyse()
    page = await visit(line, "/inbox")
    box, keys = page.get_by_label("Your reply"), page.keyboard

    await keys.press("j")
    await expect(page.locator(".suggestion")).to_have_count(3)
    offers = await page.locator(".suggestion .said").all_inner_texts()
    await keys.press("1")
    await expect(box).to_have_value(offers[0])
    await keys.press("Alt+3")
    await expect(box).to_have_value(offers[2])

    await keys.press("Control+a")
    await keys.type("See you tomorr")
    await keys.press("Tab")
    await expect(box).to_have_value("See you tomorrow ")
    await expect(page.locator(".cost")).to_have_text("1 SMS · GSM-7 · 143 left")
    await keys.press("ArrowDown")
    second = await page.locator(".words button").nth(1).inner_text()
    await keys.press("Tab")
    await expect(box).to_have_value(f"See you tomorrow {second} ")
    await keys.press("Escape")
    await keys.press("Tab")
    await expect(page.get_by_role("button", name="Saved", exact=True)).to_be_focused()

    await box.fill("Thank you very mu")
    await expect(page.locator(".continuation")).to_have_text(re.compile("^ch"))
    await keys.press("ArrowRight")
    await expect(box).to_have_value(re.compile("^Thank you very much"))

    await box.fill("E se pupo, mo dupe")
    await keys.press("Alt+m")
    await expect(box).to_have_value(re.compile("dúpẹ́"))

    await box.fill("a" * 100 + "’")
    await expect(page.locator(".cost")).to_contain_text("2 SMS · UCS-2")
    await expect(page.get_by_role("button", name="Use plain ones")).to_be_visible()
    await keys.press("Alt+q")
    await expect(box).to_have_value("a" * 100 + "'")
    await expect(page.locator(".cost")).to_contain_text("1 SMS · GSM-7")

    hours = Content(title="Hours", wordings={"eng": "The clinic opens at eight."})
    hours_id = line.database.transact(lambda session: catalogue.save(session, hours))
    await box.fill("Hello.")
    await keys.press("Shift+Enter")
    await keys.press("Alt+0")
    await keys.type("clinic\n")
    await expect(box).to_have_value("Hello.\nThe clinic opens at eight.")
    await keys.press("Enter")
    await expect(page.locator(".entry.out .status")).to_have_text("Sent")
    await expect(box).to_have_value("")
    assert [sent.text for sent in line.providers.sent] == ["Hello.\nThe clinic opens at eight."]
    assert line.rows("SELECT taken_id, outcome FROM suggestion_uses") == [(hours_id, "edited")]


async def test_a_draft_survives_a_weak_connection_and_goes_once(line, visit):
    conversation = await line.sms("hello")
    page = await visit(line, f"/inbox/{conversation}", phone=True)
    box, send = page.get_by_label("Your reply"), page.get_by_role("button", name="Send")

    await page.context.set_offline(True)
    await box.fill("We are listening.")
    await send.click()
    await expect(page.locator(".problem")).to_contain_text("Your reply is kept")
    await expect(page.locator("#connection")).to_be_visible()
    await page.context.set_offline(False)
    await page.reload()
    await expect(box).to_have_value("We are listening.")

    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    await page.route("**/replies", lose_the_answer, times=1)
    await send.click()
    await expect(page.locator(".problem")).to_be_visible()
    await page.reload()
    await send.dblclick()
    await expect(box).to_have_value("")
    await eventually(lambda: line.outgoing() == ["sent"])

    await page.reload()
    await expect(box).to_have_value("")
    await box.fill("We are listening.")
    await send.click()
    await eventually(lambda: line.outgoing() == ["sent", "sent"])
