"""How often `weak_slices` reports chance, and how often it finds a planted slice.

    python -m benchmarks.weak_slices [--repeats 200] [--method auto] [--case NAME]...

Every repeat has a pool of its own, of 5,000 rows and six columns, and 500 labels.
"""

import argparse
from functools import partial

import numpy as np
import pyarrow as pa

import fewlabels as fl
from benchmarks.runs_file import percent, repeated

N_ROWS, N_LABELS, BATCH = 5000, 500, 100
PLANTED = {  # each a tenth of the rows; and the columns that a finding must name
    "a category": (lambda c: c["shop"] == "c", ["shop"]),
    "a range": (lambda c: c["size"] > 1.28, ["size"]),
    "a pair": (lambda c: (c["plan"] == "pro") & (c["device"] == "web"), ["plan", "device"]),
}
NULLS = ("even errors", "rare errors", "uneven confidence", "skewed losses")


def make_pool(case, rng):
    columns = {
        "shop": rng.choice(list("abcdefghij"), N_ROWS),
        "plan": rng.choice(["free", "pro", "team"], N_ROWS),
        "device": rng.choice(["web", "ios", "android"], N_ROWS, p=[0.3, 0.35, 0.35]),
        "size": rng.normal(size=N_ROWS),
        "age": rng.integers(18, 80, N_ROWS),
        "visits": rng.poisson(3, N_ROWS),
    }
    if case == "skewed losses":
        truth = rng.lognormal(size=N_ROWS) * rng.choice([-1, 1], N_ROWS)
        return pa.table(
            {"prediction": (guess := rng.normal(size=N_ROWS)), **columns}
        ), guess + truth
    chance = np.full(N_ROWS, 0.02 if case == "rare errors" else 0.1)
    if case == "uneven confidence":  # on one plan the model knows its errors, so they get drawn
        known = np.where(rng.random(N_ROWS) < 0.2, 0.48, 0.005)
        chance = np.where(columns["plan"] == "pro", known, chance)
        columns["score"] = 1 - chance
    if case in PLANTED:
        chance[PLANTED[case][0](columns)] = 0.35
    prediction = rng.integers(2, size=N_ROWS)
    return pa.table({"prediction": prediction, **columns}), prediction ^ (
        rng.random(N_ROWS) < chance
    )


def play(case, method, repeat):
    pool, truth = make_pool(case, np.random.default_rng([repeat, *case.encode()]))
    metric = "mae" if case == "skewed losses" else "accuracy"
    with fl.create_study(None, pool, method=method, metric=metric, rng=repeat) as study:
        for _ in range(N_LABELS // BATCH):
            ids = study.ask(BATCH)["id"].to_pylist()
            study.tell(ids, truth[ids])
        return [one.slice for one in study.weak_slices()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--case", action="append", choices=[*NULLS, *PLANTED])
    options = parser.parse_args()
    print("| Pool | Reports a slice, % | Names the planted columns, % |\n|---|---|---|")
    for case in options.case or [*NULLS, *PLANTED]:
        name = f"weak_slices {options.method} {case}"
        found = repeated(name, options.repeats, partial(play, case, options.method))
        wanted = PLANTED[case][1] if case in PLANTED else None
        named = wanted and percent([any(all(c in s for c in wanted) for s in one) for one in found])
        print(f"| {case} | {percent(list(map(bool, found)))} | {named or ''} |", flush=True)


if __name__ == "__main__":
    main()
