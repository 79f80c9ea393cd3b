"""The cheapest mix of a judge's verdicts and people's labels that reaches a margin."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.records import Floats
from fewlabels.results import Forecast, Note, counted, notes_of, rounded, with_notes
from fewlabels.snapshot.costs import row_costs
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.arguments import number

STEPS = 16  # counts of verdicts to try, up to one on every row
WORTH_IT = 0.97  # of the cost without more verdicts: a smaller gain is within the forecast's noise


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
