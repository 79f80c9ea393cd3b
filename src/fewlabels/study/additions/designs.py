"""A sample that was drawn elsewhere: how, whether that can be so, and the round that it makes.

Such a round is dated before every label, since the sample was drawn from the whole pool.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fewlabels.errors import NOTHING_RECORDED, FewlabelsError, OutOfReach
from fewlabels.inference.drawing import Draw
from fewlabels.methods.survey import is_survey, survey_fit
from fewlabels.origin import IndexOrigin
from fewlabels.pool.sampling.lookup import count_values
from fewlabels.records import Beliefs, Fit, Floats, Ints
from fewlabels.results import counted
from fewlabels.snapshot.columns import shared_column
from fewlabels.store import designs, draws, events
from fewlabels.study.additions.seed_files import GivenLabels
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.keys import row_key
from fewlabels.study.pool_access import pool_to_read
from fewlabels.study.streams import SURVEY_STREAM
from fewlabels.values.columns import Column, convert, distinct, is_number, placing, to_numbers
from fewlabels.values.paths import column_at
from fewlabels.values.text import find_name, listed, quoted, text_list, texts

MOST_ERRORS = 4.0  # standard errors between what a sample stands for and what the pool has
ROUNDING = 0.02  # of probabilities that were saved with few digits


class Chances(NamedTuple):
    of_row: Floats  # for one pool row; a guess where only the sample's own are known
    stratum: Ints | None
    sizes: Floats  # of the strata, in the pool


@dataclass(frozen=True)
class Design:
    """The columns that say how the sample was drawn."""

    probability: str | None
    stratum: str | None
    sizes: Counter[str] | None = None  # of the strata, if the pool had to be read for them

    @classmethod
    def of(cls, file: StudyFile, probability: Any, stratum: Any, pool: Any) -> Design | None:
        """It may read the pool, so call it outside a transaction."""
        if not all(isinstance(name, str | None) for name in (probability, stratum)):
            raise FewlabelsError('probability= and stratum= name columns, as in probability="p".')
        if stratum is None:
            return None if probability is None else cls(probability, None)
        stratum = shared_column(file, stratum)
        if pa.types.is_nested(file.column(stratum).type):
            raise FewlabelsError(f'Column "{stratum}" holds lists or records. Name a plain one.')
        if probability is not None or file.frame().is_whole_pool:
            return cls(probability, stratum)
        return cls(None, stratum, _read_sizes(file, stratum, pool))

    def chances(self, file: StudyFile, given: GivenLabels, sample: Ints) -> Chances:
        """`sample` has each of the given rows once. Refuses what cannot be right."""
        rows = _rows_of(file, given)
        if self.stratum is None:
            names, stratum = _by_prediction(file)
        else:
            names, stratum = _strata(file, given, rows, self.stratum)
        sizes = np.bincount(stratum, file.frame().d, len(names))
        n_drawn = np.bincount(stratum[sample], minlength=len(names))
        if self.sizes is not None:
            unseen = sorted(self.sizes.keys() - set(names))
            names, sizes = [*names, *unseen], np.array([self.sizes[n] for n in (*names, *unseen)])
            n_drawn = np.pad(n_drawn, (0, len(unseen)))
        if self.stratum is not None and len(empty := np.flatnonzero((sizes > 0) & (n_drawn == 0))):
            raise _refused(
                given,
                f"no row is from {listed([quoted(names[i]) for i in empty], 5)} in "
                f'"{self.stratum}", so nothing speaks for {sizes[empty].sum():,.0f} pool rows.',
                "Name the column that the sample was stratified by",
            )
        of_row: Floats
        if self.probability is None:
            of_row = (n_drawn / np.maximum(sizes, 1))[stratum]
        else:
            of_row = _probabilities(file, given, rows, self.probability)
            _require_right_sizes(file, given, sample, of_row, stratum, names, self.stratum)
            of_row = _filled(of_row, sample, stratum, file.frame().d)
            if not file.frame().is_whole_pool:
                sizes = np.bincount(stratum[sample], 1 / of_row[sample], len(names))
        of_row = np.where(file.frame().d > 0, of_row, 1.0)
        if self.stratum is None:
            return Chances(of_row, None, np.zeros(0))
        used = n_drawn > 0  # the others have only rows from outside the pool
        return Chances(of_row, (np.cumsum(used) - 1)[stratum], sizes[used].astype(np.float64))


def _refused(given: GivenLabels, problem: str, remedy: str) -> FewlabelsError:
    return FewlabelsError(
        f"{given.name}: {problem} {NOTHING_RECORDED}\n{remedy}, or add these as plain seed labels."
    )


def _read_sizes(file: StudyFile, name: str, pool: Any) -> Counter[str]:
    origin = file.settings.origin
    file.label_type.require("strata past the frame")
    if isinstance(origin, IndexOrigin) or file.parts():
        raise FewlabelsError(
            "This study has only a sample of its pool, and cannot count the strata. Give each "
            "row's probability too, with probability= (--probability)."
        )
    try:
        source = pool_to_read(file) if pool is None else pool
        return count_values(source, origin, file.label_type, name, file.column(name).type)
    except OutOfReach as error:
        raise FewlabelsError(
            f"The pool is needed, to count the strata. {error} Say where it is with pool= (--pool)."
        ) from error


def _rows_of(file: StudyFile, given: GivenLabels) -> Ints:
    """For each given label. Only the members of a group share a row."""
    spots: dict[Any, str] = {}
    for id_, place in zip(given.ids, given.places, strict=True):
        if (spot := file.locate(id_)) in spots:
            raise FewlabelsError(
                f"{place}: id {quoted(id_)} is also at {spots[spot]}. {NOTHING_RECORDED}\n"
                "Give each row once, with its probability of being in the sample at all."
            )
        spots[spot] = place
    return np.array([row for row, _ in spots], np.intp)


def _given_column(given: GivenLabels, name: str) -> Column | None:
    return None if given.table is None else column_at(given.table, name)


def _by_prediction(file: StudyFile) -> tuple[list[str], Ints]:
    """With no strata: the parts of the pool that a design is likeliest to treat differently."""
    label_type, outputs = file.label_type, file.outputs()
    found = label_type.scan_predictions(label_type.column_of(outputs.prediction), "", None)
    return text_list(found.groups), found.of_row


def _strata(file: StudyFile, given: GivenLabels, rows: Ints, name: str) -> tuple[list[str], Ints]:
    column = file.column(name)
    values, stratum = distinct(texts(column))
    names: list[str] = values.to_pylist()
    if (theirs := _given_column(given, name)) is not None:
        said = texts(convert(theirs, column.type, given.decimal)).to_pylist()
        for index, own in enumerate(stratum[rows].tolist()):
            if said[index] and said[index] != names[own]:
                raise FewlabelsError(
                    f'{given.places[index]}: "{name}" is {quoted(said[index])}, but in the pool it '
                    f"is {quoted(names[own])}. {NOTHING_RECORDED}\nCheck that the sample was drawn "
                    "from this pool."
                )
    return names, stratum


def _probabilities(file: StudyFile, given: GivenLabels, rows: Ints, name: str) -> Floats:
    """Of every row if the pool has them, and otherwise NaN but for the sample's."""
    known, stored = np.full(file.n_rows, np.nan), find_name(name, file.column_names)
    if stored and is_number(file.column(stored).type):
        known = to_numbers(file.column(stored)).astype(np.float64)
    elif _given_column(given, name) is None:
        raise FewlabelsError(
            f'{given.name}: there is no column "{name}" of probabilities here or in the study. '
            "Name the one that has each row's chance of being in the sample."
        )
    with placing(given.places.__getitem__):
        column = _given_column(given, name)
        own = known[rows] if column is None else to_numbers(column, given.decimal, name=name)
    if not np.allclose(known[rows], own, rtol=ROUNDING, atol=0):  # another column of that name
        known[:] = np.nan
    known[rows] = own
    if (is_bad := ~((own > 0) & (own <= 1)) | (known[rows] != own)).any():
        index = int(is_bad.argmax())
        problem = "is missing" if np.isnan(own[index]) else f"is {own[index]:g}"
        problem += ", and not that of its group's other rows" * bool(0 < own[index] <= 1)
        raise FewlabelsError(
            f"{given.places[index]}: the probability {problem}. {NOTHING_RECORDED}\nGive a number "
            "above 0 and at most 1: 0.05 for 5%, or for a sampling weight of 20."
        )
    if n_never := round(float(file.frame().d @ (known <= 0))):
        raise _refused(
            given,
            f'"{name}" gives {counted(n_never, "row")} of the pool no chance of being drawn.',
            "Make a study of the other rows",
        )
    capped: Floats = np.minimum(known, 1)
    return capped


