import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import PATIENCE_S
from pages.browsing import Relay

expect.set_options(timeout=PATIENCE_S * 1000)


# Playwright keeps an event loop running, which other tests' `asyncio.run` cannot share.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test if one throws, breaks its policy or sends a Referer."""
    contexts, faults = [], []

    def open_page(address, script=None, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.headers.get("referer") and faults.append(sent))
        if script:
            page.add_init_script(path=script)
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def relay(server):
    with Relay(server.url) as running:
        yield running
