"""Images and sounds that a pool holds as bytes."""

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
    "audio/wav": rb"RIFF....WAVE",
    "audio/flac": rb"fLaC",
    "audio/ogg": rb"OggS",
    "audio/mpeg": rb"ID3[\2-\4]|\xff[\xe3\xf2\xf3\xfa\xfb]",
    "audio/aac": rb"\xff[\xf1\xf9]",
    "audio/mp4": rb"....ftyp(M4A |mp4[12]|isom)",
    "audio/webm": rb"\x1a\x45\xdf\xa3",
}
SOUND_SUFFIX = r"\.(wav|flac|ogg|opus|mp3|m4a|aac|webm)"


def embedded_bytes(value: Any) -> bytes | None:
    """A cell's bytes, also where they stand beside a path, as Hugging Face stores images."""
    content = value.get("bytes") if isinstance(value, dict) else value
    return content if isinstance(content, bytes) else None


def media_type(content: bytes) -> str | None:
    matches = (kind for kind, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL))
    return next(matches, None)


def data_uri(content: bytes) -> str:
    kind = media_type(content) or "application/octet-stream"
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def media_uri(value: Any) -> str | None:
    """A data URI, if the cell holds an image or a sound."""
    content = embedded_bytes(value)
    return data_uri(content) if content and media_type(content) else None


def image_uri(value: Any) -> str | None:
    return uri if (uri := media_uri(value)) and uri.startswith("data:image") else None
