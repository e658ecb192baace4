import pytest
from playwright.async_api import expect

from tests.coders import Coder, air, requests
from tests.harness import eventually

pytestmark = pytest.mark.sqlite_only

TRUTH = requests()


def said(line):
    rows = line.rows("SELECT text, corrected FROM answers JOIN messages ON id = message_id")
    return {text: codes for text, codes in rows if codes}


async def press(page, *keys):
    for key in keys:
        await page.keyboard.press(key)


async def read(page):
    """A list takes no key for all its messages until it has been in view."""
    await expect(page.locator("#cards")).to_have_attribute("aria-busy", "false")
    await page.wait_for_timeout(350)
    return await page.locator("#cards .said").all_inner_texts()


async def test_coding_by_keyboard(calm_line, visit):
    line = calm_line
    air(line.database, [*TRUTH], codes=["water", "fees", "clinic", *(f"other {n}" for n in range(150))])
    page = await visit(line, "/coding/needs", "analyst", name="ana")
    first, second, third, fourth, *_ = await read(page)

    await press(page, "0", "Backspace", "1", "2", "Enter", "/")
    await page.keyboard.type("149")
    await press(page, "Enter", "Enter", "/")
    await page.keyboard.type("Bad <b>roads")
    await press(page, "Enter", "ArrowDown", "Enter")
    await expect(page.locator("[aria-current=true] .badge", has_text="Bad <b>roads")).to_be_visible()
    await press(page, "Enter")
    await eventually(lambda: said(line).get(third))
    assert said(line)[first] == "fees; water"
    assert "other 149" in said(line)[second]
    assert "Bad <b>roads" in said(line)[third]

    ben = Coder(await line.console("analyst", "ben"))
    await ben.decide({line.value("SELECT id FROM messages WHERE text = :text", text=fourth): ["other 1"]})
    await press(page, "0")
    await expect(page.locator(".problem")).to_contain_text("Meanwhile, ben chose: other 1")
    await press(page, "ArrowUp", "3", "=")
    await expect(page.locator("#about")).to_contain_text("most alike")
    left_out, *alike = await read(page)
    await page.context.set_offline(True)
    await press(page, "-", "Shift+Enter")
    await expect(page.locator("#cards li").last).not_to_have_class("done")  # it was out of view
    await read(page)
    await press(page, "Shift+Enter")
    await expect(page.locator("#unsaved")).to_contain_text("Not saved yet")
    await page.context.set_offline(False)
    await expect(page.locator("#about")).to_contain_text("most worth coding")
    assert [said(line).get(text) for text in (fourth, left_out, *alike)] == ["clinic", None, *["clinic"] * 19]
    await press(page, "Backspace", "Backspace")
    await eventually(lambda: len(said(line)) == 4)

    await page.get_by_role("link", name="Random sample").click()
    await expect(page.locator("#counts")).to_contain_text("0 of 30 random")
    await expect(page.locator("#cards .badge")).to_have_count(0)
    await press(page, "1", "Enter")
    await eventually(lambda: line.column("SELECT label FROM labels WHERE blind") == ["water"])


async def test_coding_one_answer_on_a_phone_with_glosses(calm_line, visit):
    line = calm_line
    air(line.database, ["hatuna maji safi", "tunahitaji maji"], several=False, variety="swa")
    page = await visit(line, "/coding/needs", "analyst", phone=True)
    first, _ = await read(page)
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await expect(page.get_by_role("button", name="Undo")).to_be_in_viewport(ratio=1)
    await page.get_by_role("button", name="In English").click()
    await expect(page.locator(".english").first).to_contain_text("water")
    await page.get_by_role("button", name="fees").dblclick()
    await eventually(lambda: said(line) == {first: "fees"})
    await expect(page.locator("#counts")).to_have_text("1 of 2 messages are coded.")


async def test_every_tab_is_in_view_on_a_phone(calm_line, visit):
    air(calm_line.database, [*TRUTH], codes=["water", "fees"])
    page = await visit(calm_line, "/coding/needs", "analyst", phone=True)
    await read(page)
    for tab in await page.get_by_role("navigation", name="Coding").get_by_role("link").all():
        await expect(tab).to_be_in_viewport(ratio=1)
