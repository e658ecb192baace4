import pytest
from playwright.async_api import expect

from services.questions.editing import add_question
from tests.players import hear, hear_labelled, slang_messages

pytestmark = pytest.mark.sqlite_only


async def test_playing_on_a_phone_by_tap_and_key(line, visit):
    await hear(line, slang_messages(4))
    page = await visit(line, "/label", "labeller", phone=True)
    await page.get_by_label("English").check()
    await page.get_by_role("button", name="Start playing").click()
    await expect(page.get_by_role("img", name="A robot, asleep")).to_be_in_viewport()
    await expect(page.get_by_role("button", name="Skip")).to_be_in_viewport(ratio=1)
    assert await page.evaluate("document.documentElement.scrollWidth") == 360

    message = page.locator(".message")
    first = await message.inner_text()
    await page.get_by_role("button", name="Negative").click()
    await expect(message).not_to_have_text(first)
    await page.keyboard.press("u")
    await expect(message).to_have_text(first)
    await page.keyboard.press("1")
    await expect(message).not_to_have_text(first)

    second = await message.inner_text()
    await page.context.set_offline(True)
    await page.get_by_role("button", name="Skip").click()
    await expect(page.locator("#notice")).to_contain_text("no connection")
    await page.context.set_offline(False)
    await page.keyboard.press("s")
    await expect(message).not_to_have_text(second)
    assert line.column("SELECT label FROM labels ORDER BY id") == ["positive", None]


async def test_choosing_several_of_200_answers_on_a_phone(line, visit):
    await hear(line, slang_messages(4))
    codes = ["Café fees", *(f"reason {n}" for n in range(199))]
    line.database.transact(lambda session: add_question(session, "why", "Why?", codes, None, several=True))
    page = await visit(line, "/label", "analyst", phone=True)
    await page.get_by_label("English").check()
    await page.get_by_role("button", name="Start playing").click()
    await expect(page.get_by_role("button", name="None of these")).to_be_in_viewport(ratio=1)
    assert await page.evaluate("document.documentElement.scrollWidth") == 360

    message, finder = page.locator(".message"), page.get_by_label("Find an answer")
    first = await message.inner_text()
    await finder.press_sequentially("reason 198")
    await page.get_by_label("reason 198").check()
    await finder.fill("cafe")
    await finder.press("Enter")
    await page.get_by_role("button", name="Done").click()
    await expect(message).not_to_have_text(first)
    assert line.column("SELECT answer FROM answer_log ORDER BY 1") == ["Café fees", "reason 198"]

    await page.goto("/learning/labels?question=why&answer=reason+198")
    await page.get_by_text("Café fees; reason 198").last.click()
    await page.get_by_role("checkbox", name="Café fees").uncheck()
    await page.get_by_role("button", name="Save").click()
    await expect(page.locator("summary", has_text="Reason 198")).to_have_text("Reason 198")


async def test_an_analyst_changes_a_label_on_a_phone(line, visit):
    await hear_labelled(line, "sentiment", slang_messages(6))
    page = await visit(
        line, "/learning/labels?question=sentiment&q=zorbly", "analyst", name="ana", phone=True
    )
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    card = page.locator("form.card").first
    await card.get_by_label("How does the writer feel?").select_option("Neutral")
    await card.get_by_role("button", name="Save").click()
    await expect(card).to_contain_text("Decided by ana")
    await expect(page.get_by_label("Text holds")).to_have_value("zorbly")
    assert line.column("SELECT label FROM labels") == ["neutral"]


async def test_an_analyst_adds_a_question_and_follows_a_training_run(line, visit):
    page = await visit(line, "/learning", "analyst")
    await page.get_by_placeholder("What is the writer").fill("Is it about water?")
    await page.get_by_label("Short name").fill("water")
    await page.get_by_label("Answers").fill("yes\nno")
    await page.get_by_role("button", name="Add the question").click()
    await expect(page.get_by_role("heading", name="Is it about water?")).to_be_visible()

    await page.get_by_role("link", name="Training").click()
    await page.get_by_role("button", name="Train a new pack").click()
    await expect(page.get_by_role("progressbar")).to_be_visible()
    await expect(page.get_by_text("water was not trained: it has 0 labels")).to_be_visible(timeout=120_000)
