"""How many more labels an interval of a given width will take, and at what price."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from fewlabels.analysis.estimates import readable_measure
from fewlabels.errors import FewlabelsError
from fewlabels.inference import estimation
from fewlabels.inference.interval import Interval, estimated_totals
from fewlabels.inference.parts import further_labels
from fewlabels.inference.projection import imagined_start, project
from fewlabels.inference.totals import Evidence
from fewlabels.inference.uncertainty import critical_value
from fewlabels.methods.base import Method
from fewlabels.methods.registry import make_method
from fewlabels.metrics.measure import Measure
from fewlabels.records import Fit, Floats
from fewlabels.results import Estimate, Forecast, Note, counted, notes_of, rounded, with_notes
from fewlabels.snapshot.costs import row_costs
from fewlabels.snapshot.quantity import Quantity, subject
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.targets import study_method, study_task, targets
from fewlabels.values.arguments import number

STEPS = 16  # counts of verdicts to try, up to one on every row
WORTH_IT = 0.97  # of the cost without more verdicts: a smaller gain is within the forecast's noise
ROUGH_BELOW = 50  # drawn labels
SHARES = (0, 0.5, 0.95)  # see `Phase.share`


class Prices(NamedTuple):
    label: float | None  # of a row, or of one unit of the study's `cost` column
    verdict: float | None

    @classmethod
    def of(
        cls,
        snapshot: Snapshot,
        label_cost: float | None,
        judge_cost: float | None,
        margin: float | None,
    ) -> Prices:
        label, verdict = number(label_cost, "label_cost"), number(judge_cost, "judge_cost")
        if margin is None and (label, verdict) != NO_PRICES:
            raise FewlabelsError("Prices are for a forecast of a margin. Give margin= (--margin).")
        if label is None and snapshot.settings.roles.cost is not None:
            label = 1.0
        if not all(0 <= price < np.inf for price in (label or 0, verdict or 0)) or label == 0:
            raise FewlabelsError("label_cost is a price above 0, and judge_cost one of 0 or more.")
        if verdict is not None and label is None:
            raise FewlabelsError("judge_cost= (--judge-cost) needs label_cost= (--label-cost) too.")
        if verdict is not None and snapshot.verdicts is None:
            raise FewlabelsError(
                "What a judge's verdicts are worth is not known until it has given some. Run it on "
                "about 500 rows with run-judge (run_judge), label about 100, and ask again."
            )
        return cls(label, verdict)


NO_PRICES = Prices(None, None)


def priced(
    result: Forecast,
    snapshot: Snapshot,
    prices: Prices,
    chances: Floats,
    labels_with: Callable[[float], int | None],
) -> Forecast:
    """`labels_with` gives the further labels if there were so many times the verdicts.

    `chances` are in proportion to each row's of being labeled next.
    """
    if prices.label is None or result.n_more is None:
        return result
    if not result.n_more:
        return replace(result, cost=0.0, n_verdicts=None if prices.verdict is None else 0)
    costs = row_costs(snapshot)
    per_label = prices.label * (1 if costs is None else float(np.average(costs, weights=chances)))
    alone = replace(result, cost=per_label * result.n_more)
    if prices.verdict is None or (verdicts := snapshot.verdicts) is None:
        return alone
    n_judged, n_rows = int(verdicts.asked.sum()), int(np.count_nonzero(snapshot.frame().d))
    mixes = [(WORTH_IT * per_label * result.n_more, 0, result.n_more)]
    for total in np.geomspace(n_judged, max(n_rows, n_judged), STEPS)[1:]:
        more = min(int(float(f"{total - n_judged:.2g}")), n_rows - n_judged)
        if more > 0 and (n_more := labels_with(1 + more / n_judged)) is not None:
            mixes.append((per_label * n_more + prices.verdict * more, more, n_more))
    cost, n_verdicts, n_more = min(mixes)
    if n_verdicts:
        text = (
            f"With no more verdicts it would take about {counted(result.n_more, 'label')}, and "
            f"cost about {rounded(per_label * result.n_more)}."
        )
        alone = replace(alone, n_more=n_more, cost=cost)
    elif n_judged >= n_rows:
        text = "The judge has seen every row already."
    else:
        text = "More verdicts are not worth their price: the labels that they save cost less."
    return with_notes(replace(alone, n_verdicts=n_verdicts), [Note(text), *notes_of(result)])


def checked_margin(margin: float, measure: Measure) -> float:
    span = measure.limits[1] - measure.limits[0]
    if not isinstance(margin, Real) or not 0 < margin < span / 2:
        most = f" and below {span / 2:g}" if span < math.inf else ""
        raise FewlabelsError(
            f"margin is half the interval's width, in the units of {measure.name}: a number above "
            f"0{most}, not {margin!r}. Give one percentage point as 0.01."
        )
    return float(margin)


def is_within(estimate: Estimate, margin: float) -> bool:
    width = estimate.high - estimate.low
    return width == 0 or (width <= 2 * margin and estimate.n_labels >= estimation.FEW_LABELS)


class Fits:
    """Fits of the labels so far that are not stored: a forecast changes nothing."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def own(self) -> Fit:
        return self._by(study_method(self._snapshot))

    @cached_property
    def auto(self) -> Fit:
        return self._by(make_method("auto", {}))

    def _by(self, method: Method) -> Fit:
        task, labels = study_task(self._snapshot), self._snapshot.evidence.history.labels
        return method.fit(task, labels, None, np.random.default_rng(0))


