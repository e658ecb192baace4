import pytest
from playwright.async_api import expect

from services.privacy.erasure import erase
from tests.harness import eventually

pytestmark = pytest.mark.sqlite_only


async def test_a_draft_goes_when_its_person_is_erased(line, visit):
    threads = {name: await line.sms(name, f"+25470000000{n}") for n, name in enumerate(("ama", "ben", "cai"))}
    page = await visit(line, "/inbox")
    for name, thread in threads.items():
        await page.goto(f"/inbox/{thread}")
        await page.get_by_label("Your reply").fill(f"Dear {name}")

    async def erased_and_forgotten(name, then):
        contact = line.value(
            "SELECT contact FROM message_log JOIN messages m USING (id) WHERE m.text = :name", name=name
        )
        await erase(line.database, contact, None)
        await then()

        async def forgotten():
            return f"Dear {name}" not in await page.evaluate("JSON.stringify(localStorage)")

        await eventually(forgotten)

    await erased_and_forgotten("cai", then=lambda: expect(page.get_by_label("Your reply")).to_have_count(0))
    await erased_and_forgotten("ben", then=lambda: page.goto("/account"))
    await page.goto(f"/inbox/{threads['ama']}")
    await expect(page.get_by_label("Your reply")).to_have_value("Dear ama")
