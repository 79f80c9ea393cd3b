"""At most ten lines outside `questions/` ask what type a question has. The rest ask the type."""

import ast
import re
from pathlib import Path

import pytest

import fewlabels
from fewlabels.questions.registry import LABEL_TYPES

ROOT = Path(fewlabels.__file__).parent
MOST_LINES = 10


KINDS = {base for kind in LABEL_TYPES.values() for base in kind.__mro__}
TYPES = {kind.__name__ for kind in KINDS} | {"Compound"}  # and "object", the dtype of those
FLAGS = {
    name
    for kind in KINDS
    for name, value in vars(kind).items()
    if isinstance(value, bool) and name[0] != "_" and name != "is_typed_in_ascii"
}
# Whether one of these is there, or what it equals, tells the type.
TELLING = {"group", "member_columns", "members", "of_pool_rows", "unfit", "control"}
TELLING |= {"empty_label", "made_by", "shown_columns", "study_kind", "unit"}


def name_of(node):
    node = node.value if isinstance(node, ast.NamedExpr) else node
    return getattr(node, "attr", None) or getattr(node, "id", None)


def conditions(node):
    match node:
        case ast.If(test=test) | ast.IfExp(test=test) | ast.UnaryOp(ast.Not(), test):
            return [test]
        case ast.Call(ast.Name("bool"), values) | ast.BoolOp(_, values):
            return values
        case ast.comprehension(ifs=values):
            return values
        case ast.Compare(left, [ast.Is() | ast.IsNot(), *_], values):
            return [left, *values]
        case ast.Compare(left, _, [ast.Constant()]):
            return [left]
        case ast.Compare(ast.Constant(), _, values):
            return values
    return []


def is_telling(node):
    node = node.value if isinstance(node, ast.NamedExpr) else node
    return isinstance(node, ast.Attribute) and node.attr in TELLING


def aliases(scope):
    """The variables that hold something telling."""
    for node in ast.walk(scope):
        if isinstance(node, ast.Assign):
            names, values = (getattr(x, "elts", [x]) for x in (node.targets[0], node.value))
            pairs = zip(names, values, strict=False)
            yield from (n.id for n, x in pairs if isinstance(n, ast.Name) and is_telling(x))


def asks_the_type(node):
    match node:
        case ast.Call(ast.Name("isinstance" | "issubclass"), [_, kinds]):
            return any(name_of(one) in {*TYPES, "label_types"} for one in ast.walk(kinds))
        case ast.Compare(left, _, values):
            return any(name_of(one) in TYPES for one in (left, *values))
        case ast.MatchClass(kind):
            return name_of(kind) in TYPES
    return isinstance(node, ast.Attribute) and node.attr in FLAGS


def lines_in(source):
    tree = ast.parse(source)
    lines = {node.lineno for node in ast.walk(tree) if asks_the_type(node)}
    for scope in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        known = set(aliases(scope))
        found = (one for node in ast.walk(scope) for one in conditions(node))
        lines |= {one.lineno for one in found if is_telling(one) or getattr(one, "id", 0) in known}
    return sorted(lines)


@pytest.mark.parametrize(
    "line",
    [
        "isinstance(kind, Classes | Numbers)",
        "x = kind.has_bounded_errors",
        "x = 1 if settings.group else 2",
        "x = request.group is None",
        "x = kind.control == 'choice'",
        "x = 'errors' in kind.unfit",
        "x = codes.dtype == object",
        "a, b = 1, kind.member_columns; x = not b",
    ],
)
def test_each_way_to_ask_is_counted(line):
    assert lines_in(f"def f():\n    {line}") == [2]


def test_few_lines_ask():
    found = [
        f"{path.relative_to(ROOT)}:{line}"
        for path in ROOT.rglob("*.py")
        # `records` defines the codes, and must tell a `Compound` from NaN.
        if path.relative_to(ROOT).parts[0] not in ("questions", "records.py")
        for line in lines_in(path.read_text("utf-8"))
    ]
    in_templates = re.compile(rf"label_type\.({'|'.join(FLAGS)})|\bif\b[^%}}]*(label_type|\.group)")
    found += [
        path.name for path in ROOT.rglob("*.html") if in_templates.search(path.read_text("utf-8"))
    ]
    assert len(found) <= MOST_LINES, ", ".join(found)
