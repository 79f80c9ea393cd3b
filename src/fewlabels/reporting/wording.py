"""Estimates in words, for a reader who did not run the study."""

from __future__ import annotations

import math
from collections.abc import Iterable

from fewlabels.metrics.base import Words
from fewlabels.metrics.registry import METRICS
from fewlabels.results import Estimate, Result, figures

SHARE = "\0"  # holds the figure's place in a sentence


def _words(result: Result) -> Words:
    """With the class and the options filled in."""
    if result.metric not in METRICS:
        return Words(result.metric)
    words = METRICS[result.metric].given(result.k, result.at_precision).words
    values = {"k": f"{result.k or 0:,}", "at_precision": f"{result.at_precision or 0:g}"}
    values |= {"cls": class_name(result), "share": SHARE}
    texts = ((text or "").replace("he model", f"he {result._of}") for text in words[:3])
    name, meaning, sentence = (text.format(**values) for text in texts)
    return Words(name, meaning, sentence)


def class_name(result: Result) -> str:
    return "of a class" if result.pos_label is None else f"“{result.pos_label}”"


def metric_name(result: Result) -> str:
    return _words(result).name


def meaning(estimate: Estimate) -> str:
    return _words(estimate).meaning


def is_share(estimate: Estimate) -> bool:
    return bool(_words(estimate).sentence)


def headline(estimate: Estimate) -> str:
    words, about = _words(estimate), f"“{estimate.pos_label}”"
    name = words.name if estimate.pos_label is None else f"{words.name} for class {about}"
    name = f"The {estimate._of}'s {name}" if estimate._of else f"The {name}"
    if math.isnan(estimate.value):
        return f"{name} cannot be estimated from the answers so far."
    value, interval = figures(estimate.value, estimate.low, estimate.high, bool(words.sentence))
    if interval == "no interval":
        return f"{name} is not measured yet: {value} is only a guess."
    share = value if interval == "exact" else f"about {value}"
    sentence = (words.sentence or f"{name} is {SHARE}").replace(SHARE, share)
    if interval == "exact":
        return f"{sentence}."
    return f"{sentence} ({100 * estimate.confidence_level:g}% interval {interval})."


def percent(share: float) -> str:
    """Short, for a crowded table."""
    return "<0.1" if 0 < share < 0.0005 else f"{100 * share:z.1f}"


def verdict_on_difference(difference: Estimate, direction: int) -> str:
    """`direction` is 1 when higher is better, -1 when lower is, and 0 when that is unknown."""
    if math.isnan(difference.low):
        return "Not measured yet"
    if difference.low == difference.high == 0:
        return "The same"
    if difference.low <= 0 <= difference.high:
        return "No clear difference"
    if not direction:
        return "Higher" if difference.low > 0 else "Lower"
    return "Better" if difference.value * direction > 0 else "Worse"


def saving(estimate: Estimate) -> str:
    note = estimate._saving()
    return "" if note is None else note.text.replace("Random", "Plain random", 1)


def caveats(estimate: Estimate) -> list[str]:
    """Without the judges' own figures, which have tables."""
    judged = {note.text for note in estimate._notes if note.kind == "judge"}
    return [note for note in estimate._caveats() if note not in judged]


def grouped_caveats(
    named: Iterable[tuple[str, Estimate]], said: Iterable[str] = ()
) -> list[tuple[str, str]]:
    """Each note once, after the names of the estimates that have it."""
    names: dict[str, list[str]] = {}
    for name, estimate in named:
        for note in caveats(estimate):
            names.setdefault(note, []).append(name)
    said = set(said)
    return [(", ".join(these), note) for note, these in names.items() if note not in said]
