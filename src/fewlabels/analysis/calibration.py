"""Whether the model's probabilities come true as often as they say."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fewlabels.analysis.estimates import checked_level, estimate_measure
from fewlabels.errors import FewlabelsError
from fewlabels.metrics.measure import Binding
from fewlabels.metrics.registry import bind, find_metric, with_model
from fewlabels.metrics.scores.doubts import require_clear_score
from fewlabels.records import Floats
from fewlabels.results import note_cell
from fewlabels.snapshot.quantity import Quantity, binding_of
from fewlabels.snapshot.slicing import MOST_SLICES
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.arguments import whole_number

USUAL_BINS = 10
_FIGURES = ("score_from", "score_to", "share", "predicted", "observed", "low", "high")
SCHEMA = pa.schema(
    {**dict.fromkeys(_FIGURES, pa.float64()), "n_labels": pa.int64(), "note": pa.string()}
)


def calibration_table(
    snapshot: Snapshot, quantity: Quantity, bins: int, confidence_level: float
) -> pa.Table:
    level, n_bins = checked_level(confidence_level), whole_number(bins, "bins", 1)
    if n_bins > MOST_SLICES:
        raise FewlabelsError(f"bins is at most {MOST_SLICES}, not {n_bins:,}.")
    snapshot.label_type.refuse_lists("A calibration table")
    binding = with_model(binding_of(snapshot, quantity), "A calibration table")
    require_clear_score("A calibration table", binding)
    chance = _chance(binding)
    metric = find_metric("accuracy" if binding.positive is None else "prevalence")
    edges, mass = np.linspace(0, 1, n_bins + 1), snapshot.frame().d * binding.weight
    of_row = np.where(np.isnan(chance), -1, np.searchsorted(edges[1:-1], chance))
    rows = []
    for index in np.unique(of_row[(mass > 0) & (of_row >= 0)]):
        inside = of_row == index
        measure = bind(metric, replace(binding, weight=binding.weight * inside))
        result = estimate_measure(snapshot, measure, level)
        predicted = np.average(chance[inside], weights=mass[inside])
        figures = (*edges[index : index + 2].round(12), mass @ inside / mass.sum(), predicted)
        row = dict(zip(_FIGURES, (*figures, result.value, result.low, result.high), strict=True))
        rows.append({**row, "n_labels": result.n_labels, "note": note_cell(result)})
    return pa.Table.from_pylist(rows, SCHEMA)


def _chance(binding: Binding) -> Floats:
    """Of the positive class or, with none, of the prediction."""
    outputs, label_type = binding.outputs, binding.label_type
    if outputs.score_kind == "margin":
        outputs = replace(outputs, score=None, score_kind=None)
    if not label_type.has_classes:
        chance = None
    elif binding.positive is not None:
        chance = outputs.class_score(binding.positive, len(label_type.classes))
    else:
        is_of_one_class = outputs.score_class is not None and len(label_type.classes) > 2
        chance = (replace(outputs, score=None) if is_of_one_class else outputs).confidence()
    if chance is None or np.isnan(chance).all():
        raise FewlabelsError(
            f'Calibration is about probabilities of classes, and "{outputs.name}" gives none here. '
            "Give it a score that is a probability or a confidence, or columns named "
            "proba_<class>. For a margin, see `thresholds` or `curves`."
        )
    return chance
