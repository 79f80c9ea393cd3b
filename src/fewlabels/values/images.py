"""Images that a pool holds as bytes."""

from __future__ import annotations

import base64
import re
from typing import Any

# Not SVG, which can hold scripts.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
}


def embedded_bytes(value: Any) -> bytes | None:
    """A cell's bytes, also where they stand beside a path, as Hugging Face stores images."""
    content = value.get("bytes") if isinstance(value, dict) else value
    return content if isinstance(content, bytes) else None


def image_type(content: bytes) -> str | None:
    matches = (kind for kind, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL))
    return next(matches, None)


def data_uri(content: bytes) -> str:
    kind = image_type(content) or "application/octet-stream"
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def image_uri(value: Any) -> str | None:
    """A data URI, if the cell holds an image."""
    content = embedded_bytes(value)
    return data_uri(content) if content and image_type(content) else None
