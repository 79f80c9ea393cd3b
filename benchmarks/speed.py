"""The CPU time of every main feature for every kind of label, at a usual size and ten times it.

    python -m benchmarks.speed [KIND ...]

Each case is one `auto` study of a made-up Parquet file. Through Python it has a process of its own,
with the imports done beforehand. Every step opens the study anew, as a command does.
"""

import gc
import json
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
from contextlib import chdir, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import fewlabels as fl
from benchmarks.runs_file import print_table, repeated
from fewlabels.cli.app import BAD_INPUT

SIZES = (10_000, 100_000)
ROUNDS, BATCH = 3, 100
N_FEATURES = 10


def classes(x, rng, n_classes):
    logits = x @ rng.standard_normal((N_FEATURES, n_classes), np.float32)
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    score = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)
    other = np.where(rng.random(len(x)) < 0.1, truth, logits.argmax(1))
    columns = {"prediction": logits.argmax(1), "score": score}
    options = {"classes": list(range(n_classes)), "score_kind": "confidence"}
    return columns, other, truth.tolist(), options | ({"pos_label": 1} if n_classes == 2 else {})


def wide(x, rng):
    columns, *rest = classes(x, rng, 2)
    noise = rng.standard_normal((300 - N_FEATURES, len(x)), np.float32)
    return columns | {f"noise{number}": column for number, column in enumerate(noise)}, *rest


def numbers(x, rng):
    truth = x[:, 0] + rng.normal(size=len(x))
    return {"prediction": x[:, 0] / 2}, x[:, 0] / 3, truth.round(3).tolist(), {"metric": "mae"}


def verdicts(x, rng, names):
    """A judge's, a second judge's, and a person's."""
    edges = np.linspace(-1, 1, len(names) - 1)
    return np.array(names)[np.digitize(x[:, 0] + rng.normal(size=(3, len(x))) / 2, edges)]


def ratings(x, rng):
    judge, other, truth = verdicts(x, rng, range(1, 6))
    return {"llm": judge}, other, truth.tolist(), {"judge": "llm", "scale": (1, 5)}


def pairs(x, rng):
    judge, other, truth = verdicts(x, rng, ["a", "tie", "b"])
    columns = {side: [f"The {side} answer to {i}" for i in range(len(x))] for side in ("x", "y")}
    return columns | {"llm": judge}, other, truth.tolist(), {"judge": "llm", "pair": ("x", "y")}


def tags(x, rng, n_tags):
    logits = x @ rng.standard_normal((N_FEATURES, n_tags), np.float32)
    logits -= np.quantile(logits[:1000], 1 - 2 / n_tags)

    def named(chosen):
        return [[f"tag{code}" for code in np.flatnonzero(row)] for row in chosen]

    truth = named(logits + rng.logistic(size=logits.shape) / 2 > 0)
    options = {"metric": "micro_f1", "classes": [f"tag{code}" for code in range(n_tags)]}
    return {"prediction": named(logits > 0)}, named(logits > 0.5), truth, options


def spans(x, rng, each=2):
    starts = 40 * np.arange(each) + rng.integers(30, size=(len(x), each))
    true = rng.integers(5, size=starts.shape)

    def marked(wrong):
        codes = (true + (rng.random(true.shape) < wrong)) % 5
        return [
            [{"start": at, "end": at + 5, "label": f"E{c}"} for at, c in zip(*row, strict=True)]
            for row in zip(starts.tolist(), codes.tolist(), strict=True)
        ]

    columns = {"text": ["word " * 8 * each] * len(x), "prediction": marked(0.2)}
    return columns, marked(0.1), marked(0), {"metric": "micro_f1"}


