"""A pool whose labels are known, on which whole studies can be played through."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.errors import FewlabelsError
from fewlabels.inference.textbook import Textbook
from fewlabels.methods.registry import method_for
from fewlabels.metrics.measure import Measure
from fewlabels.origin import ReadOptions
from fewlabels.pool.request import PoolSample
from fewlabels.pool.sample import sample_pool
from fewlabels.pool.sources.streams import read_once
from fewlabels.questions.base import BadLabel, LabelType, says_cant_tell
from fewlabels.records import Code, Codes, Floats, Tally
from fewlabels.snapshot.quantity import Quantity, measure_of
from fewlabels.study.additions.label_layouts import LABEL
from fewlabels.study.additions.seed_files import GivenLabels, labels_from_table
from fewlabels.study.additions.seeds import checked_against_rows
from fewlabels.study.create import Plan, build_study
from fewlabels.study.labeling.queue import hand_out, visible_rows
from fewlabels.study.study import Study, file_of, snapshot_of
from fewlabels.values.columns import is_list
from fewlabels.values.text import as_text, find_name, fold, match_class, parse_label, quoted, texts

MOST_POOL_ROWS = 20_000_000
BATCH_SIZE = 10


class Experiment:
    """The true labels stay here. A study gets them as a labeler's answers, and no other way."""

    def __init__(self, pool: Any, truth: Any, plan: Plan) -> None:
        request, pool = plan.request, read_once(pool)
        whole = replace(
            request, features=[], show=request.show or [], seed_ids=(), frame_size=MOST_POOL_ROWS
        )
        everything = sample_pool(pool, whole)
        if not everything.frame.is_whole_pool:
            raise FewlabelsError(f"A simulation takes at most {MOST_POOL_ROWS:,} pool rows.")
        label_type, pool_ids = everything.label_type.of_pool_rows, _pool_ids(everything)
        plan = plan.with_seeds_as(label_type)
        request, reading = plan.request, ReadOptions(request.decimal, request.encoding)
        given = labels_from_table(truth, request.id or "id", label_type, reading)
        given = _checked(given, pool, plan, everything)
        ids = given.ids
        if all(id_ is None for id_ in ids):  # then the labels are in the pool's order
            everything.label_type.require("labels with no ids", place=given.name)
            if len(ids := pool_ids.to_pylist()) != len(given.labels):
                raise FewlabelsError(
                    f"{given.name} needs an id column, or a label for each pool row."
                )
        self._truth = dict(zip(map(as_text, ids), given.labels, strict=True))
        if len(self._truth) < len(given.labels):
            raise FewlabelsError(f"{given.name}: an id is repeated. Give each row one true label.")
        distinct = _named_classes(label_type, given.labels)
        if everything.classes and request.classes is None:
            unpredicted = [
                parse_label(x)
                for x in distinct
                if match_class(x, everything.classes) is None and not says_cant_tell(x)
            ]
            if unpredicted:
                request = replace(request, classes=[*everything.classes, *unpredicted])
                everything = sample_pool(pool, replace(whole, classes=request.classes))

        if isinstance(pool, str | os.PathLike) and "://" not in str(pool):
            pool = everything.origin.source  # a worker process may be in another folder
        self.pool, self.plan = pool, replace(plan, request=request)
        self._everything = everything
        self.true_codes = self._coded_truth(everything, given.name)
        self._sample: PoolSample | None = None
        self._derived: dict[Hashable, Any] = {}

    def _coded_truth(self, everything: PoolSample, place: str) -> Codes:
        ids, label_type = texts(_pool_ids(everything)).to_pylist(), everything.label_type
        if lacking := [id_ for id_ in ids if id_ not in self._truth]:
            raise FewlabelsError(
                f"{place} has no label for {len(lacking):,} of the pool's rows, such as id "
                f"{quoted(lacking[0])}. A simulation needs them all."
            )
        codes: dict[str, Code] = {}
        for id_ in ids:
            if repr(label := self._truth[id_]) not in codes:
                codes[repr(label)] = label_type.of_pool_rows.code_at(label, f"{place}, id {id_}")
        coded = np.array([codes[repr(self._truth[id_])] for id_ in ids])
        sizes = list(map(len, label_type.places(_id_column(everything))))
        return label_type.from_members(coded, sizes)

    def labeler(self, rows: pa.Table) -> list[Any]:
        return [self._truth[id_] for id_ in texts(rows.column(0)).to_pylist()]

    def new_study(self, method: str, rng: int, options: dict[str, Any] | None = None) -> Study:
        rereads = method_for(self.plan.request.label_type, method, options or {}).rereads_index
        request = replace(self.plan.request, rng=rng, rereads_index=rereads)
        plan = replace(self.plan, request=request, method=method, method_options=options or {})
        sample = self._sample or sample_pool(self.pool, request)
        if not sample.frame.is_whole_pool:  # each repeat then has a frame of its own
            return build_study(None, sample, plan, pool=self.pool)
        self._sample = sample
        return build_study(None, sample, plan, self._derived)

    def play(
        self, study: Study, budgets: Sequence[int], batch_size: int = BATCH_SIZE
    ) -> Iterator[int]:
        """Label the study, pausing at each budget."""
        done, file = 0, file_of(study)
        for budget in budgets:
            # As `ask` does, without its advice.
            while done < budget and (handed := hand_out(file, min(batch_size, budget - done))):
                rows = visible_rows(file, [draw.row for draw in handed])
                study.tell(rows.column(0), self.labeler(rows))
                done += len(handed)
            yield budget

    def readings(
        self,
        method: str,
        rng: int,
        budgets: Sequence[int],
        batch_size: int = BATCH_SIZE,
        level: float = 0.95,
        options: dict[str, Any] | None = None,
    ) -> Floats:
        """Value, low and high by budget and metric.

        A budget within the first batch gets a study of its own, in which it goes out at once.
        """
        at_once = [[n] for n in budgets if n < batch_size]
        readings = []
        for stops in filter(None, [*at_once, list(budgets[len(at_once) :])]):
            with self.new_study(method, rng, options) as study:
                for _ in self.play(study, stops, batch_size):
                    results = [study.estimate(m, confidence_level=level) for m in self.plan.metrics]
                    readings.append([(one.value, one.low, one.high) for one in results])
        return np.array(readings)

    def measure(self, quantity: Quantity) -> Measure:
        """A metric on the whole pool, for `true_value` and `random_values`."""
        plan = replace(self.plan, method="random", method_options={}, seeds=None)
        return measure_of(snapshot_of(build_study(None, self._everything, plan)), quantity)

    def true_value(self, measure: Measure) -> float:
        return measure.value(measure.totals(self._census()))

    def textbook(self, measure: Measure) -> Textbook:
        census = self._census()
        return Textbook.of(measure, [census], measure.totals(census), self._everything.frame.d)

    def _census(self) -> Tally:
        return Tally.of(np.arange(len(self.true_codes)), self.true_codes)

    def random_values(self, measure: Measure, budget: int, repeats: int, rng: int = 0) -> Floats:
        """The plain figure on uniform samples of the pool: what the variance ratio is against."""
        generator, n_rows = np.random.default_rng([rng, budget]), len(self.true_codes)
        samples = (
            generator.choice(n_rows, min(budget, n_rows), replace=False) for _ in range(repeats)
        )
        totals = [measure.totals(Tally.of(rows, self.true_codes[rows])) for rows in samples]
        return np.array([measure.value(total) for total in totals])


