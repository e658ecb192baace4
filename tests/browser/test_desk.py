import asyncio
from urllib.parse import quote

import pytest
from playwright.async_api import expect

from bot.line import LINE
from services.channels import Inbound
from services.questions.editing import add_question
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content
from tests.harness import LINE_NUMBER, eventually, telegram_message

pytestmark = pytest.mark.sqlite_only

MARKUP = "\"'></textarea><i class=hostile>x"
ROW_POSITIONS = "rows => rows.map(row => [row.id, row.getBoundingClientRect().top])"
FITS_THE_SCREEN = "document.documentElement.scrollWidth <= innerWidth"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def test_two_moderators_on_two_servers_never_answer_twice(start_line, visit):
    line, other_server = await start_line(), await start_line()
    conversation = await line.sms("is the clinic open today")
    first = await visit(line, f"/inbox/{conversation}", name="first")
    second = await visit(other_server, f"/inbox/{conversation}", name="second")
    second.on("dialog", lambda dialog: dialog.accept())

    await first.get_by_label("Your reply").fill("Yes, until four.")
    await expect(second.locator("#held")).to_contain_text("first has claimed")
    await expect(second.locator(".rows")).to_contain_text("first has this")
    await second.get_by_label("Your reply").fill("It is open.")
    await button(second, "Send").click()
    await expect(second.locator(".problem")).to_contain_text("first has claimed")

    await button(second, "Take over").click()
    await expect(button(second, "Release")).to_be_visible()
    await button(second, "Send").click()
    await expect(first.locator(".entry.out")).to_contain_text("It is open.")
    await button(first, "Send").click()
    await expect(first.locator(".stop")).to_contain_text("second has replied in the meantime")
    await expect(first.get_by_label("Your reply")).to_have_value("Yes, until four.")
    await eventually(lambda: line.outgoing() == ["sent"])

    await button(first, "I have read it: send my reply").click()
    await expect(second.locator(".entry.out")).to_have_count(2)


async def test_rows_stay_under_the_thumb_during_a_burst(line, visit):
    for number in range(12):
        await line.sms(f"question {number}", f"+2547000001{number:02}")
    page = await visit(line, "/inbox", phone=True)
    rows = page.locator(".rows li")
    await rows.nth(9).scroll_into_view_if_needed()
    before = await rows.evaluate_all(ROW_POSITIONS)

    texts = ["i want to kill myself" if number == 4000 else f"radio {number}" for number in range(5000)]
    burst = [Inbound("twilio", f"SM{n}", f"+25471{n:07}", LINE_NUMBER, text) for n, text in enumerate(texts)]
    arriving = asyncio.gather(*map(line.app[LINE].intake.receive, burst))
    await line.sms("and another thing, which is long enough to wrap onto a second line", "+254700000108")
    while not arriving.done():
        assert await rows.evaluate_all(ROW_POSITIONS) == before
        await asyncio.wait([arriving], timeout=0.2)
    await expect(button(page, "5,000 new, 1 urgent")).to_be_visible()
    await expect(rows.nth(8)).to_contain_text("and another thing")
    assert await rows.evaluate_all(ROW_POSITIONS) == before
    assert await page.evaluate(FITS_THE_SCREEN)

    await rows.nth(9).click()
    await page.get_by_label("Your reply").fill("An answer.")
    await button(page, "Send").click()
    await expect(page.locator(".entry.out")).to_be_visible()
    assert await page.evaluate(FITS_THE_SCREEN)
    await button(page, "Back to the inbox").click()
    await expect(rows.nth(9)).to_contain_text("Answered")
    await expect(rows.nth(9)).to_be_visible()
    assert await rows.evaluate_all(ROW_POSITIONS) == before

    await page.locator("#show-new").click()
    await expect(rows.first).to_contain_text("i want to kill myself")
    await expect(rows.first).to_be_in_viewport()


