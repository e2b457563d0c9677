"""A real browser, for the tests marked `platform`."""

import shutil
from contextlib import contextmanager

import pytest

DESKTOP = {"viewport": {"width": 1200, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium():
    browsers = pytest.importorskip("playwright.sync_api")
    with browsers.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def opened_report(browser, path, screen=DESKTOP):
    """The page with its charts drawn. It must fetch nothing, log no error and fit the screen."""
    page, faults = browser.new_page(**screen), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-state=drawn]", timeout=60_000)
    yield page
    assert faults == []
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["viewport"]["width"]
    page.close()
