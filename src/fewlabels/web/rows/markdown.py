"""Markdown as a tree of harmless elements. No HTML is read, and nothing is linked or fetched."""

from __future__ import annotations

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

LONGEST = 50_000  # characters; past this a text is shown as it is
DEEPEST = 40

Node = str | dict[str, Any]

# Without "reference", whose definitions would vanish from the text.
_PARSER = MarkdownIt("commonmark", {"html": False})
_PARSER.enable(["table", "strikethrough"]).disable(["reference", "lheading"])
_SIGNS = re.compile(
    r"^ {0,3}(```|~~~|#{1,6} \S|\|? ?:?-{3,}:? ?\|)|\*\*\w[^*\n]{0,200}\*\*|`[^`\n]{1,200}`\B",
    re.MULTILINE,
)


def looks_like_markdown(text: str) -> bool:
    """Has code, a heading, a table or bold type. A stray * or - is no reason to reshape a text."""
    return len(text) <= LONGEST and _SIGNS.search(text) is not None


def markdown_tree(text: str) -> list[Node] | None:
    """None if the text is better shown as it is."""
    if not text.strip() or len(text) > LONGEST:
        return None
    tokens = _PARSER.parse(text)
    # The parser drops what is nested past its limit.
    if any(token.level >= _PARSER.options["maxNesting"] - 1 for token in tokens):
        return None
    if any(part.level > DEEPEST for token in tokens for part in token.children or ()):
        return None
    return _children(SyntaxTreeNode(tokens))


def _children(node: SyntaxTreeNode) -> list[Node]:
    return [made for child in node.children for made in _nodes(child)]


def _nodes(node: SyntaxTreeNode) -> list[Node]:
    match node.type:
        case "inline":
            return _children(node)
        case "paragraph" if node.hidden:  # an item of a tight list
            return _children(node)
        case "text" | "text_special":
            return [node.content]
        case "softbreak":
            return [_element("br", [])]
        case "code_inline":
            return [_element("code", [node.content])]
        case "fence" | "code_block":
            return [_element("pre", [_element("code", [node.content])])]
        case "link" if node.markup == "autolink":
            return _children(node)
        case "link":
            return [*_children(node), f" ({_address(node, 'href')})"]
        case "image":
            return ["[image: ", *_children(node), f" ({_address(node, 'src')})]"]
    made = _element(node.tag, _children(node))
    if "start" in node.attrs:
        made["start"] = node.attrs["start"]
    if "style" in node.attrs:
        made["align"] = str(node.attrs["style"]).removeprefix("text-align:")
    return [made]


def _element(tag: str, children: list[Node]) -> dict[str, Any]:
    return {"tag": tag, "children": children}


def _address(node: SyntaxTreeNode, name: str) -> str:
    address = _PARSER.normalizeLinkText(str(node.attrs[name]))
    return f"{address[:40]}…" if address.startswith("data:") else address
