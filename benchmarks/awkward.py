"""Coverage over thousands of awkward studies, with the worst settings first.

    python -m benchmarks.awkward [--studies 3000] [--start 0] [--fix FACTOR=LEVEL]...

Studies are appended to benchmarks/runs/ as they end, so a run resumes where it stopped. The worst
of many settings looks worse than it is: run it again by itself, with --fix and a new --start.
"""

import argparse
import json
import math
import re
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from benchmarks.awkward_studies import FACTORS, covers, play

RUNS = Path(__file__).parent / "runs"
FEWEST_STUDIES = 30
FLOOR = 0.9


def run(numbers, fixed):
    name = re.sub(r"\W+", "-", " ".join(["awkward", *(f"{k} {v}" for k, v in fixed.items())]))
    file = RUNS / f"{name}.jsonl"
    RUNS.mkdir(exist_ok=True)
    lines = file.read_text().splitlines() if file.exists() else []
    done = {one[0]: one for one in (json.loads(line) for line in lines if line.endswith("}}]"))}
    for number in numbers:
        if number not in done:
            done[number] = [number, *play(number, **fixed)]
            with file.open("a") as opened:
                opened.write(f"\n{json.dumps(done[number])}")
    return [done[number][1:] for number in numbers]


def outcomes(studies, n_factors):
    """Hits by what was read and by each choice of so many factors: one from each study."""
    cells = defaultdict(list)
    for setting, readings in studies:
        for name, reading in readings.items():
            if (hit := covers(reading)) is not None:
                read = f"{name}, with an assumption" if reading["assumes"] else name
                for chosen in combinations(setting.items(), n_factors):
                    cells[read, ", ".join(f"{k}: {v}" for k, v in chosen)].append(hit)
    return cells


def errors_short(hits):
    """By how many standard errors the coverage lies under the floor."""
    return (FLOOR - sum(hits) / len(hits)) / math.sqrt(FLOOR * (1 - FLOOR) / len(hits))


def print_table(cells):
    print("\n| Read | Setting | Studies | Coverage, % |\n|---|---|---|---|")
    for (read, setting), hits in cells:
        share = sum(hits) / len(hits)
        error = math.sqrt(share * (1 - share) / len(hits))
        coverage = f"{100 * share:.1f} ± {100 * error:.1f}"
        print(f"| {read} | {setting or 'all'} | {len(hits):,} | {coverage} |")


def parse_level(text):
    factor, _, level = text.partition("=")
    return factor, next((one for one in FACTORS.get(factor, ()) if str(one) == level), level)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=3000)
    parser.add_argument("--start", type=int, default=0)
    parser.add_argument("--fix", type=parse_level, action="append", default=[])
    parser.add_argument("--worst", type=int, default=6)
    arguments = parser.parse_args()
    studies = run(range(arguments.start, arguments.start + arguments.studies), dict(arguments.fix))
    print_table(sorted(outcomes(studies, 0).items()))
    for n_factors in (1, 2):
        cells = [c for c in outcomes(studies, n_factors).items() if len(c[1]) >= FEWEST_STUDIES]
        cells = [cell for cell in cells if "assumption" not in cell[0][0]]
        print_table(sorted(cells, key=lambda cell: sum(cell[1]) / len(cell[1]))[: arguments.worst])
        n_short = sum(errors_short(hits) > 2 for _, hits in cells)
        print(f"\n{n_short} of {len(cells):,} are under {FLOOR:.0%} by over two standard errors.")


if __name__ == "__main__":
    main()
