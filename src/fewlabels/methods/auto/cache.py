"""Keeping what is derived from a task's rows, for as long as they stay the same."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from fewlabels import records
from fewlabels.methods.base import Task

T = TypeVar("T")


def cached(task: Task, build: Callable[[Task], T]) -> T:
    """`build(task)`, made again only when rows, classes, models or the hint have changed."""
    columns = [task.hint, *(c for m in task.models for c in (m.prediction, m.score, m.has_verdict))]
    checksums = [None if c is None else zlib.crc32(np.ascontiguousarray(c).data) for c in columns]
    stamp = (task.n_rows, task.n_classes, checksums)
    name = f"{build.__module__}.{build.__qualname__}"
    return records.cached(task.cache, name, stamp, lambda: build(task))
