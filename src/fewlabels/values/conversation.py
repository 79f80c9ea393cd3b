"""Conversations, as OpenAI's, Anthropic's and Gemini's interfaces and ShareGPT log them."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from fewlabels.values.spelled import spelled_out, unpacked
from fewlabels.values.text import fold

_SPEAKERS = ("role", "from", "speaker")
_CONTENTS = ("content", "value", "text", "parts")
_CALLS = ("tool_calls", "function_call")
_SIDES = {
    "user": ("user", "human", "customer"),
    "assistant": ("assistant", "gpt", "model", "ai", "bot", "agent"),
    "system": ("system", "developer"),
    "tool": ("tool", "function", "observation"),
}
# The items of OpenAI's Responses interface that have no role.
_ITEM_SPEAKERS = {
    "function_call": "assistant",
    "reasoning": "assistant",
    "function_call_output": "tool",
}


class Part(NamedTuple):
    text: str = ""
    title: str | None = None  # of a tool's call or result, or of whatever else is not speech
    image: Any = None  # as a cell would hold it


class Turn(NamedTuple):
    speaker: str
    side: str  # a key of _SIDES, or "other"
    parts: list[Part]


def read_conversation(value: Any) -> list[Turn] | None:
    """None unless the value is a message, a list of them, or a record that holds such a list."""
    value = unpacked(value)
    if isinstance(value, dict) and not _is_message(value):
        lists = [name for name, item in value.items() if isinstance(item, list) and item]
        name = next((name for name in lists if all(map(_is_message, value[name]))), None)
        if name is None:
            return None
        system = value.get("system")
        opening = [] if system is None else [Turn("system", "system", _parts(system))]
        rest = _others(value, name, "system")
        closing = [Turn("details", "system", rest)] if rest else []
        return [*opening, *map(_turn, value[name]), *closing]
    messages = value if isinstance(value, list) else [value]
    if not messages or not all(map(_is_message, messages)):
        return None
    return [_turn(message) for message in messages]


def _first(record: dict[str, Any], names: tuple[str, ...]) -> str | None:
    """Parquet gives every record every field, so a null one does not count."""
    return next((name for name in names if record.get(name) is not None), None)


def _is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if (speaker := _first(item, _SPEAKERS)) is None:
        return str(item.get("type")) in _ITEM_SPEAKERS
    return isinstance(item[speaker], str) and any(name in item for name in (*_CONTENTS, *_CALLS))


def _turn(message: dict[str, Any]) -> Turn:
    key, content = _first(message, _SPEAKERS), _first(message, _CONTENTS)
    role = message[key] if key else _ITEM_SPEAKERS[message["type"]]
    side = next((side for side, roles in _SIDES.items() if fold(role) in roles), "other")
    if key is None:
        return Turn(role, side, _parts(message))
    said = message[content] if content else None
    parts = [_result(said, message)] if side == "tool" else _parts(said)
    for name in _CALLS:
        calls = unpacked(message.get(name)) or []
        parts += map(_call, calls if isinstance(calls, list) else [calls])
    name = spelled_out(message.get("name"))
    parts += _others(message, key, content, *_CALLS, "name", "tool_call_id", "type")
    return Turn(f"{role} ({name})" if name else role, side, parts)


def _parts(content: Any) -> list[Part]:
    if isinstance(content, list):
        return [part for item in content for part in _parts(item)]
    if isinstance(content, dict):
        return [_block({name: item for name, item in content.items() if item is not None})]
    if isinstance(content, str) and _holds_blocks(blocks := unpacked(content)):
        return _parts(blocks)  # a column that mixes texts and lists keeps the lists as JSON
    return [Part(text)] if (text := spelled_out(content)) else []


def _holds_blocks(content: Any) -> bool:
    kinds = ("text", "image", "image_url", "tool_use", "tool_result", "thinking")
    if not isinstance(content, list) or not content:
        return False
    return all(isinstance(item, dict) and item.get("type") in kinds for item in content)


def _block(block: dict[str, Any]) -> Part:
    kind = str(block.get("type", ""))
    if kind in ("tool_use", "function_call") or "functionCall" in block:
        return _call(block.get("functionCall", block))
    if kind in ("tool_result", "function_call_output"):
        return _result(block.get("content", block.get("output")), block)
    if "functionResponse" in block:
        return _result(block["functionResponse"], block)
    if "image" in kind and (image := _image(block)) is not None:
        return Part(image=image)
    if isinstance(block.get("text"), str):
        return Part(block["text"])
    return Part(_legible(block.get(kind, block)), kind or "data")


def _image(block: dict[str, Any]) -> Any:
    source = block.get("image_url") or block.get("source") or block.get("image")
    if not isinstance(source, dict) or source.get("bytes"):
        return source
    if source.get("data"):
        return f"data:{source.get('media_type')};base64,{source['data']}"
    return source.get("url")


def _call(call: Any) -> Part:
    if not isinstance(call, dict):
        return Part(_legible(call), "Calls a tool")
    function = call["function"] if isinstance(call.get("function"), dict) else call
    given = _first(function, ("arguments", "input", "args"))
    name = spelled_out(function.get("name")) or "a tool"
    return Part(_legible(function[given] if given else {}), _titled(f"Calls {name}", call))


def _result(content: Any, record: dict[str, Any]) -> Part:
    if _holds_blocks(content):
        content = "\n".join(part.text or "[image]" for part in _parts(content))
    return Part(_legible(content), _titled("Error" if record.get("is_error") else "Result", record))


def _titled(title: str, record: dict[str, Any]) -> str:
    """With the id that ties a result to its call."""
    key = _first(record, ("tool_call_id", "tool_use_id", "call_id", "id"))
    return f"{title} · {spelled_out(record[key])}" if key else title


def _others(record: dict[str, Any], *shown: str | None) -> list[Part]:
    """So that nothing in a log is kept from the rater."""
    return [
        Part(_legible(item), name)
        for name, item in record.items()
        if name not in shown and item not in (None, "", [], {})
    ]


def _legible(value: Any) -> str:
    """A record's fields one to a line, with their texts as they are and not as escapes."""

    def plain(item: Any) -> str:
        if isinstance(item, str):
            return item
        return json.dumps(item, ensure_ascii=False, indent=2, default=spelled_out)

    value = unpacked(value)
    if not isinstance(value, dict) or not value:
        return plain(value)
    lines = (f"{name}: {plain(item)}" for name, item in value.items() if item is not None)
    return "\n".join(line.replace("\n", "\n  ") for line in lines)
