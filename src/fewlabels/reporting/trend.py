"""`fl.trend`: several studies as a table, a figure and a report."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from fewlabels.analysis.trend import Trend, follow, periods_of, require_in_order, within_each
from fewlabels.errors import FewlabelsError
from fewlabels.notebooks import displayed
from fewlabels.records import Label
from fewlabels.reporting.footnotes import marked
from fewlabels.snapshot.quantity import MetricArgument, Quantity, Slice
from fewlabels.snapshot.slicing import Bins
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.store.output_files import report_path, write_whole
from fewlabels.study.study import Study, opened

OneStudy = Study | str | os.PathLike[str]
Studies = Iterable[OneStudy] | Mapping[Any, OneStudy]


@displayed
def trend(
    studies: Studies | OneStudy,
    metric: MetricArgument = None,
    *,
    by: str | None = None,
    for_each: str | None = None,
    bins: int | Sequence[float] | None = None,
    pos_label: Label | None = None,
    beta: float | None = None,
    k: int | None = None,
    at_precision: float | None = None,
    threshold: float | None = None,
    ceiling: float | None = None,
    ignore: str | Sequence[str] | None = None,
    model: str | None = None,
    worse_by: float | None = None,
    greater_is_better: bool | None = None,
    leave_out_cant_tell: bool = False,
    in_order: bool = False,
    confidence_level: float = 0.95,
    report: str | os.PathLike[str] | None = None,
    question: str | None = None,
) -> pa.Table:
    """A metric over several studies, or the periods of one, with its change from each to the next.

    A row has the `study`, its `value`, `low` and `high`, the `change` from the row before with
    `change_low` and `change_high`, whether that is `beyond_chance`, a `reading` such as "worse",
    the `verdict`, the `metric`, `n_labels` and a `note`. `fl.plot(studies, kind="trend")` draws it.
    Within one study, a row has a `period` instead, and with `for_each` a `slice` too.

    An argument that is not listed is as in `Study.estimate`.

    Args:
        studies: Studies or their files, oldest first; or a dict of them, by the names to show.
            With `by`, one study.
        by: Its column of time: dates, numbers, or names that came with `Study.add_rows`.
        for_each: Another column. Each of its slices gets a trend of its own.
        bins: The most periods, or for numbers their edges. Default: 50.
        metric: As in `Study.estimate`. Default: the newest study's first metric.
        pos_label: Default: the newest study's.
        model: A prediction column that every study has. Default: each study's first.
        worse_by: Gives each change a `verdict`, by the rules of `Study.check`: "pass" if the
            labels show that it is no worse than this, "fail" if they show that it is.
        greater_is_better: For a metric with no better side of its own, such as "prevalence".
        leave_out_cant_tell: As in `Study.check`.
        in_order: The studies are oldest first, whatever their names and dates suggest.
        confidence_level: For each value and each change by itself.
        report: An HTML file to write it all to.
        question: Which one, where the studies have several.
    """
    path = None if report is None else report_path(report)
    quantity = Quantity.of(locals())
    gate = worse_by, greater_is_better, leave_out_cant_tell
    found = trends_of(studies, quantity, *gate, in_order, by, for_each, bins)
    if path is not None:
        write_report(only(found), path)
    return pa.concat_tables([one.table() for one in found])


def only(found: list[Trend]) -> Trend:
    if found[1:]:
        raise FewlabelsError(
            "A report or a plot shows one trend. Leave out for_each= (--for-each)."
        )
    return found[0]


def trends_of(
    studies: Any,
    quantity: Quantity,
    worse_by: float | None = None,
    greater_is_better: bool | None = None,
    leave_out_cant_tell: bool = False,
    in_order: bool = False,
    by: str | None = None,
    for_each: str | None = None,
    bins: Bins = None,
) -> list[Trend]:
    terms = quantity, worse_by, greater_is_better, leave_out_cant_tell
    if by is None and for_each is None and bins is None:
        with _by_name(studies, quantity, in_order) as snapshots:
            return [follow(snapshots, *terms)]
    given = studies if isinstance(studies, list | tuple) else [studies]
    if by is None or len(given) != 1 or not isinstance(given[0], Study | str | os.PathLike):
        raise FewlabelsError(
            "For a trend within a study, give that one study, and its column of time as by= (--by)."
        )
    with _by_name(given, quantity, in_order=True) as snapshots:
        [snapshot] = snapshots.values()
        periods = periods_of(snapshot, by, bins)
        each: Mapping[Any, list[Slice]] = {None: periods}
        if for_each is not None:
            each = within_each(snapshot, periods, for_each)
        found = []
        for name, own in each.items():
            slices = {one.name: one for one in own}
            same = dict.fromkeys(slices, snapshot)
            found.append(replace(follow(same, *terms, slices, len(each)), slice=name))
        return found


@contextmanager
def _by_name(studies: Any, quantity: Quantity, in_order: bool) -> Iterator[dict[str, Snapshot]]:
    if isinstance(studies, str) or not isinstance(studies, Iterable):
        studies = [studies]
    if isinstance(studies, set | frozenset):
        raise FewlabelsError("A set has no order. Give the studies as a list, oldest first.")
    given = studies.values() if isinstance(studies, Mapping) else studies
    with ExitStack() as stack:
        files = [stack.enter_context(opened(study)) for study in given]
        paths = [file.database.path for file in files]
        names = list(map(str, studies)) if isinstance(studies, Mapping) else _names(paths)
        snapshots = {
            name: file.snapshot_for(quantity.question, quantity.metric, "A trend")
            for name, file in zip(names, files, strict=True)
        }
        if not in_order:
            require_in_order(snapshots, from_files=not isinstance(studies, Mapping) and all(paths))
        yield snapshots


def _names(paths: list[Path | None]) -> list[str]:
    """The files' names, or more where those do not tell them apart."""
    numbered = [f"study {number + 1}" for number in range(len(paths))]
    for name_of in (lambda path: path.stem, str):
        names = [name_of(path) if path else own for path, own in zip(paths, numbered, strict=True)]
        if len(set(names)) == len(names):
            return names
    return numbered


def write_report(found: Trend, path: Path) -> None:
    from fewlabels.reporting.page import render  # Matplotlib is slow to import

    notes = marked([one.notes for one in found.periods])
    page = render("trend.html", trend=found, noted=notes, now=datetime.now(UTC))
    write_whole(path, page.encode(errors="replace"))
