"""The installed Chromium, which prints the books and runs the browser tests."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.sync_api import Browser

NAMES = ("chromium", "chromium-browser", "google-chrome")
MISSING = (
    "none of chromium, chromium-browser and google-chrome is on PATH. "
    "Install one, for example with `sudo apt install chromium`"
)


def find() -> str | None:
    return next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def launch(*flags: str) -> Iterator["Browser"]:
    from playwright.sync_api import sync_playwright  # building the site does not need it

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find(), args=["--disable-gpu", *flags])
