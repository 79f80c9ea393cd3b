"""Print tables for docs/benchmarks.md: whole studies of tags, spans, rankings and texts.

    python -m benchmarks.structured POOLS [POOL ...] [--repeats 300] [--per-class 0] [--aim METRIC]

Each study is aimed at its pool's first metric, and draws 10 at a time. With --aim it is aimed at
that metric, and only that is read. Finished studies are kept in benchmarks/runs/, so the command
can be stopped and resumed.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.runs_file import percent, repeated
from fewlabels.simulation.experiment import Experiment
from fewlabels.snapshot.quantity import Quantity
from fewlabels.study.create import make_plan

BUDGETS, CRITICAL = (100, 300), stats.norm.ppf(0.975)
OF_CLASS = ("precision", "recall", "f1")
OF_LISTS = ["micro_f1", "micro_precision", "micro_recall", "accuracy"]
OF_LISTS += [f"macro_{name}" for name in OF_CLASS]
RANKED = {"group": "query_id", "rank": "rank", "scale": (0, 2), "k": 10}
POOLS = {
    "goemotions_tags": (OF_LISTS, {}),
    "restaurant_entities": (OF_LISTS, {}),
    "dbpedia_search": (["ndcg", "mrr", "precision_at_k"], RANKED),
    "asr_librispeech": (["wer", "cer", "accuracy"], {"prediction": ["prediction", "with_lm"]}),
    "asr_librispeech alone": (["wer"], {"features": ["speaker"]}),
}
K = {"precision_at_k": 5}
OUR_NAMES = {name: f"micro_{name}" for name in OF_CLASS}
OUR_NAMES |= {"exact_match": "accuracy", "ndcg_at_10": "ndcg", "precision_at_5": "precision_at_k"}


def census_errors(experiment, metrics, meta):
    """How far a study with every row labeled is from each figure that comes with the pool."""
    with experiment.new_study("random", 0) as study:
        study.run(experiment.labeler, budget=meta["rows"], batch_size=meta["rows"])
        for name, value in meta["true"].items():
            if (metric := OUR_NAMES.get(name, name)) in metrics:
                yield study.estimate(metric, k=K.get(metric)).value - value
        for label, values in (meta.get("true_per_tag") or meta.get("true_per_type", {})).items():
            for metric in OF_CLASS:  # scikit-learn counts an undefined value as 0
                ours = study.estimate(metric, pos_label=label).value
                yield np.nan_to_num(ours) - values[metric]


def play(experiment, quantities, rng):
    """The value and the ends of each quantity, at each budget."""
    with experiment.new_study("auto", rng) as study:
        results = (
            [study.estimate(q.metric, pos_label=q.pos_label, **q.options) for q in quantities]
            for _ in experiment.play(study, BUDGETS)
        )
        return [[(one.value, one.low, one.high) for one in some] for some in results]


def readings_of(name, experiment, quantities, repeats):
    """The measures, and whether each interval covers and its width: (quantities, budgets, runs)."""
    runs = repeated(f"structured {name}", repeats, partial(play, experiment, quantities))
    measures = list(map(experiment.measure, quantities))
    truth = np.array(list(map(experiment.true_value, measures)))[:, None, None]
    _, low, high = np.transpose(runs)
    return measures, (low <= truth) & (truth <= high), high - low


def saving(textbook, widths, budget):
    mean, wider = (
        textbook.labels(widths.mean() + k * stats.sem(widths), CRITICAL) / budget for k in (0, 1)
    )
    return f"{mean:.2f} ± {mean - wider:.2f}"


def print_overall(name, experiment, metrics, repeats):
    quantities = [Quantity.of({"metric": metric, "k": K.get(metric)}) for metric in metrics]
    readings = readings_of(name, experiment, quantities, repeats)
    print("| Metric | Coverage at 100 | At 300 | Saving at 100 | At 300 |\n|---|---|---|---|---|")
    for measure, hits, widths in zip(*readings, strict=True):
        savings = map(partial(saving, experiment.textbook(measure)), widths, BUDGETS)
        print(f"| `{measure.name}` |", " | ".join([*map(percent, hits), *savings]), "|", flush=True)


def print_per_class(name, experiment, labels, repeats):
    """Among the intervals that are given."""
    quantities = [Quantity(metric, pos_label=label) for metric in OF_CLASS for label in labels]
    _, *readings = readings_of(f"{name} per class", experiment, quantities, repeats)
    hits, widths = (
        array.reshape(len(OF_CLASS), len(labels), len(BUDGETS), -1) for array in readings
    )
    for metric, covers, given in zip(OF_CLASS, hits, ~np.isnan(widths), strict=True):
        shares = covers.sum((0, 2)) / given.sum((0, 2))
        print(f"Each class's {metric} is covered in", " and ".join(f"{x:.1%}" for x in shares))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("names", nargs="*", default=list(POOLS))
    parser.add_argument("--repeats", type=int, default=300)
    parser.add_argument("--per-class", type=int, default=0, help="repeats for the table by class")
    parser.add_argument("--aim")
    arguments = parser.parse_args()
    for name in arguments.names:
        folder, (metrics, options) = arguments.pools / name.split()[0], POOLS[name]
        if arguments.aim:
            name, metrics = f"{name} aimed at {arguments.aim}", [arguments.aim]
        meta = json.loads((folder / "meta.json").read_text(encoding="utf-8"))
        plan = make_plan(rng=0, metric=metrics[0], **options)
        experiment = Experiment(folder / "pool.parquet", folder / "truth.parquet", plan)
        print(f"\n{name}\n")
        if not arguments.aim:
            errors = np.abs(list(census_errors(experiment, metrics, meta)))
            print(f"A census gives {len(errors)} figures to within {errors.max():.0e}.\n")
        print_overall(name, experiment, metrics, arguments.repeats)
        if arguments.per_class and (labels := meta.get("tags") or meta.get("types")):
            print_per_class(name, experiment, labels, arguments.per_class)


if __name__ == "__main__":
    main()
