import pytest
from playwright.async_api import expect

from services.transfer import uploads

pytestmark = pytest.mark.sqlite_only


async def test_an_analyst_goes_from_a_file_to_a_chart_by_episode_and_its_messages(line, visit):
    rows = [f"25/01/2024 19:{n:02};ujumbe {n};{'Positive' if n < 6 else 'Negative'}" for n in range(8)]
    content = "\n".join(["Date;Ujumbe;Sentiment", *rows, "soon;sawa;"]).encode()
    page = await visit(line, "/insights/import", "analyst", phone=True)

    await page.get_by_label("File", exact=True).set_input_files(
        {"name": "show.csv", "mimeType": "text/csv", "buffer": content}
    )
    await page.get_by_label("Message").first.select_option("Ujumbe")
    await expect(page.get_by_role("cell", name="ujumbe 7")).to_be_visible()
    assert not line.rows("SELECT 1 FROM imports")
    await page.get_by_role("button", name="Import").click()
    await expect(page.get_by_text("Added: 8.")).to_be_visible()
    await expect(page.get_by_text("Row 10:")).to_be_visible()

    await page.get_by_role("link", name="Episodes").click()
    for label, value in {"Name": "Pilot", "Starts": "2024-01-25T19:00", "Ends": "2024-01-25T18:00"}.items():
        await page.get_by_label(label).fill(value)
    await page.get_by_role("button", name="Add").click()
    await expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("must end after it starts")
    await page.get_by_label("Ends").fill("2024-01-25T20:00")
    await page.get_by_role("button", name="Add").click()
    await expect(page.get_by_role("cell", name="Pilot").first).to_be_visible()

    await page.get_by_role("link", name="Dashboard").click()
    await page.wait_for_load_state()
    await page.locator("[name=by]").select_option("episode")
    pilot = page.locator(".shares tr", has_text="Pilot")
    await expect(pilot).to_contain_text("75%")
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    await pilot.get_by_role("link", name="Negative").click()
    await expect(page.locator("article")).to_have_count(2)

    await page.get_by_role("link", name="Export these").click()
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Download").click()
    assert len((await (await download.value).path()).read_bytes().splitlines()) == 1 + 2


async def test_the_keyboard_runs_a_query(line, visit):
    page = await visit(line, "/sql", "analyst")

    await page.get_by_label("Query").fill("SELECT 6 * 7 AS answer")
    await page.keyboard.press("Control+Enter")

    await expect(page.get_by_role("cell", name="42")).to_be_visible()


async def test_an_admin_previews_a_chat_names_its_staff_imports_it_and_undoes_it(line, visit):
    chat = "01/02/2024, 19:01 - Desk: Karibu\n01/02/2024, 19:02 - Neema: <b>Asante</b>\n"
    page = await visit(line, "/insights/import", "admin")
    page.on("dialog", lambda dialog: dialog.accept())

    await page.get_by_label("File", exact=True).set_input_files(
        {"name": "chat.txt", "mimeType": "text/plain", "buffer": chat.encode()}
    )
    await expect(page.get_by_text("day first or month first")).to_be_visible()
    await page.get_by_label("01/02/2024 means").select_option("dmy")
    await expect(page.get_by_role("cell", name="Reply <b>Asante</b>")).to_be_visible()
    uploads._held.clear()  # as after a restart
    await page.get_by_label("Neema").uncheck()
    await page.get_by_label("Desk").check()
    await expect(page.get_by_role("cell", name="Reply Karibu")).to_be_visible()
    await page.get_by_role("button", name="Import").click()
    await expect(page.get_by_text("Added: 2.")).to_be_visible()
    assert line.column("SELECT direction FROM messages ORDER BY id") == ["out", "in"]

    await page.get_by_role("button", name="Undo").click()
    await expect(page.get_by_text("Undone")).to_be_visible()
    assert not line.rows("SELECT 1 FROM messages")
