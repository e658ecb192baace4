"""A radio team's week: invite past listeners, ask those who write back about themselves, and report."""

from datetime import timedelta

import pytest
from playwright.async_api import expect

from models.base import now
from models.fields import FieldSource
from models.log import Conversation, Message
from services.contacts.directory import contact_at
from services.contacts.field_values import set_value
from services.insights.episodes import add_episode
from services.outbox.auto_reply_settings import Introduction
from tests.automatic import change
from tests.broadcasts import INVITATION, number, set_rules
from tests.browser.conftest import settled
from tests.bulk import given
from tests.follow_ups import OPINION, next_round, questions_by_hand, time_passes  # noqa: F401

pytestmark = pytest.mark.sqlite_only

PLACES = {"name": "counties.csv", "mimeType": "text/csv", "buffer": b"County,Estate\nNairobi,Kibera\n"}
ADULTS = ("19 female kibera", "niko 20, dem, nairobi", "kumi na tisa F Kibera", "22 f kibera", "F 21 Nairobi")
CHILD, STAFF, IMPORTED = 5, 6, 7
DAY = timedelta(days=1)


async def click(page, name, role="button"):
    await settled(page)
    await page.get_by_role(role, name=name, exact=True).click()


async def test_the_weekly_round(line, visit):
    await last_weeks_listeners(line)
    admin = await visit(line, "/admin/fields", "admin", name="Wanjiru")
    moderator = await visit(line, "/broadcasts", name="Achieng", phone=True)
    admin.on("dialog", lambda dialog: dialog.accept())

    await set_up_questions(admin)
    await invite(line, moderator, admin)
    assert sorted(given(line, INVITATION)) == [number(position) for position in range(STAFF + 1)]

    for position in range(CHILD + 1):
        await line.sms(OPINION, number(position))
    await expect(moderator.locator("#wrote-back")).to_have_text("6 Wrote back")
    await moderator.locator("#wrote-back").click()
    await moderator.locator(".listed a").first.click()
    await expect(moderator.locator(".entry.out")).to_contain_text("Broadcast")

    assert ["How old are you?" in text for text in await next_round(line)] == [True] * 6
    for position, answer in enumerate((*ADULTS, "almost 18")):
        await line.sms(answer, number(position))
    await read_the_childs_answer(line, moderator)
    await report_and_choose_next_weeks_people(line, admin)


async def last_weeks_listeners(line):
    set_rules(line.database, approval_over=1, currency="KES", sms_price="0.8")
    await line.database.write(Introduction(on=False).save)
    for position in range(CHILD + 1):
        await line.sms("hello", number(position))
    await time_passes(line, days=4)
    await line.sms("hello", number(STAFF))
    await time_passes(line, days=3)
    await line.database.write(contact_at, number(IMPORTED))
    await line.database.write(add_episode, "Week 1", now() - 8 * DAY, now() - 6 * DAY)
    await line.database.write(add_episode, "Week 2", now() - DAY, now() + DAY)
    change(line, Message, pending=None, masking=None)
    change(line, Conversation, state="closed")


async def set_up_questions(admin):
    await admin.get_by_label("List of places").set_input_files(PLACES)
    await click(admin, "Upload places")
    await expect(admin.get_by_text("Choices: 1. Other names: 1.")).to_be_visible()
    await admin.goto("/admin/follow-ups")
    await click(admin, "New sequence", "link")
    await admin.get_by_label("Who is asked").select_option("Week 2")
    await admin.get_by_label("Ask these questions").check()
    await click(admin, "Save sequence")
    await admin.get_by_label("Try an answer").fill("kumi na tisa, dem")
    await click(admin, "Try")
    await expect(admin.locator("#trial output")).to_contain_text("Age: 19")

    await admin.goto("/broadcasts/consent")
    await admin.get_by_label("How and when did they agree?").fill("They signed our list in May.")
    await click(admin, "Record consent")
    await expect(admin.get_by_role("button", name="Take back")).to_be_visible()


async def draft(page, name, ticks):
    await click(page, "New broadcast", "link")
    await page.get_by_label("Name Only your team").fill(name)
    for heading, tick in ticks.items():
        await page.locator("summary").get_by_text(heading, exact=True).click()
        await page.get_by_label(tick, exact=True).check()
    await page.locator("[name='wording.eng']").fill(INVITATION)
    await click(page, "Save and preview")


async def invite(line, moderator, admin):
    await draft(moderator, "Week 2", {"Episode": "Week 1"})
    await expect(moderator.locator("#preview")).to_contain_text("KES 4.80")
    pseudonym = line.value("SELECT pseudonym FROM contacts WHERE id = :id", id=STAFF + 1)
    await moderator.get_by_label("Your pseudonym").fill(pseudonym)
    await click(moderator, "Send a test")
    await expect(moderator.locator("#tests")).to_contain_text("Sent")
    await click(moderator, "Ask for approval")
    await expect(moderator.locator("#title")).to_contain_text("Waiting for approval")
    await expect(moderator.get_by_role("button", name="Approve and send")).to_have_count(0)
    await admin.goto(moderator.url)
    await click(admin, "Approve and send")
    await expect(admin.locator("#title")).to_contain_text("Finished")


async def read_the_childs_answer(line, page):
    await page.goto("/inbox")
    await click(page, "Answers to read: 1", "link")
    await page.get_by_label("Age").fill("17")
    await click(page, "Save")
    await expect(page.get_by_text("No answer is waiting")).to_be_visible()
    assert await next_round(line) == ["What is your gender?"]

    await page.goto(f"/inbox/{CHILD + 1}")
    await expect(page.locator("#thread-title")).to_contain_text("Under 18")
    page.once("dialog", lambda dialog: dialog.accept())
    await click(page, "Not an answer")
    await expect(page.get_by_text("An answer to a follow-up question")).to_have_count(0)
    await click(page, "Details")
    await page.locator("#about").click()
    age, place = (page.get_by_label(name, exact=True) for name in ("Age", "Place"))
    await age.fill("160")
    await age.press("Enter")
    await expect(page.get_by_text("Age was not saved")).to_be_visible()
    await age.fill("16")
    await place.fill("kibera")  # leaving a box saves it too
    await expect(page.locator("#about")).to_contain_text("16")
    await place.press("Enter")
    await expect(place).to_have_value("Nairobi")
    await page.get_by_label("Gender").select_option("female")
    await expect(page.get_by_text("Set by Achieng")).to_have_count(3)


async def report_and_choose_next_weeks_people(line, page):
    change(line, Message, Message.kind == "text", sentiment="positive")
    await page.goto("/insights?episode=Week+2")
    await page.locator("[name=by]").select_option("field:gender")
    await expect(page.locator(".shares tr", has_text="female")).to_contain_text("100%")
    await page.goto("/insights?field=age:under+18")
    await expect(page.get_by_text("Fewer than five people fit these filters")).to_be_visible()

    for field, value in (("age", "23"), ("place", "Nairobi")):
        await line.database.write(set_value, IMPORTED + 1, field, value, FieldSource.IMPORT)
    await page.goto("/broadcasts")
    await draft(page, "Week 3", {"Age": "18-24", "Place": "Nairobi"})
    await expect(page.locator("#preview")).to_contain_text("6 People")
