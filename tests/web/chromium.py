"""The system's Chromium, kept from every address but this machine's, and ways to drive it."""

import shutil

from playwright.sync_api import expect

NAMES = ("chromium", "chromium-browser", "google-chrome")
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
    return page.locator("#row-id").inner_text().removeprefix("id ")


def settled(page):
    """Waits until the page takes keys again."""
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def press(page, key, status):
    """A key that brings another row."""
    settled(page)
    before = page.locator("#row-id").inner_text()
    page.keyboard.press(key)
    expect(page.locator("#row-id")).not_to_have_text(before)
    expect(page.locator("#status")).to_have_text(status)
    settled(page)
