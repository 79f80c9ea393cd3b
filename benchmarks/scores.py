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
BATCHES = (100, 100, 100, 200)
FRAME_SIZE = 20_000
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
        ranks, variance = stats.rankdata(self.score), 0.0
        for side in (self.truth == 0, self.truth == 1):
            placements = (ranks[side] - stats.rankdata(self.score[side])) / np.sum(~side)
            variance += placements.var() / side.mean()
        return 1 / ((width / 2 / stats.norm.ppf(0.975)) ** 2 / variance + 1 / len(ranks))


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--aim", default="roc_auc")
    parser.add_argument("--pool", action="append")
    options = parser.parse_args()
    for number, name in enumerate(options.pool or BINARY):
        pool = Pool(options.pools / name)
        key, one_study = f"scores {options.aim} {name}", partial(play, pool, options.aim)
        studies = repeated(key, options.repeats, one_study)
        if not number:
            heads = [
                "Pool",
                *pool.wanted,
                "curves",
                "calibration",
                "AUC's saving",
                "Variance ratio",
            ]
            print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
        cells = [percent([study[read][0] for study in studies]) for read in pool.wanted]
        for read in ("curves", "calibration"):
            shares = [study[read][0] for study in studies if read in study]
            cells.append(with_error(shares, 100, 1) if shares else "")
        _, errors, widths = np.array([study["roc_auc"] for study in studies]).T
        savings = pool.delong_labels(widths) / sum(BATCHES)
        saving = pool.delong_labels(widths.mean()) / sum(BATCHES)
        cells.append(f"{saving:.2f} ± {savings.std() / math.sqrt(len(savings)):.2f}")
        best_width = 2 * stats.norm.ppf(0.975) * math.sqrt(np.mean(errors**2))
        ratio = pool.delong_labels(best_width) / sum(BATCHES)
        cells.append(f"{ratio:.1f} ± {ratio * math.sqrt(2 / len(errors)):.1f}")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
