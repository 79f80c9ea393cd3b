"""One number for a label that is a list.

The code is a checksum of the content. It is therefore the same in every study and process, and
one table in memory can serve them all. A study file keeps the content of each code that it uses.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

Content = tuple[Any, ...]  # of numbers, None, or tuples of numbers

_FIRST_CODE = 1 << 52  # a float holds every whole number from here to twice this
_contents: dict[float, Content] = {}


def code_of(content: Content) -> float:
    digest = hashlib.blake2b(repr(content).encode(), digest_size=8).digest()
    code = float(_FIRST_CODE + (int.from_bytes(digest) >> 12))
    if _contents.setdefault(code, content) != content:
        raise AssertionError("two labels have the same checksum")
    return code


def content_of(code: float) -> Content:
    return _contents[code]


def stored_form(code: float) -> str | None:
    """The content as JSON; None if this is not the code of a list."""
    return json.dumps(_contents[code]) if code in _contents else None


def may_lack(code: float) -> bool:
    return _FIRST_CODE <= code < 2 * _FIRST_CODE and code not in _contents


def remember(code: float, stored: str) -> None:
    _contents[code] = tuple(tuple(x) if isinstance(x, list) else x for x in json.loads(stored))
