"""How a model's score behaves: at other thresholds, as curves, and as a probability."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.analysis.estimates import estimate_measure
from fewlabels.errors import FewlabelsError
from fewlabels.inference import estimation
from fewlabels.metrics.measure import Binding
from fewlabels.metrics.registry import bind, find_metric, with_model
from fewlabels.metrics.scores.doubts import require_clear_score
from fewlabels.records import Floats
from fewlabels.results import briefs, note_cell
from fewlabels.snapshot.quantity import Quantity, binding_of, scored
from fewlabels.snapshot.slicing import MOST_SLICES
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.values.arguments import as_list, whole_number

MOST_THRESHOLDS = 200
METRICS = ("precision", "recall", "f1")
CURVE_METRICS = ("specificity", "precision", "recall")
USUAL_BINS = 10
_FIGURES = ("score_from", "score_to", "share", "predicted", "observed", "low", "high")
SCHEMA = pa.schema(
    {**dict.fromkeys(_FIGURES, pa.float64()), "n_labels": pa.int64(), "note": pa.string()}
)


def threshold_table(
    snapshot: Snapshot, quantity: Quantity, thresholds: Any, for_curves: bool = False
) -> pa.Table:
    evidence, model = snapshot.evidence, scored(snapshot, quantity)
    score, own, scale, weight = model.score, model.own, model.scale, model.binding.weight
    mass = evidence.frame.d * weight
    if thresholds is None and for_curves:
        cuts = _curve_grid(score, own, mass) * scale
    elif thresholds is None:
        cuts = _margin_grid(score, own, mass) if model.is_margin else np.arange(1, 20) * scale / 20
    else:
        cuts = _checked(thresholds)

    rows = []
    for cut in cuts.tolist():
        binding = model.at(cut)
        flagged = binding.outputs.prediction == binding.positive
        row = {"threshold": cut, "share_positive": float(mass @ flagged / mass.sum())}
        results = []
        for name in CURVE_METRICS if for_curves else METRICS:
            measure = bind(find_metric(name), binding)
            results.append(result := estimate_measure(snapshot, measure, quantity.level))
            row |= {name: result.value, f"{name}_low": result.low, f"{name}_high": result.high}
        n_labels = int(np.count_nonzero((flagged * weight)[evidence.known.rows]))
        is_thin = n_labels < estimation.FEW_LABELS and result.low != result.high
        notes = ["too few labels from here up"] * is_thin + briefs(*results)
        rows.append({**row, "n_labels": n_labels, "note": "\n".join(notes)})
    return pa.Table.from_pylist(rows)


def curve_table(snapshot: Snapshot, quantity: Quantity, thresholds: Any) -> pa.Table:
    """Points of the ROC curve and of the precision-recall curve."""
    table = threshold_table(snapshot, quantity, thresholds, for_curves=True)
    for end, other_end in (("", ""), ("_low", "_high"), ("_high", "_low")):
        rate = pa.array(1 - table[f"specificity{other_end}"].to_numpy())
        table = table.add_column(table.num_columns - 2, f"false_positive_rate{end}", rate)
    return table.drop_columns([name for name in table.column_names if "specificity" in name])


def _curve_grid(score: Floats, own: Any, mass: Floats) -> Floats:
    """Scores spread evenly down the ranking, and more closely near its top, where curves bend."""
    rows = (mass > 0) & ~np.isnan(score)
    least = min(mass @ own / mass.sum() or 1, 0.2) / 5
    above = np.concatenate([np.geomspace(least, 0.2, 10), np.linspace(0.25, 1, 16)])
    cuts = np.quantile(score[rows], 1 - above, weights=mass[rows], method="inverted_cdf")
    return np.unique(cuts).astype(np.float64)


def _margin_grid(score: Floats, own: Any, mass: Floats) -> Floats:
    """Deciles on each side of the model's own threshold, so that a rare side has its share."""
    cuts = [0.0] if np.nanmin(score) < 0 < np.nanmax(score) else []
    for side in (own, ~own):
        if (rows := side & (mass > 0) & ~np.isnan(score)).any():
            shares = np.arange(1, 10) / 10
            deciles = np.quantile(score[rows], shares, weights=mass[rows], method="inverted_cdf")
            cuts += [float(f"{cut:.3g}") for cut in deciles]
    return np.unique(cuts)


def _checked(thresholds: Any) -> Floats:
    cuts = np.array(as_list(thresholds))
    if cuts.ndim != 1 or cuts.dtype.kind not in "iuf" or not np.isfinite(cuts).all():
        raise FewlabelsError("thresholds must be finite numbers, such as [0.3, 0.5, 0.7].")
    if not 0 < len(cuts) <= MOST_THRESHOLDS:
        raise FewlabelsError(f"Give from 1 to {MOST_THRESHOLDS} thresholds, not {len(cuts):,}.")
    return np.unique(cuts).astype(np.float64)


def calibration_table(snapshot: Snapshot, quantity: Quantity, bins: int) -> pa.Table:
    n_bins = whole_number(bins, "bins", 1)
    if n_bins > MOST_SLICES:
        raise FewlabelsError(f"bins is at most {MOST_SLICES}, not {n_bins:,}.")
    snapshot.label_type.require("calibration")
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
        result = estimate_measure(snapshot, measure, quantity.level)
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
    if binding.positive is not None:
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
