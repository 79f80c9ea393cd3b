"""Katariya et al.'s loop, with strata from sequential projection hashing."""

from __future__ import annotations

from dataclasses import dataclass

from fewlabels.methods.papers.hashing import sequential_projection
from fewlabels.methods.papers.stratified.hashed import Hashed


@dataclass(frozen=True)
class SequentialProjection(Hashed):
    learn_planes = staticmethod(sequential_projection.learn)
