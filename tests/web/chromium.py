"""The system's Chromium, kept from every address but this machine's, and ways to drive it."""

import re
import shutil

from playwright.sync_api import expect

# The first is the same engine without the browser's windows, which take most of a visit's time.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
ARGUMENTS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def find_chromium():
    return next(filter(None, map(shutil.which, NAMES)), None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=find_chromium(), args=ARGUMENTS)


def shown_id(page):
    """The page is sent it, and does not show it."""
    return page.locator("#row").get_attribute("data-id")


def expect_row(page, id_):
    expect(page.locator("#row")).to_have_attribute("data-id", str(id_))


def freeze(page):
    """From now on, the page's time passes only when the test says so."""
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 5)


def settled(page):
    """Waits for the server, and lets the moment pass in which the page takes no input."""
    expect(page.locator("body")).to_have_attribute("data-state", re.compile("showing|finished"))
    page.clock.fast_forward(700)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def press(page, key, status):
    """A key that brings another row."""
    settled(page)
    before = page.locator("#row").get_attribute("data-ticket")
    page.keyboard.press(key)
    expect(page.locator("#row")).not_to_have_attribute("data-ticket", before)
    expect(page.locator("#status")).to_have_text(status)
    settled(page)
