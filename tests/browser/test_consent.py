import pytest
from playwright.async_api import expect

from tests.harness import SENDER

pytestmark = pytest.mark.sqlite_only


async def test_a_moderator_settles_what_someone_meant_on_a_phone(line, visit):
    await line.sms("I want to kill myself", f"whatsapp:{SENDER}")
    await line.sms("Withdraw")
    page = await visit(line, f"/inbox/{await line.sms('leave me alone')}", phone=True)
    await expect(page.get_by_role("link", name="urgent WhatsApp conversation")).to_be_visible()

    await page.locator("#withdrawal").get_by_role("button", name="No").click()
    await expect(page.locator("#withdrawal")).to_be_hidden()
    await page.get_by_role("button", name="Yes, opt them out").click()

    await expect(page.locator("#obstacle")).to_contain_text("opted out")
    assert line.rows("SELECT withdrawn, opt_out_in_doubt FROM contacts") == [(False, False)]
