"""What is typed ends up in a box, and what one key does can be taken back."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.harness import eventually

pytestmark = pytest.mark.sqlite_only

STANDING = """SELECT state, since, urgent, assignee_id, (SELECT count(*) FROM danger_flags)
    FROM conversations ORDER BY id"""
SENTENCE = "everyone can just ask"  # nearly every letter is a shortcut


async def hold_back(page, pattern):
    """Requests to these addresses wait until the event is set."""
    released = asyncio.Event()

    async def wait(route):
        await released.wait()
        await route.continue_()

    await page.route(pattern, wait)
    return released


async def test_stray_letters_go_into_the_reply(line, visit):
    await line.sms("is the clinic open", "+254700000001")
    await line.sms("another question", "+254700000002")
    before = line.rows(STANDING)
    page = await visit(line, "/inbox")
    box, keys = page.get_by_label("Your reply"), page.keyboard

    drawn = await hold_back(page, "**/thread?*")
    await page.locator(".rows a").first.click()
    await keys.type("karibu, ever")
    drawn.set()
    await expect(box).to_have_value("karibu, ever")
    await keys.type("yone.")

    for presses in (["Escape", "Tab"], ["Escape", *["Tab"] * 4], ["Shift+Tab"]):
        await box.fill("Yes:")
        await expect(page.locator(".words button").first).to_be_visible()
        for key in presses:
            await keys.press(key)
        await expect(box).not_to_be_focused()
        await keys.type(f" {SENTENCE}")
        await expect(box).to_have_value(f"Yes: {SENTENCE}")

    for begun in (SENTENCE, "Come at two", "hello there"):
        await box.fill("")
        await keys.press("Escape")
        await page.evaluate(  # in one go, so that a busy machine cannot put a pause between the first two
            "keys => keys.forEach(key => document.activeElement.dispatchEvent(new KeyboardEvent("
            "'keydown', {key, shiftKey: key < 'a', bubbles: true, cancelable: true})))",
            list(begun[: 2 if begun == SENTENCE else 1]),
        )
        await keys.type(begun[2 if begun == SENTENCE else 1 :])
        await expect(box).to_have_value(begun)

    await keys.press("Alt+q")
    await expect(page.locator("#notice")).to_contain_text("would not save an SMS")
    await expect(box).to_have_value("hello there")
    assert line.rows(STANDING) == before

    await page.get_by_label("Private note").fill("half a note")
    for row in (1, 0):
        await page.locator(".rows a").nth(row).click()
        await expect(page.get_by_label("Private note")).to_have_value("" if row else "half a note")


async def test_nothing_typed_is_dropped_on_a_slow_link(line, visit):
    page = await visit(line, f"/inbox/{await line.sms('when can i come to see you')}")
    keys, answered = page.keyboard, await hold_back(page, "**/hints")

    await page.get_by_label("Your reply").click()
    for words in ("See you tomorr", "at the hospit"):
        await keys.type(words)
        await keys.press("Tab")
    await keys.press("Enter")
    taken = await hold_back(page, "**/replies")
    answered.set()
    await expect(page.get_by_label("Your reply")).not_to_be_editable()
    await keys.type("Bring your card")
    taken.set()

    await expect(page.get_by_label("Your reply")).to_have_value("Bring your card")
    [sent] = await eventually(lambda: line.providers.sent)
    assert sent.text.strip() == "See you tomorrow at the hospital"


async def test_what_one_key_does_is_said_and_can_be_undone(line, visit):
    first, _ = await line.sms("hello", "+254700000001"), await line.sms("hello", "+254700000002")
    await line.reply(first)
    await line.console("moderator", "Zuri")
    before = line.rows(STANDING)
    page = await visit(line, f"/inbox/{first}", name="me")
    keys, done = page.keyboard, page.locator("#done")

    for presses, said in [
        (["e"], "Closed"),
        (["u"], "as urgent"),
        (["c"], "Claimed"),
        (["a", "End", "Tab"], "to Zuri"),
    ]:
        await page.locator("#thread-title").click()
        for key in presses:
            await keys.press(key)
        await expect(done).to_contain_text(said)
        await page.locator("#thread-title").click()
        await keys.press("z")
        await expect(done).to_be_hidden()
        await expect(page.locator("#notice")).to_have_text("Undone.")
        await expect(page.locator("#thread-title p")).to_have_text(re.compile(r"^\s*Answered"))
        await expect(page.locator("#claim")).to_have_text("Claim")
        assert line.rows(STANDING) == before

    await page.get_by_role("button", name="Close", exact=True).click()
    await page.locator(".rows a").last.click()
    await page.get_by_role("button", name="Undo").click()
    await eventually(lambda: line.rows(STANDING) == before)