async def test_markup_is_shown_as_text_everywhere(line, visit):
    def prepare(session):
        catalogue.save(session, Content(title="Hostile", wordings={"eng": MARKUP}))
        add_question(session, "topic", MARKUP, [MARKUP, "other"], None)

    line.database.transact(prepare)
    card = {"first_name": MARKUP, "phone_number": "1"}
    await line.telegram(message=telegram_message(1, contact=card))
    await line.telegram(message=telegram_message(2, f"before {MARKUP}"))
    await line.telegram(edited_message=telegram_message(2, f"pls {MARKUP}"))
    await line.analyse()
    line.session_for("moderator", f"{MARKUP}2")
    page = await visit(line, "/inbox", name=MARKUP)

    async def shows_it(*selectors):
        for selector in selectors:
            await expect(page.locator(selector).first).to_contain_text(MARKUP)
        await expect(page.locator(".hostile")).to_have_count(0)

    await page.locator(".rows a").click()
    await page.locator("#details").get_by_label("Assigned to").select_option(label=f"{MARKUP}2")
    await page.get_by_label("Tags").fill(MARKUP)
    await button(page, "Add tag").click()
    await page.get_by_label("Private note").fill(MARKUP)
    await button(page, "Add note").click()
    await button(page, "Saved").click()
    await page.get_by_label("Find a saved reply").fill("hostile")
    await expect(page.locator(".finder .suggestion")).to_have_count(1)
    await shows_it(".finder")
    await page.locator(".finder .suggestion").click()
    await shows_it(".typed")
    await button(page, "Send").click()
    places = (".preview", ".facts", ".attachment", ".read-as", ".bubble li", ".note .said", ".note .small")
    await shows_it(".entry.out .bubble", ".entry.out .about", "#tags", *places)
    await page.goto(f"/inbox/1?state=answered&tag={quote(MARKUP)}")
    await shows_it(".aside[href='/account']", "#filters", *places)

    await page.get_by_role("link", name="Reply to or close all").click()
    await page.get_by_label("Reply").fill(MARKUP)
    await button(page, "See the count and cost").click()
    await shows_it("h1", "blockquote")
    await page.goto(f"/search?q={quote(MARKUP)}")
    await shows_it(".hits")


async def test_a_conversation_is_worked_through_with_shortcuts(line, visit):
    await line.sms("thank you so much, that was wonderful")
    await line.sms("a picture", "whatsapp:+254700000002", NumMedia="1", MediaContentType0="image/png")
    await line.analyse()
    page = await visit(line, "/inbox", name="me")
    page.on("dialog", lambda dialog: dialog.accept())
    keys, title = page.keyboard, page.locator("#thread-title")

    await keys.press("j")
    await button(page, "Negative").click()
    await expect(button(page, "Negative")).to_have_attribute("aria-pressed", "true")
    await expect(button(page, "Negative")).to_be_focused()
    await page.get_by_role("log").get_by_label("Variety").select_option(label="Guyanese")
    await expect(title).to_contain_text("Guyanese")
    assert line.column("SELECT label FROM labels ORDER BY id") == ["negative", "gyn"]

    await title.focus()
    await keys.press("t")
    await keys.type("C#\n")
    await expect(page.locator("#tags")).to_contain_text("C#")
    await keys.press("Escape")
    await keys.press("u")
    await expect(title).to_contain_text("Urgent")
    await expect(page).to_have_title("(1 urgent) Inbox · Oletalk")
    await keys.press("e")
    await expect(title).to_contain_text("Closed")

    await keys.press("j")
    await expect(page.locator("#window")).to_contain_text("WhatsApp takes replies until")
    assert not line.column("SELECT id FROM audit_log WHERE action = 'opened an attachment'")
    await button(page, "Open the picture").click()
    await expect(page.get_by_role("link", name="It cannot be shown here")).to_be_visible()

    await keys.press("f")
    await page.locator("#filters").get_by_label("Channel").select_option(label="Telegram")
    await button(page, "Apply").click()
    await expect(page.get_by_text("Nothing here matches")).to_be_visible()
    await line.telegram(message=telegram_message(1, "an empty list fills by itself"))
    await expect(page.locator(".rows li")).to_have_count(1)

    await keys.press("?")
    await page.get_by_label("Use single-key shortcuts").uncheck()
    await keys.press("Escape")
    await keys.press("f")
    await expect(page.locator("#filters")).to_be_hidden()
