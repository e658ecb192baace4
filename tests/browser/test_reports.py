import pytest
from openpyxl import load_workbook
from playwright.async_api import expect

from tests.analysts import fill, said
from tests.browser.conftest import settled
from tests.reports import give_genders, two_episodes

pytestmark = pytest.mark.sqlite_only


async def test_an_analyst_makes_a_report_clears_a_quote_freezes_it_and_hands_it_on(line, visit, tmp_path):
    give_genders(line.database, two_episodes(line.database), ["female", "male"] * 10)
    page = await visit(line, "/insights/reports", "analyst", phone=True)
    page.on("dialog", lambda dialog: dialog.accept())

    await page.get_by_label("Title").fill("March <i>shows</i>")
    await page.get_by_label("Water").check()
    await page.get_by_role("button", name="Make the report").click()
    await expect(page.get_by_role("heading", name="March <i>shows</i>")).to_be_visible()
    await expect(page.get_by_role("heading", name="Sentiment, by gender")).to_be_visible()
    await expect(page.get_by_text("A model gave 100% of the answers")).to_contain_text("may be well off")
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    await page.get_by_role("link", name="Quotes").click()
    await page.wait_for_load_state()
    await page.get_by_label("Answer").select_option("sentiment:negative")
    message = page.locator("article", has_text="cha 14")
    await expect(page.locator("article")).to_have_count(15)
    await message.get_by_text("Quote this").click()
    await message.get_by_label("The quote").fill("Hatuna maji [in her village]")
    await message.get_by_label("Your translation").fill("We have no water")
    await message.get_by_role("button", name="Clear this quote").click()
    await expect(page.get_by_role("button", name="Take out")).to_be_visible()
    await settled(page)
    await page.get_by_role("link", name="Back to").click()

    await page.get_by_role("button", name="Freeze").click()
    await expect(page.get_by_text("Figures as of")).to_be_visible()
    fill(line.database, [said(99)])
    await page.reload()
    await expect(page.locator(".tiles .card", has_text="people wrote")).to_contain_text("26")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download the totals").click()
    await (await download.value).save_as(file := tmp_path / "totals.xlsx")
    assert [*load_workbook(file)["Episodes"].values][-1][3] == 26

    await page.emulate_media(media="print")
    await expect(page.get_by_text("We have no water")).to_be_visible()
    await expect(page.get_by_role("link").or_(page.get_by_role("button"))).to_have_count(0)
