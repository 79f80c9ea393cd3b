"""Judges: their scores' columns, the classes that they use, and their verdicts as they come."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.pool.request import PoolRequest
from fewlabels.pool.roles.scores import describe_score, parts_classes
from fewlabels.pool.sources.parts import Pool
from fewlabels.questions.base import LabelType
from fewlabels.records import Floats, Label, ModelColumns
from fewlabels.values.columns import Column, counted_texts, distinct, to_numbers
from fewlabels.values.nested import parse_nested
from fewlabels.values.paths import field_paths
from fewlabels.values.text import (
    NO_NUMBER,
    as_text,
    fold,
    listed,
    match_class,
    meaning_of,
    parse_number,
    quoted,
    texts,
)
from fewlabels.values.verdicts import is_failure, is_filler, likely_label, may_be_failure

_SENTENCE = re.compile(r"(?s).{41,}|.*[\n{}].*|(\S+\s+){4,}\S+")
_NO_CLASSES = "No model or verdict says what the labels may be"
_COMMON = 0.2  # a value on this share of rows is a class, whatever it looks like
_MANY_ROWS = 100  # among this many, a value that comes once is a slip
_MOST_CLASSES = 200
_FEW_ROWS = 5
_SURE_WORDS = {"low": 0.6, "medium": 0.75, "high": 0.9}  # only their order matters much


def find_judge_scores(
    pool: Pool,
    judges: Sequence[str],
    named: str | None,
    models: Sequence[str],
    request: PoolRequest,
) -> tuple[str | None, ...]:
    """Each judge's confidence or score. `named` is the first one's, unless there is a model."""
    if both := set(judges) & set(models):
        raise FewlabelsError(
            f'{pool.name}: "{both.pop()}" is both a prediction and a judge. Give it one role.'
        )
    if named is not None and not (judges or models):
        raise FewlabelsError(
            f'{pool.name}: "{named}" is named as the score, but the study has no model or judge. '
            "Give a threshold= (--threshold), or list it in features= (--features)."
        )
    scores: list[str | None] = [named] if named is not None and not models else []
    for judge in judges[len(scores) :]:
        names = score_names(judge) + ["confidence", "score"] * (
            len(judges) == 1 and not (models or request.question)
        )
        taken = {None, *judges, *models, *scores, named, *request.claimed}
        scores.append(next((name for name in map(pool.find, names) if name not in taken), None))
    return tuple(scores)


def score_names(judge: str) -> list[str]:
    """Where a judge's confidence or score may stand, likeliest first."""
    own = re.fullmatch(
        r"(?i)(.+[._ -])(verdict|label|decision|grade|rating|result|winner|pass(ed)?|score)", judge
    )
    stems = [f"{judge}_", f"{judge} ", *([own[1]] if own else [])]
    stems += [judge[: judge.rindex(".") + 1]] if "." in judge else []
    return [
        stem + word for word in ("confidence", "probability", "prob", "score") for stem in stems
    ]


def _require_plain(column: Column, name: str) -> None:
    """Here and there a record may stand for a failed call."""
    first = texts(column.drop_null()[:100]).to_pylist()
    if 2 * sum(
        text.startswith("{") or isinstance(parse_nested(text), dict) for text in first
    ) > len(first):
        fields = field_paths(column.drop_null()[:100])
        raise FewlabelsError(
            f'Column "{name}" holds records, not verdicts. Name the right field with judge= '
            f"(--judge): {listed([f'{name}.{field}' for field in fields])}."
        )


