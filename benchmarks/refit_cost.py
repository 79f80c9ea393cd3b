"""Print the table of docs/benchmarks.md: the CPU time and memory of one refit of auto.

    python -m benchmarks.refit_cost

Each case runs in a process of its own, on made-up rows, with one thread.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fewlabels.methods.auto.method import Auto
from fewlabels.methods.base import Task
from fewlabels.metrics.measure import Binding
from fewlabels.metrics.registry import bind, find_metric
from fewlabels.questions.classes import Classes
from fewlabels.questions.numbers import Numbers
from fewlabels.records import Features, Frame, Labels, Outputs


class Case(NamedTuple):
    rows: int = 200_000
    features: int = 64
    classes: int = 2  # 0 is a regression
    labels: int = 1000
    slices: int = 0


CASES = [
    Case(rows=3000, features=8, labels=100),
    Case(),
    Case(classes=10),
    Case(classes=0),
    Case(classes=10, slices=50),
    Case(classes=10, labels=10_000),
    Case(features=1000),
    Case(classes=1000),
]


def make_task(case):
    """Clusters of one label each, so that the learners are worth running on every row."""
    rng = np.random.default_rng(0)
    n_clusters = max(case.classes, 50)
    cluster = rng.integers(n_clusters, size=case.rows)
    centres = rng.standard_normal((n_clusters, case.features), np.float32) / 2
    values = rng.standard_normal((case.rows, case.features), np.float32)
    for number, centre in enumerate(centres):
        values[cluster == number] += centre
    features = Features(values, ("x",) * case.features, np.zeros(case.rows, np.float32))
    if case.classes:
        truth, confidence = cluster % case.classes, rng.beta(5, 1, case.rows)
        other = (truth + rng.integers(1, case.classes, case.rows)) % case.classes
        prediction = np.where(rng.random(case.rows) < confidence, truth, other)
        outputs = Outputs("model", prediction, confidence, "confidence")
    else:
        truth = cluster + (1 + cluster % 5) * rng.normal(size=case.rows)
        outputs = Outputs("model", cluster + 1.0 * (cluster % 3))
    group = rng.integers(max(case.slices, 1), size=case.rows)
    weights = [np.ones(len(group)), *(1.0 * (group == number) for number in range(case.slices))]
    metric = "accuracy" if case.classes else "mse"
    label_type = Classes(tuple(range(case.classes))) if case.classes else Numbers()
    targets = tuple(bind(find_metric(metric), Binding(label_type, outputs, w)) for w in weights)
    frame = Frame.from_strata(np.zeros(case.rows, int), np.array([case.rows]))
    return Task((outputs,), label_type, frame, targets, lambda: features), truth.astype(float)


def measure(case):
    import scipy.linalg
    import scipy.sparse  # noqa: F401  (loaded before the threads are limited and the clock starts)

    task, truth = make_task(case)
    rows = np.arange(case.labels)
    labels, fit, seconds = Labels(rows, truth[rows], rows < 0), None, []
    with threadpool_limits(1):
        for _ in range(2):
            start = time.process_time()
            fit = Auto().fit(task, labels, fit, np.random.default_rng(0))
            seconds.append(time.process_time() - start)
    return *seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    print("| Rows | Features | Classes | Labels | Slices | First fit, s | Refit, s | Peak MiB |")
    print("|---" * 8 + "|")
    for case in CASES:
        with ProcessPoolExecutor(1) as process:
            first, later, memory = process.submit(measure, case).result()
        cells = [f"{number:,}" if number else "none" for number in case]
        print(f"| {' | '.join(cells)} | {first:.2f} | {later:.2f} | {memory:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
