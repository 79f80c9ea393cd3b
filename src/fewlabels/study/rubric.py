"""The questions of a study that has several, as the user gives them: in Python, or in TOML."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.metrics.options import flag
from fewlabels.records import Label, ScoreKind
from fewlabels.values.text import fold, listed, quoted

MOST_QUESTIONS = 100
MOST_BYTES = 1 << 20
_NAME = re.compile(r"\w([\w -]{0,38}\w)?")
_TAKEN = ("key", "label", "id", "comment")  # a sheet has these beside a column for each question


@dataclass(frozen=True, kw_only=True)
class Question:
    """One of a study's `questions`. It takes the words of `create_study`, and two of its own.

    Args:
        guidelines: What labelers and judges are told about this question.
        passes: For the metric "all_pass": the classes that pass, or the lowest rating that does.
            Default: a right prediction or, with no model, `pos_label`.
    """

    prediction: str | Sequence[str] | None = None
    score: str | None = None
    score_kind: ScoreKind | None = None
    threshold: float | None = None
    hint: str | None = None
    judge: str | Sequence[str] | None = None
    scale: Sequence[float] | None = None
    label_type: str | None = None
    metric: str | Sequence[str] | None = None
    pos_label: Label | None = None
    classes: Sequence[Label] | None = None
    beta: float | None = None
    k: int | None = None
    at_precision: float | None = None
    ignore: str | Sequence[str] | None = None
    synonyms: Mapping[Any, Label | None] | None = None
    best_within: float | None = None
    lower_is_better: bool | None = None
    guidelines: str = ""
    passes: Label | Sequence[Label] | None = None


OWN_WORDS = tuple(one.name for one in fields(Question))
# What each key of a file may hold. A number's range is checked with the rest of the arguments.
_KINDS: dict[str, tuple[type, ...]] = {
    "scale": (list,),
    "classes": (list,),
    "synonyms": (dict,),
    "pos_label": (str, int, float),
    "passes": (str, int, float, list),
    **dict.fromkeys(("threshold", "beta", "k", "at_precision", "best_within"), (int, float)),
    "lower_is_better": (bool,),
    **dict.fromkeys(("prediction", "judge", "metric", "ignore"), (str, list)),
}
_KIND_WORDS = {str: "text", list: "a list", dict: "a table", int: "a number", bool: "a boolean"}


def arguments_by_question(arguments: Mapping[str, Any]) -> dict[str | None, dict[str, Any]]:
    """`create_study`'s, once for each question. A study with no `questions` has one, unnamed."""
    shared = {name: value for name, value in arguments.items() if name != "questions"}
    if (given := arguments.get("questions")) is None:
        return {None: shared}
    if name := next((name for name in OWN_WORDS if shared.get(name) is not None), None):
        raise FewlabelsError(
            f"With questions, {flag(name)} belongs in each question that it is for."
        )
    if name := next((n for n in ("group", "rank", "model") if shared.get(n) is not None), None):
        raise FewlabelsError(
            f"A study with questions takes no {flag(name)}. Leave one of them out."
        )
    questions = _read(Path(given)) if isinstance(given, str | os.PathLike) else given
    _check(questions)
    return {name: {**shared, **vars(one), "question": name} for name, one in questions.items()}


def _check(questions: Any) -> None:
    if not (
        isinstance(questions, Mapping)
        and 0 < len(questions) <= MOST_QUESTIONS
        and all(isinstance(one, Question) for one in questions.values())
    ):
        raise FewlabelsError(
            f"questions= (--questions) takes 1 to {MOST_QUESTIONS} questions: a TOML file with a "
            'table for each, or a dict such as {"safe": fl.Question(classes=["yes", "no"])}.'
        )
    taken = set(_TAKEN)
    for name in questions:
        if not isinstance(name, str) or not _NAME.fullmatch(name) or fold(name) in taken:
            raise FewlabelsError(
                f"{quoted(name)} cannot name a question. Give each a name of its own, of up to 40 "
                f"letters, digits, spaces, - and _, that is none of {listed(_TAKEN)}."
            )
        taken.add(fold(name))


def _read(path: Path) -> dict[str, Question]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise FewlabelsError(f"{path}: a file of questions has at most {MOST_BYTES >> 20} MiB.")
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise FewlabelsError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeError:
        raise FewlabelsError(f"{path} is not in UTF-8, as TOML must be. Save it so.") from None
    except tomllib.TOMLDecodeError as error:
        raise FewlabelsError(
            f"{path} is not TOML: {error}. Give each question a table such as [safe], and put "
            'text in straight quotes, as in judge = "gpt".'
        ) from None
    if [*tables] == ["questions"] and isinstance(tables["questions"], dict):  # [questions.safe]
        tables = tables["questions"]
    return {name: _question(f'{path}, question "{name}"', table) for name, table in tables.items()}


def _question(place: str, table: Any) -> Question:
    if not isinstance(table, dict):
        raise FewlabelsError(f"{place}: this is no table. Start each question with its [name].")
    for key, value in table.items():
        if key not in OWN_WORDS:
            raise FewlabelsError(
                f'{place}: there is no key "{key}". Choose from: {", ".join(OWN_WORDS)}.'
            )
        if not isinstance(value, kinds := _KINDS.get(key, (str,))):
            wanted = " or ".join(_KIND_WORDS[kind] for kind in kinds if kind in _KIND_WORDS)
            raise FewlabelsError(f'{place}: "{key}" takes {wanted}, not {quoted(value)}.')
    return Question(**table)