def judged_classes(columns: dict[str, Column], request: PoolRequest) -> dict[str, int]:
    """The verdicts that look like classes, and how often each is given.

    Failed calls are left out. So are whole sentences and slips, unless they are common.
    """
    counts, meant = Counter[str](), request.label_type.meant
    for name, column in columns.items():
        _require_plain(column, name)
        own = Counter[str]()
        for text, n in counted_texts(*distinct(column)).items():
            label = meant(likely_label(meant(text)))
            own[label] += n * (label.lower() not in NO_NUMBER - {"none"} and not is_failure(label))
        # A judge that shares no verdict with the first speaks of something else.
        if not counts or set(map(meaning_of, +own)) & set(map(meaning_of, counts)):
            counts += own
    for text in _fillers(counts, request.pos_label):
        del counts[text]
    total, alike = counts.total(), Counter[Label]()
    for text, n in counts.items():
        alike[meaning_of(text)] += n

    def is_class(text: str) -> bool:
        n = alike[meaning_of(text)]
        if text.startswith("{"):
            return False
        if n >= _COMMON * total or match_class(request.pos_label, [text]) is not None:
            return True
        is_slip = n == 1 and total >= _MANY_ROWS and len(alike) > 2
        return not (is_slip or _SENTENCE.fullmatch(text) or may_be_failure(text))

    kept = Counter({text: n for text, n in counts.items() if is_class(text)})
    fractional = [text for text in counts if (parse_number(text, ".") or 0) % 1]
    if len(kept) > _MOST_CLASSES or len(fractional) > 20 or 2 * kept.total() < total:
        raise FewlabelsError(
            f"The verdicts in {listed(list(columns))} ({listed(list(counts), 3)}) do not look like "
            'classes. For ratings give scale= (--scale), for other numbers metric="mean", and for '
            "classes list them in classes= (--classes)."
        )
    if len({meaning_of(text) for text in [*kept, as_text(request.pos_label)] if text}) < 2:
        named = [*kept, request.pos_label]
        if not any(meaning_of(as_text(text)) in (0, 1) for text in named):
            cause = f"The only verdict is {listed(list(kept))}" if kept else _NO_CLASSES
            raise FewlabelsError(
                f"{cause}. List every class with classes= (--classes), or give the ends of a "
                "rating with scale= (--scale)."
            )
        return dict(kept) or {as_text(request.pos_label): 0}
    return dict(kept)


def _fillers(counts: Counter[str], pos_label: Label | None) -> list[str]:
    """The verdicts such as -1 that stand for none. Beside 1 alone, -1 is a class."""
    fillers = [
        text for text in counts if is_filler(text) and match_class(pos_label, [text]) is None
    ]
    others = {meaning_of(text) for text in counts if text not in fillers}
    minus_one = [text for text in fillers if meaning_of(text) == -1]
    if others == {1} or any(not isinstance(x, str) and x < 0 for x in others):
        return [text for text in fillers if text not in minus_one]
    if others == {0, 1} and sum(map(counts.__getitem__, minus_one)) >= _COMMON * counts.total():
        raise FewlabelsError(
            "The verdict -1 may be a class or a failed call. List every class with classes= "
            "(--classes)."
        )
    return fillers


def read_verdicts(
    column: Column, label_type: LabelType, pair: Sequence[str] = (), decimal: str | None = None
) -> pa.Array:
    """The verdicts as a study stores labels, with null for any that is missing or unreadable."""
    synonyms = dict(zip(pair, "ab", strict=False)) | label_type.synonyms
    codes = replace(label_type, synonyms=synonyms).code_verdicts(column, decimal)
    given = pa.array(np.arange(len(codes)), mask=np.isnan(codes))
    return label_type.column_of(np.nan_to_num(codes)).take(given)


def read_judges(
    arrays: dict[str, Column],
    judges: Sequence[ModelColumns],
    label_type: LabelType,
    positive: int | None,
    pair: Sequence[str],
    decimal: str | None,
) -> tuple[list[ModelColumns], list[str]]:
    """Rewrites their verdicts and scores in `arrays` as they are stored, and describes them."""
    described, notes = [], []
    for judge in judges:
        given = arrays[judge.prediction]
        _require_plain(given, judge.prediction)
        verdicts = arrays[judge.prediction] = read_verdicts(given, label_type, pair, decimal)
        codes = label_type.code_guesses(verdicts)
        notes += _gap_notes(judge.prediction, given, codes, label_type)
        score = _scores(arrays[judge.score], decimal) if judge.score else codes[:0]
        if judge.score is None or np.isnan(score).all():
            described.append(replace(judge, score=None, score_kind=None))
            continue
        arrays[judge.score], rows = pa.array(score, from_pandas=True), ~np.isnan(codes)
        score, said = score[rows], codes[rows].astype(np.intp)
        found = describe_score(judge, score, said, len(label_type.classes), positive)
        # A model's confidence in one of two classes is a half or more. A judge's need not be.
        is_named = judge.score_kind is None and "confidence" in fold(judge.score)
        if is_named and found.score_kind == "probability" and not parts_classes(score, said):
            found = replace(found, score_kind="confidence", score_class=None)
        described.append(found)
    return described, notes


