"""The labeling page in a notebook's cell, served while the kernel goes on."""

from __future__ import annotations

import atexit
import sys
from contextlib import AbstractContextManager, ExitStack
from html import escape
from pathlib import Path
from typing import Any

HEIGHT = 640  # pixels
_pages: dict[Path, Page] = {}


class Page:
    """A labeling page that a notebook serves, until `close` or the kernel's end.

    `link` is the labelers' address, and `results_link` the owner's.
    """

    def __init__(self, path: Path, server: AbstractContextManager[Any]) -> None:
        self._stack = ExitStack()
        self.link, self.results_link = self._stack.enter_context(server)
        self._stack.callback(_pages.pop, path)
        _pages[path] = self
        atexit.register(self.close)

    def close(self) -> None:
        """Stop serving it. Every answer is saved already."""
        self._stack.close()

    def __repr__(self) -> str:
        return "Each answer is saved as it is given, and the next cell can read the estimate."


def show_in_cell(path: Path, server: AbstractContextManager[Any]) -> Page:
    """A cell that is run again replaces its page."""
    if earlier := _pages.get(path := path.resolve()):
        earlier.close()
    page = Page(path, server)
    link = escape(page.link)
    html = (
        f'<iframe src="{link}" title="Labeling page" width="100%" height="{HEIGHT}" '
        f'style="border: 1px solid #8884"></iframe><a href="{link}" target="_blank" '
        'rel="noreferrer">Open it in a tab of its own</a>'
    )
    shown = {"text/html": html, "text/plain": f"Label here: {page.link}"}
    sys.modules["IPython.display"].display(shown, raw=True)
    return page
