import json

import pytest
from playwright.async_api import expect

from bot.console.menu import TABS
from tests.harness import SENDER

pytestmark = pytest.mark.sqlite_only


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def test_an_admin_invites_a_moderator_who_joins_and_is_then_removed(line, visit):
    admin = await visit(line, "/admin/team", "admin")
    await admin.get_by_label("Invite someone").fill("<b>Kofi</b>")
    await press(admin, "Make a link")
    kofi = await visit(line, await admin.locator("#secret").input_value(), None, phone=True)
    await kofi.get_by_label("New password").fill("four unrelated words here")
    await press(kofi, "Save and sign in")
    await expect(kofi).to_have_url(f"{line.url}/inbox")

    await admin.get_by_text("Back to the team").click()
    admin.once("dialog", lambda dialog: dialog.accept())
    await press(admin, "Remove")
    await expect(admin.locator("#notice")).to_have_text("Removed <b>Kofi</b>.")
    await kofi.goto("/account")
    await expect(kofi.get_by_role("heading")).to_have_text("Sign in")


async def test_on_a_phone_every_page_fits_and_a_refused_form_keeps_what_was_typed(line, visit):
    page = await visit(line, "/admin", "admin", phone=True)
    for path in TABS["Settings"]:
        await page.goto(path)
        assert await page.evaluate("document.documentElement.scrollWidth") == 360, path

    await page.goto("/admin/automatic")
    await page.locator("[name='acknowledgement.eng']").fill("Thank you.")
    await page.get_by_label("Sunday opens").fill("10:00")
    await press(page, "Save")
    await expect(page.locator(".refusal")).to_contain_text("Sunday needs")
    await page.get_by_label("Sunday closes").fill("12:00")
    await press(page, "Save")
    await expect(page.get_by_role("heading", name="Acknowledgement")).to_contain_text("On")

    await page.goto("/admin/danger")
    await page.get_by_label("Try a message").fill("I want to kill myself")
    await press(page, "Try")
    await expect(page.locator("output")).to_contain_text("Urgent")


async def test_a_person_is_found_revealed_exported_and_erased_only_once_confirmed(line, visit):
    await line.sms("please forget me")
    page = await visit(line, "/admin/privacy", "admin")
    await page.get_by_label("Pseudonym or phone number").fill(SENDER)
    await press(page, "Find")
    await page.get_by_label("Reason").fill("they asked")
    async with page.expect_download() as download:
        await press(page, "Download all their data")
    assert json.loads((await (await download.value).path()).read_bytes())["address"] == SENDER
    await press(page, "Reveal the address")
    await expect(page.get_by_text("Their address is")).to_contain_text(SENDER)

    page.once("dialog", lambda dialog: dialog.dismiss())
    await press(page, "Erase this person")
    page.once("dialog", lambda dialog: dialog.accept())
    await press(page, "Erase this person")
    await expect(page.locator("#notice")).to_have_text("Erased. Messages deleted: 1.")
    assert line.rows("SELECT * FROM addresses") == []


async def test_an_admin_lists_a_public_figure(line, visit):
    await line.sms("good show by Testa Personn")
    page = await visit(line, "/admin/privacy", "admin", phone=True)
    await expect(page.get_by_text("waiting to have their names hidden")).to_contain_text("1")
    await page.get_by_label("Names to leave").fill("Testa Personn\nSomeone Else")
    await press(page, "Save names")
    await expect(page.get_by_text("Old messages will follow the new list")).to_be_visible()
    await line.analyse()
    assert line.column("SELECT text FROM message_log") == ["good show by Testa Personn"]
