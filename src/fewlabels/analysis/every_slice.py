"""A gate, or a forecast, for all the slices of some columns at once."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fewlabels.analysis.forecast import Fits, Prices, forecast
from fewlabels.analysis.gates import check
from fewlabels.errors import explained
from fewlabels.results import Check, Forecast, Note, Results, Verdict, notes_of, with_notes
from fewlabels.snapshot.quantity import Quantity, Slice
from fewlabels.snapshot.snapshot import Snapshot

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "undecided", "pass")


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_WORST_FIRST.index)


def shared_level(level: float, n_slices: int) -> float:
    """Bonferroni's."""
    return 1 - (1 - level) / n_slices


def check_each(
    snapshot: Snapshot,
    quantity: Quantity,
    slices: Sequence[Slice],
    limits: tuple[float | None, float | None],
    leave_out_cant_tell: bool,
) -> Check:
    """Any slice could fail by chance, so they share the error rate. A wrong pass needs the bad
    slice itself to pass, so that takes no allowance (Berger 1982, the intersection-union test).
    """

    def checks(level: float) -> list[Check]:
        each = (replace(quantity, slice=one, level=level) for one in slices)
        return [check(snapshot, one, *limits, leave_out_cant_tell) for one in each]

    def rank(one: Check) -> tuple[int, float]:
        room = [one.low - x for x in [one.at_least] if x is not None]
        room += [x - one.high for x in [one.at_most] if x is not None]
        return _WORST_FIRST.index(one.verdict), min(room)

    if not all(found := checks(quantity.level)):
        found = checks(shared_level(quantity.level, len(slices)))
    worst = min(found, key=rank)
    n_alike = sum(one.verdict == worst.verdict for one in found)
    verb = {"pass": "pass", "fail": "fail", "undecided": "are undecided"}[worst.verdict]
    text = f"Of {len(found):,} slices, {n_alike:,} {verb}. This is the worst."
    result = replace(worst, slices=Results(found))
    return with_notes(result, [Note(text, "reading"), *notes_of(worst)])


def forecast_each(
    snapshot: Snapshot, quantity: Quantity, slices: Sequence[Slice], margin: float, prices: Prices
) -> Forecast:
    """That of the slice which takes longest. Each counts the labels of the whole study."""
    found, fits = [], Fits(snapshot)
    for one in slices:
        with explained(f'For the slice "{one.name}": '):
            found.append(forecast(snapshot, replace(quantity, slice=one), margin, prices, fits))
    last = max(found, key=lambda one: math.inf if one.n_more is None else one.cost or one.n_more)
    text = (
        f"Of {len(found):,} slices, this one takes longest. The count is of labels in all slices."
    )
    result = replace(last, slices=Results(found))
    return with_notes(result, [Note(text, "reading"), *notes_of(last)])
