"""A judge's verdicts as they come: the classes that they use, and those that cannot be read."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.questions.base import LabelType, Seen
from fewlabels.records import Floats, Label
from fewlabels.values.columns import Column, counted_texts, distinct
from fewlabels.values.nested import parse_nested
from fewlabels.values.paths import field_paths
from fewlabels.values.text import (
    NO_NUMBER,
    as_text,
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


def require_plain(column: Column, name: str) -> None:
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


def judged_classes(seen: Seen, meant: Callable[[Any], Any]) -> dict[str, int]:
    """The verdicts that look like classes, and how often each is given.

    Failed calls are left out. So are whole sentences and slips, unless they are common.
    """
    counts, columns = Counter[str](), seen.verdicts
    for name, column in columns.items():
        require_plain(column, name)
        own = Counter[str]()
        for text, n in counted_texts(*distinct(column)).items():
            label = meant(likely_label(meant(text)))
            own[label] += n * (label.lower() not in NO_NUMBER - {"none"} and not is_failure(label))
        # A judge that shares no verdict with the first speaks of something else.
        if not counts or set(map(meaning_of, +own)) & set(map(meaning_of, counts)):
            counts += own
    for text in _fillers(counts, seen.pos_label):
        del counts[text]
    total, alike = counts.total(), Counter[Label]()
    for text, n in counts.items():
        alike[meaning_of(text)] += n

    def is_class(text: str) -> bool:
        n = alike[meaning_of(text)]
        if text.startswith("{"):
            return False
        if n >= _COMMON * total or match_class(seen.pos_label, [text]) is not None:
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
    if len({meaning_of(text) for text in [*kept, as_text(seen.pos_label)] if text}) < 2:
        named = [*kept, seen.pos_label]
        if not any(meaning_of(as_text(text)) in (0, 1) for text in named):
            cause = f"The only verdict is {listed(list(kept))}" if kept else _NO_CLASSES
            raise FewlabelsError(
                f"{cause}. List every class with classes= (--classes), or give the ends of a "
                "rating with scale= (--scale)."
            )
        return dict(kept) or {as_text(seen.pos_label): 0}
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


def gap_notes(name: str, given: Column, codes: Floats, label_type: LabelType) -> list[str]:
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
