"""Frames, fits and corrections: what each round was drawn from, and what it subtracts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewlabels.records import OUTSIDE, Beliefs, Fit, Frame, Ints, Phase
from fewlabels.store.blobs import Arrays, unpack_arrays
from fewlabels.store.database import Database
from fewlabels.store.parts import count_parts, with_parts

_STATE, _PHASE = "state.", "phase."
# The method's, the latest first. A random sample that the user brought has a fit for form's sake.
_OWN_FITS = (
    "FROM fit WHERE question = 0 AND NOT is_cut "
    "AND number NOT IN (SELECT fit FROM round WHERE vouched) ORDER BY number DESC"
)


class FitHeader(NamedTuple):
    number: int
    frame: int
    last_event: int
    last_verdict: int
    n_parts: int  # that had been added


_HEADER = ", ".join(FitHeader._fields)


def count_frames(database: Database) -> int:
    return database.last("frame", -1) + 1


def write_frame(database: Database, frame: Frame) -> None:
    arrays = {"stratum": frame.stratum.astype(np.int32), "sizes": frame.sizes, "d": frame.d}
    database.insert("frame", count_frames(database), frame.sample, arrays)


def read_frame(database: Database, number: int, n_rows: int) -> Frame:
    [(sample, blob)] = database.query("SELECT sample, arrays FROM frame WHERE number = ?", number)
    arrays = unpack_arrays(blob)
    stratum, d = _padded(arrays["stratum"], n_rows, OUTSIDE), _padded(arrays["d"], n_rows)
    return with_parts(database, Frame(stratum, arrays["sizes"], d, sample), len(arrays["d"]))


def read_fit_headers(database: Database) -> list[FitHeader]:
    return [FitHeader(*row) for row in database.query(f"SELECT {_HEADER} {_OWN_FITS}")]


def latest_fit(database: Database) -> FitHeader | None:
    rows = database.query(f"SELECT {_HEADER} {_OWN_FITS} LIMIT 1")
    return FitHeader(*rows[0]) if rows else None


def is_of_every_row(database: Database, fit: FitHeader) -> bool:
    """Whether a round may be drawn from it."""
    return (fit.frame, fit.n_parts) == (count_frames(database) - 1, count_parts(database))


def write_fit(
    database: Database,
    fit: Fit,
    frame: int,
    last_event: int,
    last_verdict: int = 0,
    n_parts: int = 0,
) -> int:
    """Rounds are drawn from the fit as read back, so the rounding here costs no exactness.

    Write one for each of the study's questions, in one transaction: they share their number.
    """
    number = database.last(f"fit WHERE question = {database.question}", -1) + 1
    arrays: Arrays = {
        **_belief_arrays(fit.beliefs),
        "weights": fit.weights.astype(np.float32),
        **{_STATE + name: array for name, array in fit.state.items()},
    }
    if fit.order is not None:
        arrays["order"] = fit.order
    if fit.rows is not None:
        runs = np.split(fit.rows, np.flatnonzero(np.diff(fit.rows) > 1) + 1)
        arrays["runs"] = np.array([(run[0], run[-1] + 1) for run in runs])
    if (phase := fit.phase) is not None:
        own = {"chance": phase.chance, "factor": phase.factor, "stratum": phase.stratum}
        own |= {"share": np.array([phase.share]), **_belief_arrays(phase.before)}
        arrays |= {_PHASE + name: array for name, array in own.items()}
    as_of = last_verdict, n_parts, fit.rows is not None
    database.insert(
        "fit", number, database.question, frame, last_event, fit.emphasis, arrays, *as_of
    )
    # Another process may be reading one of the last few.
    database.query(
        "DELETE FROM fit WHERE number NOT IN (SELECT fit FROM round) AND number != ? "
        f"AND number NOT IN (SELECT number {_OWN_FITS} LIMIT 3)",
        number,
    )
    return number


def read_fit(database: Database, number: int) -> Fit:
    query = "SELECT emphasis, arrays FROM fit WHERE number = ? AND question = ?"
    [(emphasis, blob)] = database.query(query, number, database.question)
    arrays = unpack_arrays(blob)
    state, own = (
        {name[len(start) :]: v for name, v in arrays.items() if name.startswith(start)}
        for start in (_STATE, _PHASE)
    )
    fit = Fit(_beliefs_from(arrays), arrays["weights"], emphasis, state, arrays.get("order"))
    if "runs" in arrays:
        fit = replace(fit, rows=np.concatenate([np.arange(*run) for run in arrays["runs"]]))
    if not own:
        return fit
    before, share = _beliefs_from(own), float(own["share"][0])
    return replace(fit, phase=Phase(own["chance"], own["factor"], own["stratum"], before, share))


def _belief_arrays(beliefs: Beliefs) -> Arrays:
    return {"labels": beliefs.labels, "probability": beliefs.probability.astype(np.float16)}


def _beliefs_from(arrays: Arrays) -> Beliefs:
    return Beliefs(arrays["labels"], _HALF_FLOATS[arrays["probability"].view(np.uint16)])


# A look-up is several times faster than NumPy's cast.
with np.errstate(invalid="ignore"):
    _HALF_FLOATS = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


@dataclass(frozen=True)
class StoredFits:
    """Loads a fit by its number, for every row of the study."""

    own: Callable[[int], Fit]  # as it is stored
    n_rows: int

    def __call__(self, number: int) -> Fit:
        return widened(self.own(number), self.n_rows)


def widened(fit: Fit, n_rows: int) -> Fit:
    """The fit, with no beliefs and no weight for the rows that it is not about."""
    rows = fit.rows
    beliefs = widened_beliefs(fit.beliefs, n_rows, rows)
    order = None if fit.order is None else _padded(fit.order, n_rows, 0, rows)
    if (phase := fit.phase) is not None and len(phase.chance) != n_rows:
        chance, factor = (_padded(array, n_rows, 1, rows) for array in (phase.chance, phase.factor))
        before = widened_beliefs(phase.before, n_rows, rows)
        phase = Phase(chance, factor, _padded(phase.stratum, n_rows, 0, rows), before, phase.share)
    weights = _padded(fit.weights, n_rows, 0, rows)
    return replace(fit, beliefs=beliefs, weights=weights, order=order, phase=phase, rows=None)


def widened_beliefs(beliefs: Beliefs, n_rows: int, rows: Ints | None = None) -> Beliefs:
    is_shared = beliefs.labels.shape[1] == 1
    labels = beliefs.labels if is_shared else _padded(beliefs.labels, n_rows, 0, rows)
    return Beliefs(labels, _padded(beliefs.probability, n_rows, 0, rows))


def _padded(
    array: NDArray[Any], n_rows: int, fill: int = 0, rows: Ints | None = None
) -> NDArray[Any]:
    """The array is of these `rows`, or of the first ones."""
    if array.shape[-1] >= n_rows:
        return array[..., :n_rows]
    wide = np.full((*array.shape[:-1], n_rows), fill, array.dtype)
    wide[..., slice(array.shape[-1]) if rows is None else rows] = array
    return wide


class Correction(NamedTuple):
    number: int
    round: int
    last_event: int
    n_answers: int  # of the round, which it learned from


def read_corrections(database: Database) -> list[Correction]:
    """They stand in for a large round's beliefs. Oldest first, and a round's last one holds."""
    query = "SELECT number, round, last_event, n_answers FROM correction WHERE question = ?"
    return sorted(Correction(*row) for row in database.query(query, database.question))


def read_correction(database: Database, number: int) -> Beliefs:
    blob = database.value("SELECT arrays FROM correction WHERE number = ?", number)
    return _beliefs_from(unpack_arrays(blob))


def write_correction(
    database: Database, round_: int, last_event: int, n_answers: int, beliefs: Beliefs
) -> None:
    cells = round_, last_event, n_answers, _belief_arrays(beliefs)
    database.insert("correction", None, database.question, *cells)


def open_rounds(database: Database, fewest: int) -> list[int]:
    """Drawn rounds that may yet get a correction: large ones, with none from all their answers."""
    rows = database.query(
        "SELECT number FROM (SELECT *, (SELECT max(position) + 1 FROM draw WHERE round = number) "
        "AS size FROM round WHERE NOT vouched) AS drawn WHERE size >= ?1 AND 4 * size >= "
        "(SELECT count(*) FROM event WHERE kind != 'seed' AND question = ?2 AND event.number <= "
        "last_event) AND NOT EXISTS (SELECT 1 FROM correction WHERE round = drawn.number AND "
        "n_answers = size AND question = ?2)",
        *(fewest, database.question),
    )
    return [number for (number,) in rows]
