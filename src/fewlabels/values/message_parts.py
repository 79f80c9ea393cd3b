"""The parts of a message: speech, thoughts, tools' calls and results, and attachments."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from fewlabels.values.spelled import spelled_out, unpacked
from fewlabels.values.text import snake_case

THINKING = "Thinking"

Record = dict[str, Any]

_IDS = ("tool_call_id", "tool_use_id", "call_id", "id")
_INPUTS = ("arguments", "input", "args", "action", "queries", "code")
_OUTPUTS = ("content", "output", "outputs", "response", "result", "results")
_THOUGHTS = ("thinking", "reasoning", "reasoning_text", "summary", "content", "text")
_SOURCES = ("source", "image_url", "image", "url", "file_uri", "data", "base64", "bytes")
_MEDIA_TYPES = ("mime_type", "media_type")
_ABOUT_FILES = ("transcript", "title", "filename")
# Each kind of block: the pattern of its types, and the fields that hold what was said or done.
_KINDS = {
    "speech": (r"(\w+_)?text|refusal", ("text", "refusal", "thought")),
    "thought": (r"(redacted_)?thinking|reasoning(_content)?", _THOUGHTS),
    "result": (
        r"\w+_(result|call_output)|function_response",
        (*_IDS, "name", *_OUTPUTS, "is_error", "error"),
    ),
    "call": (
        r"\w+_(use|call)|function|custom|executable_code",
        (*_IDS, "name", "tool_name", "function", "custom", *_INPUTS, *_OUTPUTS, "error"),
    ),
    "attachment": (
        r"(\w+_)?(image|audio|video|file|document)(_url)?|(inline|file)_data",
        (*_SOURCES, *_MEDIA_TYPES, *_ABOUT_FILES),
    ),
}


class Part(NamedTuple):
    text: str = ""
    title: str | None = None  # of whatever is not speech
    image: Any = None  # as a cell would hold it
    call: str | None = None  # the id that ties a result to its call


def first_of(record: Record, names: tuple[str, ...]) -> str | None:
    """Parquet gives every record every field, so a null one does not count."""
    return next((name for name in names if record.get(name) is not None), None)


def kind_of(block: Any) -> str | None:
    """A key of _KINDS, or None for anything but a block."""
    return _typed(block)[0] if isinstance(block, dict) else None


def _typed(block: Record) -> tuple[str | None, str]:
    """Its kind and its type. Gemini and Bedrock give the type as the name of a field."""
    named = [block["type"]] if block.get("type") else [n for n in block if block[n] is not None]
    for kind, (pattern, _) in _KINDS.items():
        for name in named:
            is_wrapper = "type" in block or name == "text" or isinstance(block[name], dict)
            if is_wrapper and re.fullmatch(pattern, snake_case(str(name))):
                return kind, str(name)
    return None, ""


def bare_content(content: Any) -> Any:
    """Without what a log has added to its blocks. Content that has no block is all speech."""
    if _is_packed(content):
        return json.dumps(bare_content(unpacked(content)), ensure_ascii=False)
    if isinstance(content, list) and any(map(kind_of, content)):
        return [bare_block(item) for item in content]
    return bare_block(content) if _is_lone_block(content) else content


def _is_lone_block(content: Any) -> bool:
    """Outside a list, a record that merely has a "text" among its fields is a structured answer."""
    return kind_of(content) is not None and ("type" in content or len(content) == 1)


def bare_block(block: Any, kind: str | None = None) -> Any:
    if not isinstance(block, dict):
        return block
    found, type_ = _typed(block)
    fields = _KINDS[kind][1] if (kind := kind or found) else ()
    return {
        name: item
        for name, item in block.items()
        if item is not None and (name in ("type", type_) or snake_case(str(name)) in fields)
    }


def _is_packed(content: Any) -> bool:
    """A column that mixes texts and lists keeps the lists as JSON."""
    blocks = unpacked(content) if isinstance(content, str) else None
    return isinstance(blocks, list) and any(kind_of(one) and "type" in one for one in blocks)


def read_parts(content: Any) -> list[Part]:
    content = unpacked(content) if _is_packed(content) else content
    if isinstance(content, list) and all(isinstance(item, str | dict) for item in content):
        found = (read_block(one) if isinstance(one, dict) else read_parts(one) for one in content)
        return [part for parts in found for part in parts]
    if isinstance(content, dict):
        return read_block(content) if _is_lone_block(content) else [Part(_legible(content), "Data")]
    return [Part(text)] if (text := spelled_out(content)) else []


def read_block(block: Record, kind: str | None = None) -> list[Part]:
    found, type_ = _typed(block)
    fields = _flat(block, type_, "function", "custom")
    match kind or found:
        case "speech":
            text = spelled_out(_field(fields, ("text", "refusal")))
            return [Part(text, THINKING if fields.get("thought") else None)] if text else []
        case "thought":
            texts = [part.text for name in _THOUGHTS for part in read_parts(fields.get(name))]
            return [Part("\n\n".join(texts), THINKING)]
        case "call":
            return _call(fields, snake_case(type_))
        case "result":
            return read_result(_field(fields, _OUTPUTS), fields)
        case "attachment":
            return [_attachment(fields, snake_case(type_))]
    if set(block) == {"type"}:
        return [Part(title=f"A part of the type “{block['type']}”, which is not shown")]
    return [Part(_legible(block), "Data")]


def _flat(block: Record, *wrappers: str) -> Record:
    """Its fields in one spelling, with those of the records that only wrap more of them."""
    fields: Record = {}
    for name, item in block.items():
        if name in wrappers and isinstance(item, dict):
            fields |= _flat(item)
        elif item is not None:
            fields[snake_case(str(name))] = item
    return fields


def _field(fields: Record, names: tuple[str, ...]) -> Any:
    return fields.get(first_of(fields, names) or "")


def _call(fields: Record, type_: str) -> list[Part]:
    built_in = re.sub(r"(function|custom|tool)?_?(call|use)?$|^executable_", "", type_)
    name = _field(fields, ("name", "tool_name", "function")) or built_in or "a tool"
    given = _field(fields, _INPUTS)
    call = Part("" if given is None else _legible(given), f"Calls {name}", call=_id(fields))
    has_result = first_of(fields, (*_OUTPUTS, "error"))  # as a provider's own tools have
    return [call, *(read_result(_field(fields, _OUTPUTS), fields) if has_result else [])]


def read_result(content: Any, record: Record) -> list[Part]:
    content = unpacked(content) if _is_packed(content) else content
    texts, images = [] if content is None else [content], []
    if isinstance(content, list) and any(kind_of(c) in ("speech", "attachment") for c in content):
        parts = read_parts(content)
        texts = [part.text or part.title for part in parts if part.image is None]
        images = [part for part in parts if part.image is not None]
    texts += [record["error"]] if record.get("error") else []
    has_failed = record.get("is_error") or record.get("error") or record.get("status") == "error"
    title = "Error" if has_failed else "Result"
    return [Part("\n".join(map(_legible, texts)), title, call=_id(record)), *images]


def _id(record: Record) -> str | None:
    return spelled_out(_field(record, _IDS)) or None


def _attachment(fields: Record, type_: str) -> Part:
    fields = _flat(fields, *_SOURCES)
    source, media = _field(fields, _SOURCES), str(_field(fields, _MEDIA_TYPES) or "")
    if source is not None and "image" in type_ + media:
        is_encoded = isinstance(source, str) and first_of(fields, _SOURCES) in ("data", "base64")
        if is_encoded and not source.startswith("data:"):
            source = f"data:{media or 'image/png'};base64,{source}"
        return Part(image=source)
    what = media or re.sub(r"^(in|out)put_|_(url|data)$", "", type_)
    text = source if media.startswith("text/") and fields.get("type") == "text" else None
    return Part(spelled_out(text or _field(fields, _ABOUT_FILES)), f"Attached: {what}")


def _legible(value: Any) -> str:
    """A record's fields one to a line, with their texts as they are and not as escapes."""

    def plain(item: Any) -> str:
        if isinstance(item, str):
            return item
        return json.dumps(item, ensure_ascii=False, indent=2, default=spelled_out)

    record = unpacked(value)
    if not isinstance(record, dict) or not record:
        return plain(value)
    # A null in a text was written. One in a record may be Parquet's.
    kept = {n: item for n, item in record.items() if item is not None or record is not value}
    return "\n".join(f"{name}: {plain(item)}".replace("\n", "\n  ") for name, item in kept.items())
