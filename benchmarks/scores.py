"""Metrics of the score at 500 labels: coverage, and an AUC's saving against DeLong's interval.

    python -m benchmarks.scores POOLS [--repeats 100] [--aim roc_auc] [--pool NAME]...

Every metric is read from each study, whichever it was aimed at.
"""

import argparse
import math
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy import stats
from sklearn import metrics

import fewlabels as fl
from benchmarks.runs_file import percent, repeated

BINARY = ("adult_gbdt", "flights_shift", "spam_svm", "tweets_hate", "products_votes")
RARE = ("abtbuy_match", "er_abt_buy")
BATCHES = (100, 100, 100, 200)
N_LABELS, FRAME_SIZE, Z = sum(BATCHES), 20_000, stats.norm.ppf(0.975)
TOP_SHARE, PRECISION = 0.05, 0.7


class Pool:
    def __init__(self, folder):
        table, truth = (
            pq.read_table(folder / f"{n}.parquet").sort_by("id") for n in ("pool", "truth")
        )
        self.table = table.set_column(table.column_names.index("id"), "id", [np.arange(len(table))])
        self.truth, self.score = truth["label"].to_numpy(), table["score"].to_numpy()
        k = round(TOP_SHARE * len(table))
        precision, recall, _ = metrics.precision_recall_curve(self.truth, self.score)
        passed_over = table["prediction"].to_numpy() == 0
        self.wanted = {  # the question, and its true answer
            "roc_auc": ({}, metrics.roc_auc_score(self.truth, self.score)),
            "average_precision": ({}, metrics.average_precision_score(self.truth, self.score)),
            "recall": ({"at_precision": PRECISION}, recall[precision >= PRECISION].max()),
            "precision": ({"k": k}, self._precision_in_top(k)),
            "elusion": ({}, self.truth[passed_over].mean()),
        }

    def _precision_in_top(self, k):
        last = np.sort(self.score)[-k]
        above, tied = self.truth[self.score > last], self.truth[self.score == last]
        return (above.sum() + (k - len(above)) * tied.mean()) / k

    def delong_labels(self, width):
        """For this width on a uniform sample, with the finite-population correction."""
        variance = delong(self.truth, self.score)[1] * len(self.truth)
        return 1 / ((width / 2 / Z) ** 2 / variance + 1 / len(self.truth))

    def delong_holds(self, rng):
        rows = rng.choice(len(self.truth), N_LABELS, replace=False)
        if self.truth[rows].sum() < 2:  # it has no interval
            return False
        area, variance = delong(self.truth[rows], self.score[rows])
        margin = Z * math.sqrt(variance * (1 - N_LABELS / len(self.truth)))
        return abs(area - self.wanted["roc_auc"][1]) <= margin


def delong(truth, score):
    """The area and its variance, from the placement values."""
    ranks, variance = stats.rankdata(score), 0.0
    for side in (truth == 0, truth == 1):
        placements = (ranks[side] - stats.rankdata(score[side])) / np.sum(~side)
        variance += placements.var(ddof=1) / side.sum()
    return placements.mean(), variance


def play(pool, aim, repeat):
    """For each question: the share of its intervals that hold, and an error and a width."""
    options = {"metric": aim, **pool.wanted[aim][0], "frame_size": FRAME_SIZE, "rng": repeat}
    study, found = fl.create_study(None, pool.table, show=[], **options), {}
    for size in BATCHES:
        ids = study.ask(size)["id"].to_numpy()
        study.tell(ids, pool.truth[ids])
    for name, (own, truth) in pool.wanted.items():
        one = study.estimate(name, **own)
        found[name] = [holds(one.low, truth, one.high), one.value - truth, one.high - one.low]
    points = study.curves(np.quantile(pool.score, [0.5, 0.8, 0.95])).to_pylist()
    found["curves"] = [np.mean([held for point in points for held in on_curves(pool, point)])]
    if pool.score.min() >= 0 and pool.score.max() <= 1:
        bins = study.calibration().to_pylist()
        found["calibration"] = [np.mean([in_bin(pool, b) for b in bins if b["low"] <= b["high"]])]
    return found


def holds(low, truth, high):
    return float(low - 1e-9 <= truth <= high + 1e-9)


def on_curves(pool, point):
    flagged, is_positive = pool.score >= point["threshold"], pool.truth == 1
    truths = {
        "recall": flagged[is_positive].mean(),
        "precision": is_positive[flagged].mean(),
        "false_positive_rate": flagged[~is_positive].mean(),
    }
    return [holds(point[f"{n}_low"], truth, point[f"{n}_high"]) for n, truth in truths.items()]


def in_bin(pool, row):
    inside = (pool.score > (row["score_from"] or -1)) & (pool.score <= row["score_to"])
    return holds(row["low"], pool.truth[inside].mean(), row["high"])


def with_error(values, scale=1, digits=2):
    values = scale * np.array(values)
    return f"{values.mean():.{digits}f} ± {values.std() / math.sqrt(len(values)):.{digits}f}"


def summary(pool, studies):
    """A study that gives no interval counts as a miss."""
    cells = [percent([study[read][0] for study in studies]) for read in pool.wanted]
    for read in ("curves", "calibration"):
        shares = [study[read][0] for study in studies if read in study]
        cells.append(with_error(shares, 100, 1) if shares else "")
    widths, rng = np.array([study["roc_auc"][2] for study in studies]), np.random.default_rng(0)
    width, error = np.nanmean(widths), np.nanstd(widths) / math.sqrt(len(widths))
    saving, more = pool.delong_labels(np.array([width, width - error])) / N_LABELS
    held = percent([pool.delong_holds(rng) for _ in range(1000)])
    return [*cells, f"{width:.3f}", f"{saving:.2f} ± {more - saving:.2f}", held]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--aim", default="roc_auc")
    parser.add_argument("--pool", action="append")
    options = parser.parse_args()
    for number, name in enumerate(options.pool or (*BINARY, *RARE)):
        pool = Pool(options.pools / name)
        key, one_study = f"scores {options.aim} {name}", partial(play, pool, options.aim)
        if not number:
            heads = ["Pool", *pool.wanted, "curves", "calibration"]
            heads += ["AUC's width", "Saving", "DeLong's coverage"]
            print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
        cells = summary(pool, repeated(key, options.repeats, one_study))
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
