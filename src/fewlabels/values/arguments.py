"""Checks on what callers pass in."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.records import ROLES, ScoreKind

ONE_COLUMN = ("id", "group", "score", *(role.name for role in ROLES if not role.takes_several))


def as_list(values: Any) -> list[Any]:
    """Python values from a list, an array, a column or a single value."""
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            values = getattr(values, method)()
            break
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        values = [values]
    return [value.as_py() if hasattr(value, "as_py") else value for value in values]


def whole_number(value: object, name: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise FewlabelsError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def study_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise FewlabelsError(
            f"The first argument is the study's file name, not a {type(path).__name__}."
        )
    file = Path(path).expanduser()
    if file.suffix.lower() in (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx"):
        raise FewlabelsError(
            f"{file} is not a study file. The study comes first, as in: my.study {file.name}"
        )
    return file


def column_names(value: Any, argument: str) -> list[str]:
    names = [] if value is None else as_list(value)
    if not all(isinstance(name, str) for name in names) or (
        len(names) > 1 and argument in ONE_COLUMN
    ):
        raise FewlabelsError(f"{argument}= takes the name of a column in the pool, not its values.")
    return names


def number(value: Any, argument: str) -> float | None:
    if not (value is None or isinstance(value, int | float | np.number)):
        raise FewlabelsError(f"{argument}= takes a number, not {value!r}.")
    return None if value is None else float(value)


def check_score_kind(kind: object) -> None:
    if kind not in (None, *(kinds := get_args(ScoreKind))):
        raise FewlabelsError(f'score_kind is "{kind}". Give one of {", ".join(kinds)}.')


def sqlite_uri(path: str | os.PathLike[str], mode: str) -> str:
    """`Path.as_uri` would make a Windows share's server the URI's host, which SQLite refuses."""
    posix = Path(path).absolute().as_posix()
    return f"file://{'' if posix.startswith('/') else '/'}{quote(posix, safe='/:')}?mode={mode}"


def shell_words(*words: object) -> str:
    """As they would be typed in a command. Windows' cmd.exe knows only double quotes."""
    texts = list(map(str, words))
    if sys.platform == "win32":
        escaped = (re.sub(r'(\\+)(?="|$)', r"\1\1", text).replace('"', '""') for text in texts)
        pairs = zip(texts, escaped, strict=True)
        return " ".join(t if re.fullmatch(r"[\w.:/\\+-]+", t) else f'"{e}"' for t, e in pairs)
    return shlex.join(texts)
