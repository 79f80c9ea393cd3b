"""Print the figures of docs/benchmarks.md for a pool that grows, and for disparities.

    python -m benchmarks.growing POOLS [year] [drift] [disparity] [--scale 1]

POOLS has a folder for each pool, with pool.parquet and truth.parquet. Finished repeats are kept in
benchmarks/runs/, so the command can be stopped and resumed.
"""

import argparse
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import fewlabels as fl
from benchmarks.runs_file import percent, print_table, repeated

DAYS, DAY_ROWS, DAY_LABELS = 365, 1_000_000, 20
PERIOD_LABELS = 30


def made_up_day(day, n_rows, wrong, rng):
    """The score tells which rows are wrong, but not that this day has more of them."""
    score = rng.random(n_rows).astype(np.float32)
    prediction = (score >= 0.5).astype(np.int8)
    is_wrong = rng.random(n_rows) < 4 * wrong * np.minimum(score, 1 - score)
    columns = {
        "id": day * n_rows + np.arange(n_rows),
        "prediction": prediction,
        "score": score,
        "period": np.full(n_rows, np.datetime64("2027-01-01") + day),
        "region": pa.array(["north", "south", "west"]).take(rng.integers(3, size=n_rows)),
        "amount": rng.lognormal(size=n_rows).astype(np.float32),
    }
    return pa.table(columns), np.where(is_wrong, 1 - prediction, prediction)


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def year(_):
    """Each day's rows are labeled that day, so that their labels need not be kept."""
    rng, folder = np.random.default_rng(0), Path(tempfile.mkdtemp())
    file, path, study = folder / "day.parquet", folder / "year.study", None
    labels, adding, asking, right = [], [], [], 0
    for day in range(DAYS + 1):
        table, truth = made_up_day(day, DAY_ROWS, 0.1 + 0.1 * day / DAYS, rng)
        pq.write_table(table, file)
        labels.append(np.packbits(truth))
        right += np.sum(truth == table["prediction"].to_numpy())
        if study is None:
            study = fl.create_study(path, file, features=[], keep=table.column_names[3:], rng=0)
        else:
            adding.append(timed(study.add_rows, file)[1])
        rows, seconds = timed(study.ask, DAY_LABELS)
        asking.append(seconds)
        days, places = np.divmod(ids := rows["id"].to_numpy(), DAY_ROWS)
        study.tell(ids, [np.unpackbits(labels[d])[p] for d, p in zip(days, places, strict=True)])
    scans = [timed(fl.create_study, None, file, frame_size=1000)[1] for _ in range(5)]
    found, seconds = timed(lambda: fl.load_study(path).estimate())
    return {
        "MiB": path.stat().st_size / 2**20,
        "frame rows": study.status().n_frame_rows,
        "a scan, s": np.median(scans),
        "an addition in the first month, s": np.median(adding[:30]),
        "an addition in the last month, s": np.median(adding[-30:]),
        "a day's ask in the last month, s": np.median(asking[-30:]),
        "opening and estimating, s": seconds,
        "opening and checking, s": timed(lambda: fl.load_study(path).check(at_least=0.8))[1],
        "a trend by month, s": timed(fl.trend, path, by="period")[1],
        "estimate": str(found),
        "truth": right / (DAYS + 1) / DAY_ROWS,
    }


@cache
def flights(folder):
    pool, truth = (pq.read_table(folder / f"{name}.parquet") for name in ("pool", "truth"))
    months = sorted(set(pool["period"].to_pylist()))
    tables = [pool.filter(pc.field("period") == month) for month in months]
    return tables, truth.sort_by("id")["label"].to_numpy()


def made_up(wrong, repeat):
    rng = np.random.default_rng(repeat)
    tables, labels = zip(*(made_up_day(d, 8000, w, rng) for d, w in enumerate(wrong)), strict=True)
    return tables, np.concatenate(labels)


