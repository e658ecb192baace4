"""A real browser: the system's Chromium."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from bot.access import SESSION_COOKIE
from tests.harness import PATIENCE_SECONDS

DESK = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 740}
PATIENCE_MS = 1000 * PATIENCE_SECONDS
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NO_GPU = ["--disable-gpu", "--disable-gpu-rasterization"]  # imitating one takes much of the CPU

expect.set_options(timeout=PATIENCE_MS)


async def settled(page):
    """Until then, the page takes the key that last acted for a double tap."""
    await expect(page.locator(".shield")).to_have_count(0)


@pytest.fixture
async def visit():
    """`await visit(line, path, role)` gives a signed-in page. Script errors and policy breaches fail."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert chromium, "These tests need Chromium on PATH."
    faults = []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET + NO_GPU)

        async def open_page(line, path, role="moderator", *, name=None, phone=False):
            context = await browser.new_context(base_url=line.url, viewport=PHONE if phone else DESK)
            context.set_default_timeout(PATIENCE_MS)
            if role:
                cookie = {"name": SESSION_COOKIE, "value": line.session_for(role, name), "url": line.url}
                await context.add_cookies([cookie])
            page = await context.new_page()
            page.on("pageerror", faults.append)
            page.on("console", note_breach)
            await page.goto(path)
            return page

        yield open_page
        await browser.close()
    assert not faults
