"""Whether intervals hold when the frame is 1% of the pool, from a scan and from an index.

python -m benchmarks.index_coverage POOLS [--repeats 200]

Each repeat is a whole study with a frame of its own. Readings are kept in benchmarks/runs/.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import fewlabels as fl
from fewlabels.simulation.experiment import Experiment
from fewlabels.simulation.summary import summarise
from fewlabels.snapshot.quantity import Quantity
from fewlabels.study.create import make_plan

RUNS = Path(__file__).parent / "runs"
N_LABELS, BATCH = 300, 50
SOURCES = {"scan": None, "index": {}, "index by prediction, score": {"by": ["prediction", "score"]}}
CASES = [
    ("fashion_svm", "accuracy", "scan", "auto"),
    ("fashion_svm", "accuracy", "index", "auto"),
    ("fashion_svm", "accuracy", "index", "slogistic"),
    ("abtbuy_match", "f1", "scan", "auto"),
    ("abtbuy_match", "f1", "index", "auto"),
    ("abtbuy_match", "f1", "index by prediction, score", "auto"),
    ("abtbuy_match", "f1", "index by prediction, score", "slogistic"),
]


def run(folder: Path, metric: str, source: str, method: str, repeats: int) -> dict[str, float]:
    kept = RUNS / f"index-coverage-{folder.name}-{source.replace(' ', '-')}-{method}.json"
    readings = json.loads(kept.read_text()) if kept.exists() else []
    pool = folder / "pool.parquet"
    plan = make_plan(metric=metric, frame_size=pq.read_metadata(pool).num_rows // 100)
    with tempfile.TemporaryDirectory() as scratch:
        if SOURCES[source] is not None:
            pool = fl.index(pool, scratch, **SOURCES[source])
        experiment = Experiment(pool, folder / "truth.parquet", plan)
        for rng in range(len(readings), repeats):
            study = experiment.new_study(method, rng)
            next(experiment.play(study, [N_LABELS], BATCH))
            estimate = study.estimate()
            readings.append([estimate.value, estimate.low, estimate.high])
            kept.write_text(json.dumps(readings))
    truth = experiment.true_value(experiment.measure(Quantity(metric)))
    return summarise(np.array(readings[:repeats]), truth, np.full(1, np.nan))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--repeats", type=int, default=200)
    arguments = parser.parse_args()
    RUNS.mkdir(exist_ok=True)
    print("| Metric | Frame from | Method | Coverage | Bias | RMSE | Width | Undefined |")
    print("|---" * 8 + "|")
    for name, metric, source, method in CASES:
        found = run(arguments.pools / name, metric, source, method, arguments.repeats)
        print(
            f"| {metric} | {source} | {method} "
            f"| {found['coverage']:.1%} ± {100 * found['coverage_std_error']:.1f} "
            f"| {found['bias']:+.4f} ± {found['bias_std_error']:.4f} "
            f"| {found['rmse']:.3f} | {found['width']:.3f} | {found['undefined']:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