def grow(periods, frame_size, repeat):
    """Labels after each addition. Each time, a gate is checked just above the truth."""
    tables, truth = periods(repeat)
    options = {"features": [], "keep": "period", "frame_size": frame_size, "rng": repeat}
    study, right, passed = fl.create_study(None, tables[0], **options), [], False

    def label(one, n):
        ids = one.ask(n)["id"].to_numpy()
        one.tell(ids, truth[ids])

    for table in tables:
        if right:
            study.add_rows(table)
        right.append(truth[table["id"].to_numpy()] == table["prediction"].to_numpy())
        label(study, PERIOD_LABELS)
        passed |= bool(study.check(at_least=np.concatenate(right).mean() + 1e-6))
    pool = pa.concat_tables(tables)
    actual, prediction = truth[pool["id"].to_numpy()] == 1, pool["prediction"].to_numpy()
    cases = [
        (study.estimate(), np.concatenate(right).mean()),
        (study.estimate("recall"), prediction[actual].mean()),
        (study.estimate_by("period")[-1], right[-1].mean()),
    ]
    at_once = fl.create_study(None, pool, **options | {"frame_size": None})
    for _ in range(3):
        label(at_once, PERIOD_LABELS * len(tables) // 3)
    width, other = (one.high - one.low for one in (cases[0][0], at_once.estimate()))
    covers = [bool(one.low <= true <= one.high) for one, true in cases]
    return [*covers, passed, cases[0][0].value - cases[0][1], width / other]


def drift(pools, scale):
    streams = {
        "errors jump from 5% to 40% and back": (
            partial(made_up, [0.05, 0.05, 0.4, 0.1, 0.3]),
            4000,
        ),
        "flights_months": (lambda _: flights(pools / "flights_months"), None),
    }
    rows = []
    for (name, stream), n in zip(streams.items(), (300, 150), strict=True):
        runs = np.array(repeated(f"growing {name}", round(n * scale), partial(grow, *stream)))
        bias = f"{runs[:, 4].mean():+.4f} ± {runs[:, 4].std() / len(runs) ** 0.5:.4f}"
        shares = map(percent, runs[:, :4].T)
        rows.append([name, len(runs), *shares, bias, f"{runs[:, 5].mean():.2f}"])
    heads = ["Accuracy", "Recall", "Last period", "Ever passed wrongly", "Bias", "Width"]
    print_table(["Stream", "Studies", *heads], rows)


def gaps(wrong, repeat):
    rng, n = np.random.default_rng(repeat), 12_000
    region, score = rng.integers(len(wrong), size=n), rng.random(n)
    is_wrong = rng.random(n) < 4 * np.take(wrong, region) * np.minimum(score, 1 - score)
    prediction = (score >= 0.5).astype(int)
    pool = pa.table({"prediction": prediction, "score": score, "region": region})
    study = fl.create_study(None, pool, features=[], aim_by="region", rng=repeat)
    ids = study.ask(100 * len(wrong))["id"].to_numpy()
    study.tell(ids, (prediction ^ is_wrong)[ids])
    true = 1 - np.bincount(region, is_wrong) / np.bincount(region)
    gap, ratio = (study.disparity(by="region", ratio=kind) for kind in (False, True))
    gate = study.check(by="region", at_least=true.min())
    return [
        bool(gap.low <= np.ptp(true) <= gap.high),
        bool(ratio.low <= true.min() / true.max() <= ratio.high),
        gate.verdict == "fail",
        gap.high - gap.low,
    ]


def disparity(scale):
    rows = []
    for wrong in ([0.1, 0.25], [0.15] * 6, [0.05, 0.15, 0.15, 0.15, 0.15, 0.35]):
        runs = np.array(repeated(f"disparity {wrong}", round(200 * scale), partial(gaps, wrong)))
        rows.append([wrong, len(runs), *map(percent, runs[:, :3].T), f"{runs[:, 3].mean():.3f}"])
    print_table(["Slices' errors", "Studies", "Gap", "Ratio", "Failed wrongly", "Width"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("parts", nargs="*", default=["year", "drift", "disparity"])
    parser.add_argument("--scale", type=float, default=1)
    given = parser.parse_args()
    if "year" in given.parts:
        print_table(["", "A year"], repeated("growing year", 1, year)[0].items())
    if "drift" in given.parts:
        drift(given.pools, given.scale)
    if "disparity" in given.parts:
        disparity(given.scale)