def forecast(
    snapshot: Snapshot,
    quantity: Quantity,
    margin: float,
    prices: Prices = NO_PRICES,
    fits: Fits | None = None,
) -> Forecast:
    if snapshot.is_reviewed:
        raise FewlabelsError(
            "A reviewed study has no forecast: its interval depends on both the first answers and "
            "the reviews. The estimate's notes say what the first answers are worth."
        )
    evidence, measure = snapshot.evidence, readable_measure(snapshot, quantity)
    if not measure.needs_labels:
        raise FewlabelsError(f"{measure.name} needs no labels. Use `estimate`.")
    fits = fits or Fits(snapshot)
    level, margin = quantity.level, checked_margin(margin, measure)
    now = estimation.estimate(evidence, measure, level)
    result = Forecast(
        metric=measure.name,
        margin=margin,
        confidence_level=level,
        n_labels=now.n_labels,
        n_more=0,
        is_rough=False,
        slice=quantity.slice_name,
        **subject(snapshot, measure),
    )
    if is_within(now, margin):
        return priced(result, snapshot, prices, evidence.frame.d, lambda _: 0)

    n_drawn, notes = sum(len(step.rows) for step in evidence.steps), list[Note]()
    design = evidence.fit
    # The frame may be fresh, or a judge may have given verdicts since.
    if design is None or snapshot.verdicts or not design.weights[evidence.frame.d > 0].all():
        design = fits.own
    n_open = int(np.count_nonzero((evidence.frame.d > 0) & ~evidence.answered))
    # The parts of a pool that grew have had unlike shares of the labels, so it starts afresh.
    has_parts = evidence.frame.part is not None
    design = fits.own if has_parts else design
    if n_open and (n_drawn < estimation.FEW_LABELS or math.isnan(now.high) or has_parts):
        beliefs = design.beliefs
        if not len(beliefs.labels):
            beliefs = fits.auto.beliefs
        evidence = imagined_start(evidence.history, design, beliefs)
    totals = estimated_totals(evidence, measure)
    # Once the labels have spoken, first guesses are no ground for a forecast.
    is_undefined = math.isnan(now.value) and (n_drawn >= estimation.FEW_LABELS or not n_open)
    is_undefined &= not snapshot.evidence.unreached @ measure.weight
    if is_undefined or math.isnan(measure.value(totals)):
        raise FewlabelsError(f"There is no forecast while {measure.undefined}. Label more rows.")
    is_rough = n_drawn < ROUGH_BELOW or math.isnan(now.high) or has_parts
    if has_parts:
        notes.append(Note("This is rough: it rests on what the study believes of the added rows."))
    elif is_rough:
        text = (
            "This is rough: it rests more on first guesses than on labels, and may be "
            "several times off. Ask again after 200 labels."
        )
        notes.append(Note(text))
    elif not np.isfinite(measure.limits).all():
        is_rough = True
        notes.append(Note("This is rough: one large error among the next labels can multiply it."))

    def labels_needed(share: float, verdicts: float = 1.0) -> tuple[int | None, float]:
        own = _resting(design, share)
        path = _margins(evidence, measure, own, critical_value(level), verdicts)
        if (n_more := _first_within(path, margin)) is None:
            return None, path[-1][1]
        if has_parts:
            history = snapshot.evidence.history
            n_more = further_labels(history, design, targets(snapshot), measure, n_more)
        n_more = max(n_more, estimation.FEW_LABELS - n_drawn)
        return min(int(float(f"{n_more:.2g}")), n_open), path[-1][1]

    # Rounds rest less on a judge's rows as the labels come to outnumber them.
    needed = [labels_needed(share) for share in (SHARES if design.phase else [0])]
    n_more, floor = min((n for n, _ in needed if n is not None), default=None), needed[0][1]
    if n_more is None or floor > margin / 2:
        text = (
            f"The frame's size is {'the' if n_more is None else 'part of the'} limit: with all of "
            f"its {np.count_nonzero(evidence.frame.d):,} rows labeled, the margin would still be "
            f"{floor:.2g}."
        )
        notes.append(Note(text, remedy="Make the study with a larger frame_size= (--frame-size)."))
    n_gaps = int(np.count_nonzero(measure.weight[snapshot.evidence.gaps]))
    if n_more is not None and n_gaps:
        n_more = max(n_more, n_gaps)
        text = (
            f"This counts on answers to the {n_gaps:,} rows left blank, which widen the "
            "interval until then."
        )
        notes.append(Note(text, remedy="`ask --outstanding` lists them."))
    result = with_notes(replace(result, n_more=n_more, is_rough=is_rough), notes)
    chances = design.weights * ~evidence.answered
    return priced(result, snapshot, prices, chances, lambda times: labels_needed(1, times)[0])


