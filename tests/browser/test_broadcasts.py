import pytest
from playwright.async_api import expect

from models.log import Message
from services.contacts.directory import contact_at
from services.inbox.tags import add_tag
from tests.automatic import change
from tests.broadcasts import INVITATION, number, set_rules
from tests.browser.conftest import settled
from tests.bulk import given

pytestmark = pytest.mark.sqlite_only


async def click(page, name):
    await settled(page)
    await page.get_by_role("button", name=name, exact=True).click()


async def test_a_broadcast_is_written_tested_approved_and_answered(line, visit):
    set_rules(line.database, approval_over=1, currency="KES", sms_price="0.8")
    for position in range(3):
        thread = await line.sms("hello", number(position))
        await line.database.write(add_tag, thread, "Farmer" if position else "Staff")
    change(line, Message, pending=None)
    await line.database.write(contact_at, number(9))
    staff = line.value("SELECT contact FROM message_log WHERE conversation = 1")

    author = await visit(line, "/broadcasts", phone=True)
    await author.get_by_role("link", name="New broadcast").click()
    await author.get_by_label("Name Only your team").fill("Week 2")
    await author.get_by_text("Tag", exact=True).click()
    await author.get_by_label("Farmer").check()
    await author.locator("[name='wording.eng']").fill(INVITATION)
    await click(author, "Save and preview")
    await expect(author.locator("#preview")).to_contain_text("KES 1.60")
    await author.get_by_label("Your pseudonym").fill(staff)
    await click(author, "Send a test")
    await expect(author.locator("#tests")).to_contain_text("Sent")
    await click(author, "Ask for approval")
    await expect(author.locator("#title")).to_contain_text("Waiting for approval")
    await expect(author.get_by_role("button", name="Approve and send")).to_have_count(0)

    admin = await visit(line, "/broadcasts/consent", "admin")
    admin.on("dialog", lambda dialog: dialog.accept())
    await admin.get_by_label("How and when did they agree?").fill("They signed our list in May.")
    await click(admin, "Record consent")
    await expect(admin.get_by_role("button", name="Take back")).to_be_visible()
    await admin.goto(author.url)
    await click(admin, "Approve and send")
    await expect(admin.locator("#title")).to_contain_text("Finished")
    assert given(line, INVITATION) == [number(position) for position in range(3)]

    await line.sms("I will listen", number(2))
    await expect(author.locator("#wrote-back")).to_have_text("1 Wrote back")
    await author.locator("#wrote-back").click()
    await author.locator(".listed a").click()
    await expect(author.locator(".entry.out")).to_contain_text("Broadcast")
