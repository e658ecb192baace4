from datetime import timedelta

import pytest
from playwright.async_api import expect

from services.insights.episodes import add_episode
from services.questions.catalogue import find_question
from tests.analysts import NOON, fill, said
from tests.browser.conftest import settled
from tests.harness import eventually
from tests.themes import answers

pytestmark = pytest.mark.sqlite_only


async def test_a_researcher_goes_from_an_episode_to_its_codes_and_their_report(line, visit):
    fill(line.database, [*answers(), said(99, text="football tonight", at=NOON - timedelta(days=9))])
    await line.database.write(add_episode, "Pilot", NOON, NOON + timedelta(hours=1))
    page = await visit(line, "/insights?episode=Pilot", "analyst", phone=True)

    await page.get_by_role("link", name="Find their themes").click()
    await page.get_by_role("button", name="Find themes").click()
    water, school, hospital = (
        page.get_by_role("region", name=word) for word in ("water", "school", "hospital")
    )
    await expect(water).to_contain_text("13 people")
    await expect(water).to_contain_text("Swahili, word by word")
    await expect(page.get_by_role("region", name="Greetings and noise")).to_contain_text("7 people")
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    await water.get_by_label("Name of group").fill("Clean <b>water</b>")
    await hospital.get_by_label("Merge group").select_option(
        await school.locator("[name=group]").input_value()
    )
    await page.get_by_role("button", name="Save and merge").click()
    await expect(school).to_contain_text("26 people")
    await settled(page)
    await school.get_by_label("Name of group").fill("Services")
    await page.get_by_role("button", name="Make the codes").click()
    await expect(page.get_by_role("link", name="Code the messages")).to_be_visible()

    question = await line.database.read(find_question, "themes")
    assert ({*question.options}, question.episodes) == ({"Clean <b>water</b>", "Services"}, ("Pilot",))
    await water.get_by_role("link").click()
    await expect(page.get_by_role("listitem")).to_have_count(13)

    await page.get_by_role("link", name="All the groups").click()
    await page.get_by_role("link", name="Code the messages").click()
    await expect(page.locator("#cards .badge").first).to_be_visible()  # a suggestion, before anyone has coded
    await page.wait_for_timeout(350)
    await page.keyboard.type("\n" * 6, delay=100)
    await eventually(lambda: line.value("SELECT count(*) FROM answer_log WHERE source = 'person'") >= 5)

    await page.goto("/insights/reports")
    await page.get_by_label("Title").fill("Pilot")
    await page.get_by_role("button", name="Make the report").click()
    themes = page.get_by_role("region", name="Themes", exact=True)
    await expect(themes).to_contain_text("Clean <b>water</b>")
    await expect(themes).to_contain_text("These shares describe only those")
