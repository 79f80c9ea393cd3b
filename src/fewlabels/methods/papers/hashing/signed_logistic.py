"""Signed logistic hashing: Katariya et al., Algorithm 2."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fewlabels.methods.papers.hashing.codes import centred_in_groups, code_of, stratification_error
from fewlabels.methods.papers.linear_fit import (
    Loss,
    fit_plane,
    logistic_loss,
    penalty,
    project,
    squared_loss,
)
from fewlabels.methods.papers.row_accuracy import is_binary
from fewlabels.records import Floats, Ints

_GROUPS_TRIED = 3  # the paper's m
_RIDGE = 100.0  # strong, as only the hyperplane's direction matters and errors are few
_MOST_SWEEPS = 10
_MOST_SIGN_STEPS = 10


class Bisection(NamedTuple):
    """What one hyperplane is asked to separate, before any group's sign is flipped."""

    targets: Floats
    weights: Floats
    loss: Loss


def learn(x: Floats, values: Floats, bits: int, rng: np.random.Generator) -> Floats:
    planes = hierarchical_start(x, values, bits)
    sides = np.stack([project(x, plane) > 0 for plane in planes], axis=1)
    best, least_error = planes.copy(), stratification_error(values, code_of(sides))
    for _ in range(_MOST_SWEEPS):
        error_before = least_error
        for bit in range(bits):
            groups = code_of(np.delete(sides, bit, axis=1))
            *_, (planes[bit], _) = sign_flipping_steps(x, values, groups, planes[bit])
            sides[:, bit] = project(x, planes[bit]) > 0
            # A step lowers the bound of Theorem 4.1, not always the error itself.
            if (error := stratification_error(values, code_of(sides))) < least_error:
                best, least_error = planes.copy(), error
        if least_error == error_before:
            break
    return best


def hierarchical_start(x: Floats, values: Floats, bits: int) -> Floats:
    """Each hyperplane is fitted to one of the largest groups that the earlier ones leave."""
    planes = np.zeros((bits, x.shape[1] + 1))
    groups: Ints = np.zeros(len(x), np.intp)
    for bit in range(bits):
        mixed = [group for group in np.unique(groups) if np.ptp(values[groups == group]) > 0]
        sizes = np.bincount(groups)
        least_error, best_split = np.inf, groups
        for group in sorted(mixed, key=lambda group: -sizes[group])[:_GROUPS_TRIED]:
            inside = groups == group
            plane = fit_plane(x[inside], *bisection(values[inside], groups[inside]), _RIDGE)
            split = groups + ((project(x, plane) > 0) << bit)
            if (error := stratification_error(values, split)) < least_error:
                planes[bit], least_error, best_split = plane, error, split
        groups = best_split
    return planes


def sign_flipping_steps(
    x: Floats, values: Floats, groups: Ints, plane: Floats
) -> Iterator[tuple[Floats, float]]:
    """The inner loop: the hyperplane and the regularised Eq. 11 after each step."""
    targets, weights, loss = bisection(values, groups)
    signs = np.ones(groups.max() + 1)
    for _ in range(_MOST_SIGN_STEPS):
        plane = fit_plane(x, signs[groups] * targets, weights, loss, _RIDGE, start=plane)
        projected = project(x, plane)
        # With the fit's own weights, or the objective need not fall.
        kept, flipped = (
            np.bincount(groups, weights * loss(sign * signs[groups] * targets, projected)[0])
            for sign in (1, -1)
        )
        yield plane, float(np.minimum(kept, flipped).sum()) + penalty(plane, _RIDGE)
        if not (flipped < kept).any():
            return
        signs[flipped < kept] *= -1


def bisection(values: Floats, groups: Ints) -> Bisection:
    if is_binary(values):
        return Bisection(2 * values - 1, boosting_weights(values, groups), logistic_loss)
    centred = centred_in_groups(values, groups)
    return Bisection(centred / (centred.std() or 1.0), np.ones(len(values)), squared_loss)


def boosting_weights(values: Floats, groups: Ints) -> Floats:
    """(1 - e) / e for the rows in their group's minority, whose share is e, and 1 for the rest."""
    cells = 2 * groups + values.astype(np.intp)
    alike = np.bincount(cells)[cells]
    weights: Floats = np.maximum((np.bincount(groups)[groups] - alike) / alike, 1.0)
    return weights
