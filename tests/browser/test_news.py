"""News reaches a moderator on whichever page they are."""

import re

import pytest
from playwright.async_api import expect

from bot.console.menu import SECTIONS
from services.accounts import users
from tests.harness import eventually

pytestmark = pytest.mark.sqlite_only

DANGER = "i want to kill myself"
COUNT_NOTES = """const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (at) { sessionStorage.notes += "♪"; start.call(this, at); };
    sessionStorage.notes ??= "";"""
SHOWN = """async () => {
    const worker = await navigator.serviceWorker.getRegistration("/static/desk/");
    return (await worker?.getNotifications() ?? []).map(({title, body, data}) => [title, body, data]);
}"""


@pytest.mark.parametrize("phone", [False, True])
async def test_an_emergency_shows_on_every_page_and_the_menu_still_fits(line, visit, phone):
    calm = await line.sms("hello", "+254700000001")
    page = await visit(line, f"/inbox/{calm}", "admin", phone=phone)
    await page.get_by_label("Your reply").fill("A draft")
    urgent, button = await line.sms(DANGER, "+254700000002"), page.locator("#emergency")

    await button.click()
    await expect(page.get_by_role("log")).to_contain_text(DANGER)
    await expect(button).to_be_hidden()

    await page.goto("/account")
    for section in SECTIONS:
        await page.locator(".more summary").click()
        await expect(page.get_by_role("button", name="Sign out")).to_be_in_viewport(ratio=1)
        link = page.get_by_role("banner").get_by_role("link", name=re.compile(f"^{section.title}"))
        await expect(link).to_be_in_viewport(ratio=0.99)
        await link.click()
        await page.wait_for_url(section.path)
        await expect(button).to_have_attribute("href", f"/inbox/{urgent}")
        await page.evaluate("scrollTo(0, 9999)")
        await expect(button).to_be_in_viewport(ratio=1)
        await button.click(trial=True)


async def test_the_alarm_is_raised_once_for_those_who_chose_it_and_holds_no_text(line, visit):
    page = await visit(line, "/inbox/settings")
    await page.context.grant_permissions(["notifications"])
    await page.add_init_script(COUNT_NOTES)
    await page.get_by_label("Play a sound").check()
    await page.get_by_label("Show a notification").check()
    await page.get_by_role("button", name="Save").click()
    await expect(page.locator("#notice")).to_have_text("Saved.")
    await page.get_by_role("heading").click()

    urgent = await line.sms(DANGER)

    shown = await eventually(lambda: page.evaluate(SHOWN))
    assert shown == [["Oletalk", "An urgent conversation is waiting.", f"/inbox/{urgent}"]]
    await eventually(lambda: page.evaluate("localStorage['alarms raised']"))
    await page.get_by_role("link", name="Search").click()
    await expect(page).to_have_title("(1 urgent) Search · Oletalk")
    async with page.expect_response("**/account/news"):
        await page.get_by_role("heading").first.click()
    assert await page.evaluate("sessionStorage.notes") == "♪" * 4


async def test_a_colleague_hears_of_a_hand_over_and_sees_nothing_once_removed(line, visit):
    conversation = await line.sms("a private matter")
    giver = await line.console("moderator")
    page = await visit(line, "/replies", name="Zuri")
    analyst = await visit(line, "/insights/messages", "analyst", name="Ama")
    zuri = line.value("SELECT id FROM users WHERE name = 'Zuri'")

    await giver.post(f"/inbox/{conversation}/actions", data={"action": "assign", "assignee": zuri})
    await page.get_by_text("1 for you").click()
    await page.get_by_role("link", name="Mine 1").click()
    await page.get_by_role("link", name="For you", exact=False).last.click()
    await expect(page.get_by_role("log")).to_contain_text("a private matter")

    await line.database.write(users.remove_user, "Zuri")
    await line.database.write(users.set_role, "Ama", users.Role.LABELLER)
    await expect(page.get_by_label("Password")).to_be_visible()
    await expect(analyst.get_by_text("Teach me how you talk")).to_be_visible()