def _require_right_sizes(
    file: StudyFile,
    given: GivenLabels,
    sample: Ints,
    chance: Floats,
    part: Ints,
    names: list[str],
    column: str | None,
) -> None:
    """The weights 1 / p must add up to the pool and to each part, as far as chance allows."""
    d, weights = file.frame().d, 1 / chance[sample]
    row_variance = _variance_by_pool(d, chance, len(sample))
    for of_row, is_whole in ((0 * part, True), (part, False)):
        sizes = np.bincount(of_row, d)
        sums, excess = (
            np.bincount(of_row[sample], x, len(sizes)) for x in (weights, weights * (weights - 1))
        )
        # Of independent draws, at whichever of the two sizes gives more.
        typical = np.where(sums > 0, excess / np.maximum(sums, 1), weights.max() - 1)
        variance = np.maximum(np.maximum(sums, sizes) * typical, np.bincount(of_row, row_variance))
        variance += 0 if is_whole else np.bincount(of_row, d * np.maximum(d - 1, 0))
        gap = np.abs(sums - sizes) - MOST_ERRORS * np.sqrt(variance) - ROUNDING * sizes
        if gap[worst := int(gap.argmax())] > 0:
            which = f'with "{column}" ' if column else "predicted "
            which = "" if is_whole else f" {which}{quoted(names[worst])}"
            raise _refused(
                given,
                f"by these probabilities the sample stands for about {sums[worst]:,.0f} rows"
                f"{which}, but the pool has {sizes[worst]:,.0f}.",
                "Give the whole sample, with each row's chance of being in it (not that of one "
                "draw), to a study of the pool that it was drawn from",
            )


