"""Print a table for docs/benchmarks.md: four questions from one reading, against a study of each.

    python -m benchmarks.rubric POOLS [--repeats 200] [--alone 30]

Each study labels 200 rows of `systems_summeval`, 20 at a time, with six judges for each question.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy import stats

import fewlabels as fl
from benchmarks.runs_file import percent, print_table, repeated

NAMES = ("coherence", "consistency", "fluency", "relevance")
BUDGET, BATCH, PASS_MARK = 200, 20, 4


def play(pool, truth, names, rng):
    """The ends of each question's interval, and of the share that passes them all."""
    judges = {name: [c for c in pool.column_names if c.endswith(name)] for name in names}
    questions = {n: fl.Question(scale=(1, 5), judge=judges[n], passes=PASS_MARK) for n in names}
    study = fl.create_study(
        None, pool, questions=questions, features=["system", "item"], show=[], rng=rng
    )

    def labeler(rows):
        return [{name: truth[id_][name] for name in names} for id_ in rows["id"].to_pylist()]

    study.run(labeler, budget=BUDGET, batch_size=BATCH, progress=False)
    found = [*(study.estimate(question=name) for name in names), study.estimate("all_pass")]
    return [(one.low, one.high) for one in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--alone", type=int, default=30, help="repeats of each question by itself")
    arguments = parser.parse_args()
    folder = arguments.pools / "systems_summeval"
    pool, known = pq.read_table(folder / "pool.parquet"), pq.read_table(folder / "truth.parquet")
    labels = np.array([known[name] for name in NAMES])
    run = partial(play, pool, {row["id"]: row for row in known.to_pylist()})
    ends = np.transpose(repeated("rubric", arguments.repeats, partial(run, NAMES)), (1, 2, 0))
    values, rows = [*labels.mean(1), (labels >= PASS_MARK).all(0).mean()], []
    for name, (low, high), value in zip((*NAMES, "all_pass"), ends, values, strict=True):
        ratio = ""
        if name in NAMES:
            alone = repeated(f"rubric {name}", arguments.alone, partial(run, [name]))
            widths = high - low, np.ptp(np.array(alone)[:, 0], axis=1)
            mean = widths[0].mean() / widths[1].mean()
            error = mean * np.hypot(*(stats.sem(one) / one.mean() for one in widths))
            ratio = f"{mean:.2f} ± {error:.2f}"
        rows.append([f"`{name}`", percent((low <= value) & (value <= high)), ratio])
    print_table(["Question", "Coverage", "Width, over that of a study of it alone"], rows)


if __name__ == "__main__":
    main()
