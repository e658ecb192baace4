import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.sqlite_only


async def test_a_moderator_reads_a_message_in_english_and_proposes_the_missing_word(line, visit):
    conversation = await line.sms("sijapata zorbla ya kwenda shule leo")
    await line.analyse()
    page = await visit(line, f"/inbox/{conversation}")

    await expect(page.locator(".suggestion").first).to_contain_text("In English: We are listening.")
    await page.locator(".gloss summary").click()
    await expect(page.locator(".gloss")).to_contain_text("I have not got")
    async with page.context.expect_page() as opened:
        await page.get_by_role("link", name="zorbla ?").click()
    dictionary = await opened.value
    await dictionary.get_by_label("Meaning in English").fill("bus fare")
    await dictionary.get_by_role("button", name="Propose").click()

    await expect(dictionary.get_by_role("status")).to_contain_text("Proposed.")
    assert line.rows("SELECT word, variety, gloss FROM words") == [("zorbla", "swa", "bus fare")]