def _variance_by_pool(d: Floats, chance: Floats, n_drawn: int) -> Floats:
    """What each row adds to that of the weights' sum. A sample seldom shows the largest parts.

    It is 0 unless the pool has every row's chance, and those add up to about the sample's size.
    """
    chance = np.where(d > 0, chance, 1.0)
    expected = d @ chance
    if abs(n_drawn - expected) <= MOST_ERRORS * np.sqrt(expected):
        return d * (1 / chance - 1)
    return np.zeros(len(d))


def _filled(chance: Floats, sample: Ints, part: Ints, d: Floats) -> Floats:
    """The interval needs the mean of 1 / p over the other rows, and the sample estimates that.

    Pool rows that its weights leave over may be of a kind that it missed, with one chance in all.
    """
    weights = 1 / chance[sample]
    sums, squares = (np.bincount(part[sample], weights**n, part.max() + 1) for n in (1, 2))
    left = np.maximum(np.bincount(part, d) - sums, 0)
    typical = (sums + left) / np.maximum(squares + left**2, 1)
    return np.where(np.isnan(chance), typical[part], chance)


def count_as_round(file: StudyFile, given: GivenLabels, rows: list[int]) -> None:
    """A uniform sample. Rows of an earlier one stay there, so a file that has grown counts once."""
    frame, surveyed, sample = file.frame(), list[Ints](), np.unique(np.array(rows, np.intp))
    snapshot = file.snapshot()
    for record, round_ in zip(snapshot.rounds, snapshot.history().rounds, strict=True):
        if is_survey(file.fit(record.fit)):
            surveyed.append(round_.rows)
        elif record.vouched:
            sample = np.setdiff1d(sample, round_.rows)
    if not len(sample):
        return
    scale = len(sample) / float(frame.d.sum())
    for earlier in surveyed:
        _require_apart(given, sample, earlier, scale * len(earlier))
    draw = Draw(sample, np.minimum(1, scale * frame.d[sample]), scale)
    _write(file, Fit(Beliefs.none(len(frame.d)), frame.d), draw)


def count_as_survey(file: StudyFile, given: GivenLabels, rows: list[int], design: Design) -> None:
    """A sample with known probabilities or strata. Given again, it still counts once."""
    if not rows:
        raise FewlabelsError(f"{given.name}: there are no labels. Give the whole sample.")
    frame, snapshot = file.frame(), file.snapshot()
    # In random order, as the variance within a stratum is taken from neighbours in the queue.
    sample = np.random.default_rng([file.settings.rng, SURVEY_STREAM]).permutation(np.unique(rows))
    chances = design.chances(file, given, sample)
    fit, history = survey_fit(frame, *chances), snapshot.history()
    for record, round_ in zip(snapshot.rounds, history.rounds, strict=True):
        if record.vouched and set(round_.rows.tolist()) == set(rows):
            before = round_.probability / history.frames[round_.frame].d[round_.rows]
            if np.allclose(before, chances.of_row[round_.rows], rtol=ROUNDING, atol=0):
                return
    earlier = np.unique(np.array([draw.row for draw in snapshot.draws], np.intp))
    _require_apart(given, sample, earlier, float(chances.of_row[earlier].sum()))
    if fit.weights[sample].max() > 1 + 1e-9:
        raise FewlabelsError(
            f"{given.name}: some of these rows stand for more of the pool in this study's frame "
            f"than in the sample. {NOTHING_RECORDED}\nAdd the sample to a new study, before any "
            "row is drawn."
        )
    _write(file, fit, Draw(sample, np.minimum(fit.weights[sample], 1), 1.0))


def _require_apart(given: GivenLabels, sample: Ints, earlier: Ints, expected: float) -> None:
    """Two rounds that are much the same sample would look like twice the evidence."""
    shared = len(np.intersect1d(sample, earlier))
    if shared > expected + 4 * np.sqrt(expected) + 4 or shared == len(sample) == len(earlier):
        raise FewlabelsError(
            f"{given.name}: {shared:,} of these rows are in an earlier sample of this study, more "
            f"than two separate draws would share. {NOTHING_RECORDED}\nIf the sample has grown or "
            "its probabilities were wrong, give it to a new study."
        )


def _write(file: StudyFile, fit: Fit, draw: Draw) -> None:
    database, frame = file.database, file.n_frames - 1
    for view in file.questions():
        number = designs.write_fit(view.database, fit, frame, events.last_event(database))
    keys = [row_key(file.settings.code, row) for row in draw.rows.tolist()]
    draws.write_round(database, frame, number, draw, keys, is_random_sample=True)