def _checked(given: GivenLabels, pool: Any, plan: Plan, everything: PoolSample) -> GivenLabels:
    """As seed labels are, against whatever else their file shares with the pool."""
    if all(id_ is None for id_ in given.ids):
        return replace(given, labels=given.labels_for(everything.label_type))
    names = given.found.table.column_names if given.found else ()
    shared = [
        name for name in everything.pool_columns if find_name(name, names) and fold(name) != LABEL
    ]
    if set(shared) - set(everything.table.column_names):
        request = replace(plan.request, features=[], seed_ids=())
        everything = sample_pool(pool, replace(request, keep=shared, frame_size=MOST_POOL_ROWS))
    plain = replace(plan, method="random", method_options={}, seeds=None)
    return checked_against_rows(file_of(build_study(None, everything, plain)), given)[0]


def _id_column(sample: PoolSample) -> pa.ChunkedArray:
    return sample.table[sample.label_type.pool_id(sample.roles.id)]


def _pool_ids(sample: PoolSample) -> pa.ChunkedArray:
    return pc.list_flatten(ids) if is_list((ids := _id_column(sample)).type) else ids


def _named_classes(label_type: LabelType, labels: Sequence[Any]) -> list[Any]:
    names: dict[str, Any] = {}
    for label in labels:
        with suppress(BadLabel):  # it is refused later, with its place
            names |= {repr(name): name for name in label_type.classes_in(label)}
    return list(names.values())