def search(x, rng):
    place = np.arange(len(x))
    truth = np.digitize(x[:, 0] - place % 10 / 5, [-0.5, 0.5]).tolist()
    columns = {"query_id": place // 10, "rank": place % 10 + 1}
    options = {"group": "query_id", "rank": "rank", "scale": (0, 2), "metric": "ndcg", "k": 10}
    return columns, (place + 1) % 10 + 1, truth, options


KINDS = {
    "2 classes": lambda x, rng: classes(x, rng, 2),
    "10 classes": lambda x, rng: classes(x, rng, 10),
    "1,000 classes": lambda x, rng: classes(x, rng, 1000),
    "300 columns": wide,
    "numbers": numbers,
    "ratings": ratings,
    "pairs": pairs,
    "20 tags": lambda x, rng: tags(x, rng, 20),
    "200 tags": lambda x, rng: tags(x, rng, 200),
    "spans": spans,
    "search": search,
}


def write_pool(kind, n_rows):
    """Writes pool.parquet and other.parquet. Returns the labels, and the study's options."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n_rows, N_FEATURES), np.float32)
    columns, other, truth, options = KINDS[kind](x, rng)
    shared = {"id": np.arange(n_rows), "team": np.array(list("abcde"))[np.arange(n_rows) // 10 % 5]}
    features = {f"x{number}": column for number, column in enumerate(x.T)}
    pq.write_table(pa.table(shared | columns | features), "pool.parquet")
    pq.write_table(pa.table({"id": shared["id"], "other": other}), "other.parquet")
    return truth, options | {"rng": 0}


def steps(options):
    """For each step: its command's words, and the options that it shares with the method."""
    limit = {"at_most": 3, "ceiling": 10} if options.get("metric") == "mae" else {"at_least": 0.5}
    limit = {"at_least": 2} if options.get("scale") == (1, 5) else limit
    return {
        "init": ("init a.study pool.parquet", options),
        "label": ("", {}),
        "estimate": ("estimate a.study", {}),
        "slices": ("estimate a.study --by team", {}),
        "per class": ("estimate a.study --per-class --metric f1", {}),
        "check": ("check a.study", limit),
        "forecast": ("forecast a.study", {"margin": 0.02}),
        "weak slices": ("weak-slices a.study", {}),
        "export": ("export a.study -o draws.csv", {}),
        "report": ("report a.study", {}),
        "like": ("init b.study pool.parquet", {"like": "a.study"}),
        "add model": ("add-model a.study other.parquet", {"prediction": "other"}),
        "compare": ("compare a.study", {"metric": "accuracy"} if "judge" in options else {}),
    }


def through_python(step, words, options, truth):
    """Whether the step applies to this kind of label."""
    if words.startswith("init"):
        return fl.create_study(*words.split()[1:], **options)
    with fl.load_study("a.study") as study, suppress(fl.FewlabelsError):
        if step == "label":
            for _ in range(ROUNDS):
                ids = study.ask(BATCH)["id"].to_pylist()
                study.tell(ids, [truth[id_] for id_ in ids])
            return True
        special = {
            "slices": partial(study.estimate_by, "team"),
            "per class": study.estimate_per_class,
            "report": partial(fl.report, study, "report.html"),
            "add model": partial(study.add_model, "other.parquet"),
        }
        (special.get(step) or getattr(study, step.replace(" ", "_")))(**options)
        return True
    return False


def through_command(step, words, options, truth):
    for _ in range(ROUNDS * (step == "label")):
        run(f"ask a.study -n {BATCH} -o sheet.jsonl", {})
        Path("sheet.jsonl").unlink()
        with fl.load_study("a.study") as study:
            ids = study.outstanding()["id"].to_pylist()
        answers = (json.dumps({"id": id_, "label": truth[id_]}) for id_ in ids)
        Path("answers.jsonl").write_text("\n".join(answers))
        assert run("tell a.study answers.jsonl", {})
    return step == "label" or run(words, options)


def run(words, options):
    command = [sys.executable, "-m", "fewlabels", *words.split()]
    for name, value in options.items():
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        command += [f"--{name.replace('_', '-')}", text]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not re.search("Traceback|Usage:", done.stderr), done.stderr
    return done.returncode != BAD_INPUT


def measure(way, truth, options):
    """CPU seconds of each step, None where it does not apply; and the peak memory."""
    who = resource.RUSAGE_SELF if way is through_python else resource.RUSAGE_CHILDREN
    for name in ("fewlabels.reporting.report", "fewlabels.study.create", "scipy.sparse"):
        import_module(name)
    gc.freeze()  # or every collection would go through the true labels
    seconds = {}
    for step, (words, own) in steps(options).items():
        start = sum(resource.getrusage(who)[:2])
        applies = way(step, words, own, truth)
        seconds[step] = sum(resource.getrusage(who)[:2]) - start if applies else None
    return seconds | {"MiB": resource.getrusage(who).ru_maxrss // 1024}


def play(kind, way, size):
    """Each call has a fresh process, whose peak memory is then its own."""
    fresh = partial(multiprocessing.get_context("spawn").Pool, 1, maxtasksperchild=1)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), fresh() as processes:
        truth, options = processes.apply(write_pool, (kind, SIZES[size]))
        return processes.apply(measure, (way, truth, options))


def main():
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    kinds = sys.argv[1:] or KINDS
    for way in (through_python, through_command):
        runs = [
            repeated(f"speed {way.__name__} {kind}", len(SIZES), partial(play, kind, way))
            for kind in kinds
        ]
        rows = [
            [step, *(cell([size[step] for size in run]) for run in runs)] for step in runs[0][0]
        ]
        print_table([way.__name__.replace("_", " "), *kinds], rows)


def cell(figures):
    if None in figures:
        return ""
    return "; ".join(
        f"{figure:.{0 if figure >= 10 else 1 if figure >= 1 else 2}f}" for figure in figures
    )


if __name__ == "__main__":
    main()