def _scores(column: Column, decimal: str | None) -> Floats:
    if not np.isnan(numbers := to_numbers(column, decimal)).all():
        return numbers
    values, index = distinct(texts(column))
    return np.array([_SURE_WORDS.get(fold(text), np.nan) for text in values.to_pylist()])[index]


def _refuse_lost_class(
    name: str, unreadable: dict[str, int], codes: Floats, label_type: LabelType
) -> None:
    """With most of one class unread, the judge's own figure would be far off and look sure."""
    n_read = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(label_type.classes))
    unclear = {
        text: n
        for text, n in unreadable.items()
        if not (is_failure(text) or may_be_failure(text) or is_filler(text))
        and label_type.meant(text) == text
    }
    if sum(unclear.values()) < _FEW_ROWS:
        return
    words = {text: n for text, n in unclear.items() if n > 1 and not _SENTENCE.fullmatch(text)}
    for code in np.argsort(n_read)[:_MOST_CLASSES].tolist():
        label = as_text(label_type.classes[code])
        if n_read[code] >= sum(unclear.values()):
            return
        named = re.compile(
            rf"(?i)(?<!\w){re.escape(label)}(?!\w)" if label[1:] else f"^{re.escape(label)}\\W"
        )
        likely = {text: n for text, n in unclear.items() if named.search(text)} | words
        if (n_rows := sum(likely.values())) >= max(_FEW_ROWS, n_read[code] + 1):
            raise FewlabelsError(
                f'Judge "{name}" says {quoted(label)} on {n_read[code]:,} rows, and {n_rows:,} '
                f"verdicts that cannot be read may mean that too, such as "
                f"{', '.join(map(quoted, list(likely)[:3]))}. Say what each means with synonyms= "
                "(--synonyms VALUE=LABEL), or VALUE=? if it is no verdict; or save the bare "
                "verdicts in a column of their own."
            )


def _gap_notes(name: str, given: Column, codes: Floats, label_type: LabelType) -> list[str]:
    has_verdict = ~np.isnan(codes)
    lacking = counted_texts(*distinct(given.filter(pa.array(~has_verdict))))
    unreadable = [text for text, _ in lacking.most_common() if text.lower() not in NO_NUMBER]
    if not has_verdict.any():
        wanted = f"one of {listed(label_type.classes)}" if label_type.classes else "a number"
        found = f"It has {listed(unreadable, 3)}" if unreadable else "It is empty"
        raise FewlabelsError(
            f'Column "{name}" has no verdict that is {wanted}. {found}. Name another column with '
            "judge= (--judge), or say what its values mean with synonyms= (--synonyms)."
        )
    if label_type.classes:
        _refuse_lost_class(name, {text: lacking[text] for text in unreadable}, codes, label_type)
    notes = []
    if lacking:
        n_unreadable = sum(lacking[text] for text in unreadable)
        such_as = f", such as {', '.join(map(quoted, unreadable[:3]))}" * bool(unreadable)
        may_be_class = bool(unreadable and label_type.classes and not type(label_type).classes)
        remedy = " If one is a class, list every class with classes= (--classes)." * may_be_class
        notes.append(
            f'Judge "{name}" has no verdict on {lacking.total():,} of '
            f"the frame's {len(codes):,} rows: "
            f"{lacking.total() - n_unreadable:,} missing, {n_unreadable:,} unreadable{such_as}. "
            "Those rows are still labeled and counted, except in its agreement with the labels."
            + remedy
        )
    low, high = label_type.limits
    if n_off := np.count_nonzero((codes < low) | (codes > high)):
        notes.append(
            f'Judge "{name}" rates {n_off:,} rows outside the scale, from '
            f"{as_text(np.nanmin(codes))} to {as_text(np.nanmax(codes))}. Those are kept."
        )
    return notes
