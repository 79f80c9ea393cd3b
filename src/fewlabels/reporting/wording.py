"""Estimates in words, for a reader who did not run the study."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence

from fewlabels.metrics.base import Words
from fewlabels.metrics.options import options_in
from fewlabels.metrics.registry import METRICS
from fewlabels.results import (
    Check,
    Estimate,
    Result,
    counted_in,
    figures,
    kind_of,
    limits_of,
    notes_of,
    own_words,
    saving_of,
)

SHARE = "\0"  # holds the figure's place in a sentence
SHARE_OF_ROWS = re.compile(r"(\b(?:[Oo]f|most|over) (?:[\w']+ |\{cls\} ){0,3}?)rows")


def _words(result: Result) -> Words:
    """With the class and the options filled in."""
    if result.metric not in METRICS:
        return Words(result.metric)
    options = options_in(vars(result))
    words = METRICS[result.metric].given(options).words
    values = {name: f"{value:,.12g}" for name, value in options.items()}
    values |= {"cls": class_name(result), "share": SHARE}
    own = own_words(result) or words[:3]
    texts = ((text or "").replace("he model", f"he {kind_of(result)}") for text in own)
    values["rows"] = counted_in(result)
    return Words(*(SHARE_OF_ROWS.sub(r"\1{rows}", text).format(**values) for text in texts))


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
    name = f"The {kind_of(estimate)}'s {name}" if kind_of(estimate) else f"The {name}"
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
    note = saving_of(estimate)
    return "" if note is None else (note.brief or note.text).replace("Random", "Plain random", 1)


def caveats(estimate: Estimate) -> list[str]:
    """Those that bear on the figure, in full. A judge's own figure has a table."""
    return [note.text for note in notes_of(estimate) if note.in_brief]


def whose(result: Result) -> str:
    """As in "accuracy of “v2”"."""
    name = metric_name(result)
    if result.pos_label is not None and result.k is None:
        name = f"{name} for “{result.pos_label}”"
    return name if result.model is None else f"{name} of “{result.model}”"


def gate_verdict(gate: Check) -> str:
    if gate.model is None:
        return f"{gate.verdict.capitalize()}."
    verb = {"pass": "passes", "fail": "fails", "undecided": "is undecided"}[gate.verdict]
    return f"“{gate.model}” {verb}."


def gate_meaning(gate: Check) -> str:
    claim, wanted = f"the {whose(gate)} is", limits_of(gate)
    if gate.verdict == "undecided":
        return f"The labels do not yet show whether {claim} {wanted}."
    if gate.verdict == "fail":
        is_below = gate.at_least is not None and gate.high < gate.at_least
        side, limit = ("below", gate.at_least) if is_below else ("above", gate.at_most)
        wanted = f"{side} the limit of {limit:g}"
    return f"The labels show that {claim} {wanted}."


def gate_notes(gates: Sequence[Check], said: Collection[str]) -> list[str]:
    texts = (note.text for gate in gates for note in notes_of(gate))
    return [text for text in dict.fromkeys(texts) if text not in said]


def gate_advice(gate: Check, can_label_more: bool, is_reviewed: bool) -> str:
    if gate.verdict == "pass":
        return "As far as this limit goes, you can go ahead."
    if gate.verdict == "fail":
        return "More labels will not help. Mend what falls short, or reconsider the limit."
    if any(note.kind == "obstacle" for note in notes_of(gate)):
        return ""  # the obstacles are said once, for all the models
    if not can_label_more:
        return "No row is left to label here. Make a study with a larger sample of the pool."
    step = "Have more rows reviewed" if is_reviewed else "Label more rows"
    return f"{step}, and check again. The closer it is to the limit, the more that takes."
