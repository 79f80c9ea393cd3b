"""Choosing the rows that a judge sees."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fewlabels.errors import FewlabelsError
from fewlabels.inference.design import for_one_draw
from fewlabels.inference.drawing import Wave, draw_wave, probability_scale, reached_chances
from fewlabels.methods.threads import one_blas_thread
from fewlabels.records import Bools, Fit, Floats, Ints
from fewlabels.snapshot.targets import study_method, study_task
from fewlabels.store.phases import (
    Verdict,
    last_verdict,
    read_judge_waves,
    read_verdicts,
    write_judge_wave,
)
from fewlabels.study.file import StudyFile
from fewlabels.study.streams import JUDGE_STREAM
from fewlabels.values.arguments import whole_number
from fewlabels.values.text import find_name, quoted

TEACHING = 0.25  # of a first budget, at most, goes to the rows that people have already
LEAST_TOP_UP = 0.02  # of a row's due, so that one which has had it can still be drawn


def judge_name(file: StudyFile, name: str) -> str:
    """As the study already spells it. Refuses a study that has no use for a judge."""
    if not study_method(file).uses_verdicts:
        raise FewlabelsError(
            f'The method "{file.settings.method}" makes no use of verdicts. Make the study with '
            'the method "auto".'
        )
    if not isinstance(name, str) or not name.strip():
        raise FewlabelsError(f'A judge\'s name is a text, such as "llm", not {name!r}.')
    if taken := find_name(name.strip(), file.model_names):
        raise FewlabelsError(
            f"The study already has a model or judge called {quoted(taken)}. Give this judge "
            "another name with name= (--name)."
        )
    return find_name(name.strip(), list(_said(file))) or name.strip()


def rows_for_judge(
    file: StudyFile, name: str, budget: int | None, dry_run: bool = False
) -> list[int]:
    """Up to `budget` rows that this judge has not answered: first those drawn before, then new.

    With no budget, nothing is drawn. Rows whose call failed come last, as they may fail again.
    """
    budget = None if budget is None else whole_number(budget, "budget")
    while True:
        waves = read_judge_waves(file.database, n_rows := file.n_rows)
        if budget is None and not waves:
            raise FewlabelsError("Say on how many rows to run the judge, with budget= (--budget).")
        answered = np.isin(np.arange(n_rows), [one.row for one in _said(file).get(name, ())])
        waiting, failed = _unanswered(waves, answered)
        short = (budget or 0) - len(waiting) - len(failed)
        wave = _draw(file, waves, short) if short > 0 else None  # slow, so before the lock
        if wave is None or dry_run or write_judge_wave(file.database, wave, len(waves)):
            return [*waiting, *([] if wave is None else wave.queue.tolist()), *failed][:budget]


def _said(file: StudyFile) -> dict[str, list[Verdict]]:
    return read_verdicts(file.database, last_verdict(file.database))


def _unanswered(waves: list[Wave], answered: Bools) -> tuple[list[int], list[int]]:
    """Those that the judge has not come to, and those that it has passed."""
    waiting, passed = [], []
    for wave, reached in zip(waves, reached_chances(waves, answered)[1], strict=True):
        waiting += wave.queue[len(reached) :].tolist()
        passed += reached[~answered[reached]].tolist()
    return waiting, passed


def _draw(file: StudyFile, waves: list[Wave], size: int) -> Wave | None:
    rng = np.random.default_rng([file.settings.rng, JUDGE_STREAM, len(waves)])
    available, undrawn = file.frame().d > 0, np.ones(file.n_rows)
    inside = available.copy()
    for wave in waves:
        available[wave.queue], undrawn = False, undrawn * (1 - wave.chance)
    if not available.any():
        return None
    if size >= available.sum():
        return Wave(inside * 1.0, rng.permutation(np.flatnonzero(available)))
    chance, teaching = np.zeros(file.n_rows), np.empty(0, np.intp)
    if not waves:
        # Later, which rows have a label goes with which were judged, and must not set a chance.
        labeled = _with_people(file, inside)
        available[labeled] = inside[labeled] = False
        n_teaching = max(math.ceil(TEACHING * size), size - int(available.sum()))
        teaching = rng.permutation(labeled)[:n_teaching]
        chance[labeled], size = len(teaching) / max(len(labeled), 1), size - len(teaching)
    if not size:
        return Wave(chance, teaching)
    fit = _design(file, rng)
    weights = _top_up(fit.weights, undrawn, inside, size)
    wave = draw_wave(weights, available, size, fit.order, rng)
    return Wave(chance + wave.chance, rng.permutation(np.append(teaching, wave.queue)))


def _with_people(file: StudyFile, inside: Bools) -> Ints:
    """Rows that have a label or will soon. Their verdicts show what the judge is worth."""
    snapshot = file.snapshot()
    rows: Ints = np.union1d(
        snapshot.replay.labels().rows, np.fromiter((d.row for d in snapshot.draws), int)
    )
    return rows[inside[rows]]


def _design(file: StudyFile, rng: np.random.Generator) -> Fit:
    """Where labels would go without any verdict, since a verdict is worth most there too."""
    fits = []
    for view in file.questions():
        snapshot = view.snapshot()
        task = replace(study_task(snapshot), verdicts=None, cost=None)
        with one_blas_thread():
            fits.append(study_method(view).fit(task, snapshot.replay.labels(), None, rng))
    return for_one_draw(fits)[0]


def _top_up(weights: Floats, undrawn: Floats, inside: Bools, size: int) -> Floats:
    """Those that bring each row's chance over all waves close to what one draw would give it."""
    n_rows = round(float((1 - undrawn)[inside].sum())) + size
    due = np.minimum(1, probability_scale(weights[inside], n_rows) * weights) * inside
    lacking: Floats = np.maximum(due - (1 - undrawn), LEAST_TOP_UP * due) / undrawn.clip(1e-9)
    return lacking
