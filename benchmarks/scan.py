"""What a scan costs at 5 and 50 million rows, beside a bare streaming read of the same files.

python -m benchmarks.scan POOLS [--enlarged FOLDER]

Each step runs in a process of its own, which gives its CPU time and its peak memory.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

SIZES = {"5m": 5_000_000, "50m": 50_000_000}
SOURCE = "fashion_svm"
N_LABELS, BATCH = 200, 25


def bare_read(folder: str) -> None:
    """The cheapest way through the files that we found. It does nothing with the rows."""
    import pyarrow.parquet as pq

    for path in sorted(Path(folder).glob("*.parquet")):
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)
        for _ in file.iter_batches(65_536, use_threads=False):
            pass


def init(study: str, *pool: str) -> None:
    from fewlabels.cli.app import main

    main(["init", study, *pool, "--rng", "0"])


def label(study: str, source: str) -> None:
    """Prints the CPU seconds that all the calls of each kind took."""
    import fewlabels as fl
    from benchmarks.enlarge import true_labels

    opened, seconds = fl.load_study(study), dict.fromkeys(("ask", "tell", "estimate"), 0.0)

    def timed(name: str, *arguments: object) -> object:
        start = time.process_time()
        result = getattr(opened, name)(*arguments)
        seconds[name] += time.process_time() - start
        return result

    for _ in range(N_LABELS // BATCH):
        ids = timed("ask", BATCH)["id"].to_numpy()
        timed("tell", ids, true_labels(Path(source), ids))
        timed("estimate")
    print(json.dumps(seconds))


def measure(
    step: str, *arguments: Path | str, module: str = "benchmarks.scan"
) -> tuple[dict[str, float], str]:
    code = f"import sys; from {module} import {step}; {step}(*sys.argv[1:])"
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments], stdout=subprocess.PIPE
    ) as child:
        printed = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{step} failed")
    return {
        f"{step}, CPU s": usage.ru_utime + usage.ru_stime,
        f"{step}, wall s": time.perf_counter() - start,
        f"{step}, peak MiB": usage.ru_maxrss / 1024,
    }, printed


def run_once(folder: Path, source: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch) / "scan.study"
        figures = measure("bare_read", folder)[0] | measure("init", study, folder)[0]
        figures["init over bare_read, CPU"] = figures["init, CPU s"] / figures["bare_read, CPU s"]
        figures["study, MiB"] = study.stat().st_size / 2**20
        calls = json.loads(measure("label", study, source)[1])
    return figures | {f"{name}, CPU ms": 1000 * s * BATCH / N_LABELS for name, s in calls.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--enlarged", type=Path, help="keep the enlarged pools here")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    source, runs = arguments.pools / SOURCE, {name: [] for name in SIZES}
    with tempfile.TemporaryDirectory() as scratch:
        root = arguments.enlarged or Path(scratch)
        for name, n_rows in SIZES.items():
            if not (root / name).exists():
                command = ["-m", "benchmarks.enlarge", source, root / name, "--rows", str(n_rows)]
                subprocess.run([sys.executable, *command], check=True)
            measure("bare_read", root / name)  # so that no step pays for a cold cache
        for _ in range(arguments.repeats):
            for name in SIZES:
                runs[name].append(run_once(root / name, source))
    print("| Median (range) | 5M rows | 50M rows | Ratio |\n|---|---|---|---|")
    for figure in runs["5m"][0]:
        small, large = ([run[figure] for run in runs[name]] for name in SIZES)
        cells = [f"{median(v):.3g} ({min(v):.3g} to {max(v):.3g})" for v in (small, large)]
        print(f"| {figure} | {' | '.join(cells)} | {median(large) / median(small):.2f} |")


if __name__ == "__main__":
    main()
