"""Section VI of Katariya et al. against a full scan: the paper's Figure 3, and its selection.

A real study gives the strata. One pass then finds the stratum of every row of the index, so that
thousands of samples can be drawn as the index draws them, without reading the files again.
"""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np

import fewlabels as fl
from benchmarks.enlarge import true_labels
from fewlabels.methods.papers.hashing.codes import hash_rows
from fewlabels.methods.papers.stratified import partitions
from fewlabels.pool.index.folder import FolderIndex
from fewlabels.pool.index.format import Folder, read_rows
from fewlabels.pool.roles.outputs import read_outputs
from fewlabels.study.reframing import feature_builder

LABELS = (100, 300, 500, 1000)  # the strata are taken as they stand after so many
BUDGETS = (500, 1000, 2500, 5000, 10_000, 20_000)
PILOT = 2500  # rows read earlier, from which p(b|u) is estimated
REPEATS = 250  # for each set of strata


class Strata:
    """The stratum of every row, in the index's order."""

    def __init__(self, state: dict, stratum: np.ndarray, sizes: np.ndarray) -> None:
        self.mean, self.std = state["stratum_mean"], state["stratum_std"]
        self.stratum, self.sizes, self.p = stratum, sizes, sizes / sizes.sum()
        self.starts = np.cumsum(sizes) - sizes
        pieces = np.split(stratum, self.starts[1:])
        counts = np.array([np.bincount(piece, minlength=len(self.mean)) for piece in pieces])
        self.p_b_u, self.p_b = counts / sizes[:, None], counts.sum(axis=0) / sizes.sum()

    def read(self, counts: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The partitions and strata of a run of each partition, from a random start."""
        u = np.repeat(np.arange(len(counts)), counts)
        steps = np.arange(len(u)) - (np.cumsum(counts) - counts)[u]
        return u, self.stratum[
            self.starts[u] + (rng.integers(self.sizes)[u] + steps) % self.sizes[u]
        ]

    def proportional(self, n_rows: int) -> np.ndarray:
        return partitions.rows_to_read(self.sizes, np.ones(len(self.p)), n_rows)

    def pilot(self, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        u, b = self.read(self.proportional(n_rows), rng)
        return partitions.stratum_shares(u, b, self.p, len(self.mean))

    def weights(self, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The strata's shares of the pool, from fixed numbers of each partition."""
        u, b = self.read(counts, rng)
        return np.bincount(b, self.p[u] / counts[u], len(self.mean))

    def gaps(self, n_rows: int, p_b_u: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
        q = partitions.weighting_chances(self.p, p_b_u, self.mean)
        u, b = self.read(rng.multinomial(n_rows, self.p * q), rng)
        frame = partitions.next_frame(self.sizes, p_b_u, self.mean, self.std, n_rows)
        uniform = self.stratum[rng.integers(len(self.stratum), size=n_rows)]
        estimates = {
            "Uniform sampling": self.mean[uniform].mean(),
            "Eq. 14 and 15 as printed": (self.mean[b] / q[u]).mean(),
            "Stratified in proportion": self.weights(self.proportional(n_rows), rng) @ self.mean,
            "A study's frame (Eq. 15 and 17)": self.weights(frame, rng) @ self.mean,
        }
        return {name: abs(value - self.p_b @ self.mean) for name, value in estimates.items()}

    def distances(self, rng: np.random.Generator) -> dict[str, float]:
        """From choosing each row in proportion to its stratum's standard deviation."""

        def distance(q: np.ndarray) -> float:
            return partitions.selection_distance(self.p, self.p_b_u, self.std, q)

        def by_eq_17(p_b_u: np.ndarray) -> float:
            return distance(partitions.selection_chances(self.p, p_b_u, self.std))

        pilot = self.pilot(PILOT, rng)
        frame = partitions.next_frame(self.sizes, pilot, self.mean, self.std, 2500)
        chosen, exact = (p_b * self.std for p_b in (self.weights(frame, rng), self.p_b))
        return {
            "Uniform selection": distance(np.ones(len(self.p))),
            "Eq. 17, `p(b\\|u)` from 2,500 rows": by_eq_17(pilot),
            "Eq. 17, `p(b\\|u)` from 20,000 rows": by_eq_17(self.pilot(20_000, rng)),
            "Eq. 17, exact `p(b\\|u)`": by_eq_17(self.p_b_u),
            "After resampling from a frame of 2,500 rows": np.abs(
                chosen / chosen.sum() - exact / exact.sum()
            ).sum(),
        }


def learn_and_scan(folder: Path, source: Path) -> list[Strata]:
    study, states = fl.create_study(None, folder, method="slogistic", rng=0), []
    file = study._file
    for n_labels in range(0, max(LABELS) + 1, 100):
        ids = study.ask(100)["id"].to_numpy()
        if n_labels in LABELS:
            states.append(file.fit(file.snapshot().history().latest_fit).state)
        study.tell(ids, true_labels(source, ids))
    index, features_of = FolderIndex.find(Folder.at(folder)), feature_builder(file)
    settings, pieces = file.settings, []
    for row_file in index.manifest.files:
        [table] = read_rows(index.folder, row_file, index.schema, [(0, row_file.rows)])
        outputs = read_outputs(table.column, settings.roles.models[0], settings.label_type)
        features = features_of(table)
        pieces.append(np.array([hash_rows(state, features, outputs) for state in states], np.int8))
    sizes = np.array([size for size in index.partition_sizes() if size])
    return [Strata(*pair, sizes) for pair in zip(states, np.hstack(pieces), strict=True)]


def measure(folder: Path, source: Path) -> dict[str, dict]:
    rng = np.random.default_rng(0)
    gaps, distances = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for strata in learn_and_scan(folder, source):
        for _ in range(REPEATS):
            pilot = strata.pilot(PILOT, rng)
            for n_rows in BUDGETS:
                for name, gap in strata.gaps(n_rows, pilot, rng).items():
                    gaps[name][n_rows].append(gap)
            for name, distance in strata.distances(rng).items():
                distances[name].append(distance)
    return {"gaps": gaps, "distances": distances}
