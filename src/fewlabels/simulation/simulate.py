"""Repeating whole studies against known labels."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.methods.registry import make_method
from fewlabels.records import Floats, Ints
from fewlabels.simulation.experiment import BATCH_SIZE, Experiment
from fewlabels.simulation.summary import label_saving, summarise
from fewlabels.snapshot.quantity import Quantity, checked_level
from fewlabels.study.create import create_study, make_plan
from fewlabels.values.arguments import as_list, whole_number
from fewlabels.values.progress import progress_bar

USUAL_BUDGETS = (50, 100, 250, 500, 1000, 2500, 5000)
RANDOM_REPEATS = 4000


def simulate(
    pool: Any,
    truth: Any,
    *,
    method: str | Sequence[str] = ("auto", "random"),
    budget: int | Sequence[int] = 500,
    repeats: int = 200,
    batch_size: int = BATCH_SIZE,
    confidence_level: float = 0.95,
    rng: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: Any,
) -> pa.Table:
    """Repeat whole studies on a pool whose labels are known, to see what each method gives.

    Args:
        pool: As for `create_study`.
        truth: A file or table with the id and "label" of every pool row.
        method: The methods to compare.
        budget: The numbers of labels at which to read each study. One number also gives the
            round figures below it.
        repeats: Studies for each method.
        batch_size: Rows asked for at a time. With the budget or more, all go out as one sheet.
        confidence_level: Of the intervals.
        rng: Makes the result repeatable, whatever `n_jobs` is.
        n_jobs: Processes. Default: one for each core.
        progress: Show a progress bar.
        options: Any other arguments of `create_study`.

    Returns:
        A row for each metric, method and budget. `label_saving` is the labels that a random
        sample needs for an interval as narrow, over the budget. `variance_ratio` is that
        sample's mean squared error over the method's. Beside them are truth, bias, rmse,
        coverage, width, standard errors, and the share of repeats with an undefined metric.
    """
    from joblib import Parallel, cpu_count, delayed

    inspect.signature(create_study).bind(None, pool, **options)
    methods, level = list(dict.fromkeys(as_list(method))), checked_level(confidence_level)
    method_options = dict(options.pop("method_options", None) or {})
    # The baseline has no settings, so that it can stand beside a method that has.
    settings = {name: {} if name == "random" else method_options for name in methods}
    for name in methods:
        make_method(name, settings[name])
    budgets, repeats = _budgets(budget), whole_number(repeats, "repeats", 1)
    batch_size = whole_number(batch_size, "batch_size", 1)
    experiment = Experiment(pool, truth, make_plan(rng=rng, **options))
    measures = [experiment.measure(Quantity(metric)) for metric in experiment.plan.metrics]

    n_jobs = cpu_count() if n_jobs is None else whole_number(n_jobs, "n_jobs", 1)
    rngs = np.random.SeedSequence(rng).generate_state(repeats)
    chunks = np.array_split(rngs, min(repeats, n_jobs * max(1, min(repeats // 10, 5))))

    def repeat(name: str, chunk: Ints) -> Floats:
        """Value, low and high by repeat, budget and metric."""
        terms = budgets, batch_size, level, settings[name]
        return np.array([experiment.readings(name, int(one), *terms) for one in chunk])

    results = Parallel(n_jobs, return_as="generator")(
        delayed(repeat)(name, chunk) for name in methods for chunk in chunks
    )
    finished = []
    with progress_bar("Simulating", len(methods) * repeats, "studies", progress) as advance:
        for result in results:
            finished.append(result)
            advance(len(result))
    readings = np.concatenate(finished).reshape(len(methods), repeats, len(budgets), -1, 3)

    rows = []
    for m, measure in enumerate(measures):
        true_value, textbook = experiment.true_value(measure), experiment.textbook(measure)
        baselines = [experiment.random_values(measure, n, RANDOM_REPEATS, rng) for n in budgets]
        for name, of_method in zip(methods, readings, strict=True):
            for b, n in enumerate(budgets):
                figures = summarise(of_method[:, b, m], true_value, baselines[b])
                case = {"metric": measure.name, "method": name, "budget": n, "repeats": repeats}
                saved = label_saving(of_method[:, b, m], true_value, textbook, n, level)
                rows.append({**case, **figures, **saved})
    return pa.Table.from_pylist(rows)


def _budgets(budget: int | Sequence[int]) -> list[int]:
    budgets = sorted({whole_number(n, "budget", 1) for n in as_list(budget)})
    if not budgets:
        raise FewlabelsError("Give at least one budget.")
    return [n for n in USUAL_BUDGETS if n < budgets[0]] + budgets if len(budgets) == 1 else budgets
