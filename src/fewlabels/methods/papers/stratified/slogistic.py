"""Katariya et al.'s loop, with strata from their signed logistic hashing."""

from __future__ import annotations

from dataclasses import dataclass

from fewlabels.methods.papers.hashing import signed_logistic
from fewlabels.methods.papers.stratified.hashed import Hashed


@dataclass(frozen=True)
class SignedLogistic(Hashed):
    # Count new strata on the whole pool, not the frame. study/fresh_rows.py does the counting.
    full_scan: bool = False

    learn_planes = staticmethod(signed_logistic.learn)
