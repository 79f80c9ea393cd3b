"""Repeats that are kept in benchmarks/runs/ as they end, so that a run resumes."""

import json
import math
import re
from pathlib import Path

import numpy as np

RUNS = Path(__file__).parent / "runs"


def repeated(name, repeats, play):
    """What `play(0)`, `play(1)` and so on give."""
    file = RUNS / (re.sub(r"\W+", "-", name) + ".jsonl")
    RUNS.mkdir(exist_ok=True)
    done = list(map(json.loads, file.read_text().splitlines())) if file.exists() else []
    for repeat in range(len(done), repeats):
        done.append(play(repeat))
        with file.open("a") as opened:
            opened.write(f"{json.dumps(done[-1])}\n")
    return done[:repeats]


def percent(hits):
    """With its standard error."""
    share = sum(hits) / len(hits)
    return f"{100 * share:.1f} ± {100 * math.sqrt(share * (1 - share) / len(hits)):.1f}"


def print_table(header, rows):
    print()
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|")


def geometric_mean(savings):
    values, errors = np.transpose(savings)
    mean = np.exp(np.log(values).mean())
    return mean, mean * np.hypot.reduce(errors / values) / len(values)
