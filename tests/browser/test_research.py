"""The whole job: from an episode's answers to a frozen report, and what happens to it afterwards."""

from datetime import timedelta

import pytest
from openpyxl import load_workbook
from playwright.async_api import expect

from services.analysis.answers import QuestionAnswerer
from services.insights.episodes import add_episode
from services.privacy.erasure import erase
from services.training.classifiers import train_questions
from tests.analysts import NOON, fill, said
from tests.browser.conftest import settled
from tests.reports import give_genders
from tests.themes import WRITTEN, answers

pytestmark = pytest.mark.sqlite_only

WATER = "Clean <b>water</b>"
WRITERS = "SELECT contact FROM message_log WHERE text = :text"


async def fits_the_screen(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


async def make_codes(page):
    await page.get_by_role("link", name="Find their themes").click()
    await page.get_by_role("button", name="Find themes").click()
    water, school, hospital = (
        page.get_by_role("region", name=word) for word in ("water", "school", "hospital")
    )
    await expect(water).to_contain_text("13 people")
    await expect(water).to_contain_text("Swahili, word by word")
    await expect(page.get_by_role("region", name="Greetings and noise")).to_contain_text("7 people")
    assert await fits_the_screen(page)

    await water.get_by_label("Name of group").fill(WATER)
    await hospital.get_by_label("Merge group").select_option(
        await school.locator("[name=group]").input_value()
    )
    await page.get_by_role("button", name="Save and merge").click()
    await expect(school).to_contain_text("26 people")
    await settled(page)
    await school.get_by_label("Name of group").fill("Services")
    await page.get_by_role("button", name="Make the codes").click()
    await page.get_by_role("link", name="Code the messages").click()


async def code_a_list(page):
    """By keyboard, with the true codes."""
    await expect(page.locator("#cards[aria-busy=false] li:first-child:not(.done)")).to_be_visible()
    truth = {text: WATER if topic == "water" else "Services" for topic, _, text in WRITTEN}
    offered = await page.locator("#codes button").all_text_contents()
    keys = {code: next(each[0] for each in offered if code in each) for code in truth.values()}
    cards = await page.locator("#cards li").evaluate_all(
        "cards => cards.map(card => [...card.querySelectorAll('.said, .suggested')].map(e => e.textContent))"
    )
    for text, *suggested in cards:
        wrong = {*suggested} ^ ({truth.get(text)} - {None})
        await page.keyboard.type("".join(map(keys.get, wrong)) + "\n")
    await expect(page.locator("#cards .said", has_text=cards[-1][0])).to_have_count(0)


async def quote(page, wording):
    await page.get_by_role("link", name="Quotes").click()
    await page.wait_for_load_state()
    await page.get_by_label("Answer").select_option(f"themes:{WATER}")
    await expect(page.locator("article", has_text="hospital")).to_have_count(0)
    message = page.locator("article", has_text="Hatuna maji")
    await message.get_by_text("Quote this").click()
    await message.get_by_label("The quote").fill(wording)
    await message.get_by_label("Your translation").fill("We have no water")
    await message.get_by_role("button", name="Clear this quote").click()
    await expect(page.get_by_role("button", name="Take out")).to_be_visible()
    await settled(page)
    await page.get_by_role("link", name="Back to").click()


async def test_a_researcher_goes_from_an_episodes_answers_to_a_funders_report(line, visit, tmp_path):
    ids = fill(line.database, [*answers(), said(99, text="football tonight", at=NOON - timedelta(days=9))])
    give_genders(line.database, ids, ["female", "male"] * 23)
    await line.database.write(add_episode, "Pilot", NOON, NOON + timedelta(hours=1))
    page = await visit(line, "/insights?episode=Pilot", "analyst", phone=True)
    page.on("dialog", lambda dialog: dialog.accept())

    await make_codes(page)
    await expect(page.locator("#cards .suggested").first).to_be_visible()  # before anyone has coded
    for _ in range(3):
        await code_a_list(page)
    await page.get_by_role("link", name="Random sample").click()
    await expect(page.locator("#counts")).to_contain_text("random messages")
    await expect(page.locator("#cards .suggested")).to_have_count(0)
    await code_a_list(page)
    train_questions(line.database, lambda *_: None)  # the line would, within 20 seconds
    QuestionAnswerer(line.database).answer_all()

    await page.get_by_role("navigation", name="Coding").get_by_role("link", name="Reports").click()
    await page.get_by_label("Title").fill("Pilot <i>show</i>")
    await page.get_by_role("button", name="Make the report").click()
    await expect(page.get_by_role("heading", name="Pilot <i>show</i>")).to_be_visible()
    themes = page.get_by_role("region", name="Themes", exact=True)
    await expect(themes).to_contain_text("Themes, by gender")
    assert await fits_the_screen(page)
    await quote(page, "Hatuna maji [in her village]")
    await page.get_by_role("button", name="Freeze").click()
    await expect(page.get_by_text("Figures as of")).to_be_visible()
    await expect(themes).to_contain_text("Share of 46 people")
    await expect(themes).to_contain_text("may be well off")  # the episode is too small to measure the model
    report, published = page.url, await themes.inner_text()
    await page.emulate_media(media="print")
    await expect(page.get_by_text("We have no water")).to_be_visible()
    await expect(page.get_by_role("link").or_(page.get_by_role("button"))).to_have_count(0)
    await page.emulate_media(media="screen")

    analyst, merge = await line.console("analyst"), {"code": WATER, "into": "Services"}
    await analyst.post("/learning/questions/themes/codes/merge", data=merge)
    await erase(line.database, line.value(WRITERS, text="Hatuna maji safi ya kunywa"), None)
    await page.goto(report)
    assert await themes.inner_text() == published
    await expect(page.get_by_text("We have no water")).to_have_count(0)
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download the totals").click()
    await (await download.value).save_as(file := tmp_path / "totals.xlsx")
    book = load_workbook(file)
    assert [*book["Episodes"].values][-1][3] == 46
    assert WATER in {row[3] for row in book["Shares"].values}

    await page.get_by_role("button", name="Make a copy").click()
    await expect(themes).to_contain_text("Share of 45 people")
    await expect(themes).not_to_contain_text(WATER)
