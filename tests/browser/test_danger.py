from playwright.async_api import expect


async def test_a_message_is_raised_from_a_list_and_from_the_game_and_a_flag_is_cleared(line, visit):
    conversation = await line.sms("what time does the clinic open on saturday")
    await line.analyse()
    game = await visit(line, "/insights/messages", "analyst", phone=True)
    game.on("dialog", lambda dialog: dialog.accept())
    await game.get_by_role("button", name="Someone is in danger").click()
    await expect(game.get_by_text("The moderators have that message")).to_be_visible()

    await line.sms("i took 20")
    await line.sms("paracetamol")
    await line.analyse()
    page = await visit(line, f"/inbox/{conversation}", phone=True)
    page.on("dialog", lambda dialog: dialog.accept())
    await expect(page.get_by_text("Overdose or poison")).to_be_visible()
    first = page.get_by_role("button", name="False alarm", exact=True).first
    await first.click()
    await expect(first).to_have_attribute("aria-pressed", "true")
    await expect(page.locator("#thread-title")).to_contain_text("Urgent")

    await line.sms("when does the market open", "+254700000002")
    await line.analyse()
    await game.goto("/label")
    await game.get_by_role("checkbox", name="English", exact=True).check()
    await game.get_by_role("button", name="Start playing").click()
    await game.get_by_role("button", name="Someone is in danger").click()
    await expect(game.get_by_text("The moderators have that message")).to_be_visible()
