"""What a leaderboard ranks: a study's systems or else its models, each as a measure."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np

from fewlabels.errors import FewlabelsError, explained
from fewlabels.inference.leads import Candidates
from fewlabels.metrics import battles
from fewlabels.metrics.measure import Measure
from fewlabels.metrics.registry import find_metric
from fewlabels.records import Systems
from fewlabels.snapshot.quantity import Quantity, Slice, binding_of, measure_of, metric_of
from fewlabels.snapshot.rows import StudyRows
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.snapshot.systems import systems_of
from fewlabels.values.text import listed, quoted

MOST_CANDIDATES = 300


def has_battles(study: StudyRows) -> bool:
    return len(study.settings.roles.system) == 2


def candidate_names(study: StudyRows) -> list[str]:
    """Judges are ranked only where the study has neither systems nor models."""
    if (systems := systems_of(study)) is not None:
        return list(systems.names)
    models = [model.prediction for model in study.settings.roles.models if not model.is_judge]
    return models or study.model_names


def is_about_ranking(study: StudyRows) -> bool:
    """Whether its results should open with a leaderboard. Two models open with their difference."""
    settings, n_candidates = study.settings, len(candidate_names(study))
    if settings.roles.system or settings.best_within is not None:
        return n_candidates > 1
    has_models = not all(model.is_judge for model in settings.roles.models)
    is_of_models = has_models and find_metric(settings.metrics[0]).needs_model
    return is_of_models and 2 < n_candidates <= MOST_CANDIDATES


def candidates_of(
    snapshot: Snapshot, quantity: Quantity, lower_is_better: bool | None = None
) -> Candidates:
    names, systems = candidate_names(snapshot), systems_of(snapshot)
    metric = metric_of(snapshot, quantity)
    if len(names) > MOST_CANDIDATES:
        raise FewlabelsError(
            f"This study has {len(names):,} candidates, such as {listed(names, 3)}, and a "
            f"leaderboard takes {MOST_CANDIDATES}. Check system= or prediction= (--system, "
            "--prediction)."
        )
    if systems is None and not (names and metric.needs_model):
        raise FewlabelsError(
            f"There is nothing to rank by {metric.name}. Make the study with several prediction "
            "columns and a metric of models, or name the column of systems with system= (--system)."
        )
    if systems is None:
        measures = _of_models(snapshot, quantity, names)
    elif has_battles(snapshot):
        measures = _of_battles(snapshot, quantity, systems)
    else:
        slices = (Slice(name, systems.sides[0] == k) for k, name in enumerate(names))
        measures = [measure_of(snapshot, replace(quantity, slice=one)) for one in slices]
    for name, measure in zip(names, measures, strict=True):
        if not measure.weight.any():
            kind = "battles with another system" if has_battles(snapshot) else "rows that count"
            raise FewlabelsError(
                f"{quoted(name)} has no {kind}, so it cannot be ranked. Give it some, or make the "
                "study from a pool without it."
            )
    return Candidates(
        tuple(names), tuple(measures), sign_of(snapshot, measures[0], lower_is_better)
    )


def sign_of(study: StudyRows, measure: Measure, lower_is_better: bool | None = None) -> int:
    """As asked, or else as the study was told, or else as the metric has it."""
    if lower_is_better is None and measure.name == study.settings.metrics[0]:
        lower_is_better = study.settings.lower_is_better
    if lower_is_better is None:
        is_share_of_class = not measure.needs_model and measure.positive is not None
        lower_is_better = measure.direction < 0 and not is_share_of_class
    return -1 if lower_is_better else 1


def checked_gap(gap: Any, measure: Measure, name: str = "The tolerance") -> float:
    """How far behind another a candidate or a period may be."""
    span = measure.limits[1] - measure.limits[0]
    if isinstance(gap, bool) or not isinstance(gap, Real) or not 0 <= float(gap) < span:
        most = f" to below {span:g}" if span < np.inf else " up"
        raise FewlabelsError(
            f"{name} is a number from 0{most}, in the units of {measure.name}, not {gap!r}. Give "
            "one percentage point as 0.01."
        )
    return float(gap)


def _of_models(snapshot: Snapshot, quantity: Quantity, names: list[str]) -> list[Measure]:
    """On the rows where all have a verdict, so that none is spared the hard ones."""
    verdicts = (snapshot.outputs(snapshot.model_names.index(name)).has_verdict for name in names)
    if gaps := [rows for rows in verdicts if rows is not None]:
        quantity = replace(quantity, slice=Slice("", reduce(np.logical_and, gaps)))
    measures = []
    for name in names:
        with explained(f"For {quoted(name)}: "):
            measures.append(measure_of(snapshot, replace(quantity, model=name)))
    return measures


def _of_battles(snapshot: Snapshot, quantity: Quantity, systems: Systems) -> list[Measure]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    name, n = metric_of(snapshot, quantity).name, len(systems.names)
    if name not in ("win_rate", battles.BRADLEY_TERRY.name):
        raise FewlabelsError(f"Battles are ranked by win_rate or bradley_terry, not by {name}.")
    binding = binding_of(snapshot, quantity).where(systems.sides.min(0) >= 0)
    binding, sides = replace(binding, positive=None), np.maximum(systems.sides, 0)
    rates = [battles.win_rate(binding, sides, system) for system in range(n)]
    if not all(rate.weight.any() for rate in rates):  # the caller names it
        return rates
    met = sides[:, binding.weight * snapshot.frame().d > 0]
    n_sets, of_system = connected_components(coo_array((np.ones(met.shape[1]), met), (n, n)), False)
    if n_sets > 1:
        sets = [listed(np.array(systems.names)[of_system == k].tolist(), 5) for k in range(2)]
        raise FewlabelsError(
            f"The battles fall into {n_sets} sets of systems that never meet, such as ({sets[0]}) "
            f"and ({sets[1]}), so they cannot be ranked together. Add battles between the sets, or "
            "make a study of each."
        )
    return rates if name == "win_rate" else battles.strengths(binding, sides, n)
