"""What the shared form code does, case by case. test_every_form.py shows that each page has it."""

from datetime import timedelta

import pytest
from playwright.async_api import expect

from models.base import now
from services.insights.episodes import add_episode, remove_episode
from services.outbox.auto_reply_settings import AutoReplySettings
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content
from tests.browser.conftest import settled
from tests.harness import eventually

pytestmark = pytest.mark.sqlite_only


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def test_send_does_not_get_past_a_stop_however_often_it_is_tapped(line, visit):
    conversation = await line.sms("thanks, all sorted")
    page = await visit(line, f"/inbox/{conversation}", phone=True)
    await page.get_by_label("Your reply").fill("Great, have a lovely day!")
    await line.sms("i want to kill myself")

    await button(page, "Send").dblclick()
    await expect(page.locator(".stop")).to_contain_text("written again")
    await settled(page)
    async with page.expect_response("**/replies") as answer:
        await button(page, "Send").click()
    assert ((await answer.value).status, line.outgoing()) == (409, [])

    await expect(page.locator(".stop")).to_be_in_viewport()
    await page.get_by_label("Your reply").fill("I am here. Are you safe right now?")
    await button(page, "Send").click()
    await eventually(
        lambda: [sent.text for sent in line.providers.sent] == ["I am here. Are you safe right now?"]
    )


async def test_keys_pass_through_a_menu_and_save_only_the_last_choice(line, visit):
    conversation = await line.sms("thank you so much, that was wonderful")
    await line.analyse()
    page, saved = await visit(line, f"/inbox/{conversation}"), []
    page.on(
        "request", lambda request: request.url.endswith("/corrections") and saved.append(request.post_data)
    )
    menu = page.get_by_role("log").get_by_label("Variety")

    for key in ("ArrowDown", "ArrowDown", "ArrowDown"):
        await menu.press(key)
    chosen = await menu.input_value()
    await menu.press("Enter")

    await eventually(lambda: line.column("SELECT label FROM labels") == [chosen])
    assert len(saved) == 1


async def test_a_stale_save_shows_the_colleagues_change_and_keeps_both(line, visit):
    hours = Content(title="Hours", wordings={"eng": "We open at eight."}, examples=["when do you open"])
    number = line.database.transact(lambda session: catalogue.save(session, hours))
    page = await visit(line, f"/replies/{number}", phone=True)
    theirs = hours.model_copy(update={"wordings": {"eng": "We open at nine.", "swa": "Saa tatu."}})
    line.database.transact(lambda session: catalogue.save(session, theirs, number))

    await page.get_by_label("Title").fill("Opening hours")
    for _ in range(2):
        await button(page, "Save").click()
        await expect(page.locator(".stop")).to_contain_text("We open at nine.")
    await button(page, "I have read this: go on").click()

    await expect(page.locator("#notice")).to_have_text("Saved.")
    saved = line.database.transact(lambda session: Content.model_validate(catalogue.by_id(session, number)))
    assert (saved.title, saved.wordings) == ("Opening hours", theirs.wordings)


async def test_an_error_is_in_the_pages_words_and_saving_one_form_keeps_the_other(line, visit):
    page = await visit(line, "/admin/automatic", "admin", phone=True)
    closed, introduction = (page.locator(f"[name='{name}.eng']") for name in ("out_of_hours", "introduction"))
    await introduction.fill("Half written")
    await closed.fill("x" * 901)
    await button(page, "Save").click()
    await expect(page.locator(".refusal")).to_have_text("Out of hours, English: Use at most 900 characters.")

    await closed.fill("We are closed.")
    await button(page, "Save").click()
    await expect(page.get_by_role("heading", name="Out of hours")).to_contain_text("On")
    await expect(introduction).to_have_value("Half written")
    assert line.database.transact(AutoReplySettings.load).out_of_hours == {"eng": "We are closed."}


async def test_a_lost_answer_and_a_reload_give_the_same_token(line, visit):
    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    page = await visit(line, "/admin/team", "admin", phone=True)
    await page.route("**/tokens", lose_the_answer, times=1)
    await page.get_by_label("New token").fill("reports")
    await button(page, "Create").click()
    await expect(page.locator(".refusal")).to_contain_text("no connection")
    await button(page, "Create").click()
    token = await page.locator("#secret").input_value()
    await page.reload()

    await expect(page.locator("#secret")).to_have_value(token)
    assert (await line.http.get("/api/v1/questions", headers={"Authorization": f"Bearer {token}"})).ok


async def test_only_the_words_that_were_previewed_can_be_sent_to_all(line, visit):
    await line.sms("when do you open")
    await line.analyse()
    page = await visit(line, "/inbox/all", phone=True)
    for text in ("At eight.", "At nine."):
        await page.get_by_label("Everyone gets").fill(text)
        await expect(button(page, "Send to 1")).to_be_hidden()
        await button(page, "See the count and cost").click()
        await expect(page.locator("blockquote")).to_have_text(text)
    await button(page, "Send to 1").click()
    await eventually(lambda: [sent.text for sent in line.providers.sent] == ["At nine."])


async def test_a_saved_query_is_replaced_only_once_seen_and_remove_takes_the_open_one(line, visit):
    await (await line.console("analyst")).post("/sql/save", data={"name": "Ours", "sql": "SELECT 'theirs'"})
    page = await visit(line, "/sql", "analyst")
    name = page.get_by_label("Name to save")
    await page.get_by_label("Ctrl+Enter").fill("SELECT 42")
    await name.fill("Ours")
    await button(page, "Run").click()
    await expect(page.get_by_role("cell", name="42")).to_be_visible()
    await expect(name).to_have_value("Ours")

    await button(page, "Save").click()
    await expect(page.locator(".stop")).to_contain_text("SELECT 'theirs'")
    await button(page, "Replace it with mine").click()
    await expect(page.locator("#notice")).to_contain_text("saved")
    assert line.column("SELECT sql FROM saved_queries") == ["SELECT 42"]

    await name.fill("Something else")
    page.once("dialog", lambda dialog: dialog.accept())
    await button(page, "Remove").click()
    await expect(page.locator("#notice")).to_have_text("“Ours” is removed.")


async def test_adding_a_word_that_is_there_shows_it_first(line, visit):
    page = await visit(line, "/learning/dictionary", "analyst", phone=True)
    theirs = {"word": "pikni", "gloss": "child"}
    await (await line.console("analyst")).post("/learning/dictionary/words/new", data=theirs)
    await page.get_by_label("Word", exact=True).fill("Pikni")
    await button(page, "Add the word").click()

    await expect(page.locator(".stop")).to_contain_text("pikni “child”")
    assert line.column("SELECT gloss FROM words") == ["child"]


async def test_a_form_that_the_browser_sends_comes_back_with_its_error(line, visit):
    line.database.transact(lambda session: add_episode(session, "Pilot", now(), now() + timedelta(days=1)))
    page = await visit(line, "/insights/export?episode=Pilot", "analyst", phone=True)
    line.database.transact(lambda session: remove_episode(session, 1, None))
    await page.locator("[name=since]").fill("2024-03-02")
    await page.locator("[name=since]").press("Enter")

    await expect(page.locator(".refusal")).to_contain_text("no episode of that name")
    await expect(page.locator("[name=since]")).to_have_value("2024-03-02")

    await page.goto("/learning/dictionary")
    await page.get_by_label("Find a word").fill("x" * 101)
    await button(page, "Find").click()
    await expect(page.locator(".refusal")).to_have_text("Find a word: Use at most 100 characters.")
