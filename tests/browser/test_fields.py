import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.sqlite_only


async def test_an_admin_uploads_places_and_fills_a_childs_fields_on_a_phone(line, visit):
    await line.sms("niko Kibera, nina miaka 16")
    page = await visit(line, "/admin/fields", "admin", name="Achieng", phone=True)
    places = {"name": "counties.csv", "mimeType": "text/csv", "buffer": b"County,Estate\nNairobi,Kibera\n"}
    await page.get_by_label("List of places").set_input_files(places)
    await page.get_by_role("button", name="Upload places").click()
    await expect(page.get_by_text("Choices: 1. Other names: 1.")).to_be_visible()
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    await page.goto("/inbox/1")
    await page.get_by_role("button", name="Details").click()
    await page.locator("#about").click()
    age, place = (page.get_by_label(name, exact=True) for name in ("Age", "Place"))
    await age.fill("160")
    await age.press("Enter")
    await expect(page.get_by_text("Age was not saved")).to_be_visible()
    await age.fill("16")
    await place.fill("kibera")  # leaving a box saves it too
    await expect(page.locator("#thread-title")).to_contain_text("Under 18")
    await place.press("Enter")
    await expect(place).to_have_value("Nairobi")
    await page.get_by_label("Gender").select_option("female")
    await expect(page.get_by_text("Set by Achieng")).to_have_count(3)
    await expect(page.locator("#about")).to_contain_text("16 · female · Nairobi")
