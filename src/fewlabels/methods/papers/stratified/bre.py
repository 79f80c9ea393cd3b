"""Katariya et al.'s loop, with strata from binary reconstructive embedding."""

from __future__ import annotations

from dataclasses import dataclass

from fewlabels.methods.papers.hashing import reconstruction
from fewlabels.methods.papers.stratified.hashed import Hashed


@dataclass(frozen=True)
class BinaryReconstruction(Hashed):
    learn_planes = staticmethod(reconstruction.learn)