def _resting(design: Fit, share: float) -> Fit:
    """The same design, were it to rest this far on a judge's rows."""
    if design.phase is None:
        return design
    phase = replace(design.phase, share=share)
    return replace(design, phase=phase, weights=design.weights * phase.weight / design.phase.weight)


def _margins(
    evidence: Evidence, measure: Measure, design: Fit, critical: float, verdicts: float
) -> list[tuple[int, float]]:
    """Counts of further labels, each with half the width of the interval then."""
    now = Interval.of(evidence, measure, measure.limits)
    # A metric that is not smooth has ends of its own, which are taken to narrow in step.
    with np.errstate(invalid="ignore", divide="ignore"):
        stretch = np.ptp(now.sampling_ends(critical)) / np.ptp(now.smooth_ends(critical))
    stretch = stretch if 0 < stretch < math.inf else 1.0

    def margin(then: Interval) -> float:
        low, high = now.value + stretch * (np.array(then.smooth_ends(critical)) - now.value)
        return float(np.ptp(np.clip(then.widened(low, high, critical), *measure.limits))) / 2

    return [(n_more, margin(then)) for n_more, then in project(evidence, now, design, verdicts)]


def _first_within(path: Iterable[tuple[int, float]], margin: float) -> int | None:
    before, wider = 0, math.inf
    for n_more, reach in path:
        if reach <= margin:
            return max(
                1, math.ceil(n_more - (n_more - before) * (margin - reach) / (wider - reach))
            )
        before, wider = n_more, reach
    return None
