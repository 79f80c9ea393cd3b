"""The page on a demo's pool."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pyarrow as pa

from fewlabels.errors import FewlabelsError
from fewlabels.results import Estimate
from fewlabels.study.create import create_study
from fewlabels.study.study import load_study
from fewlabels.web.server import label


class Trial(NamedTuple):
    name: str
    guidelines: str
    goal: int

    def run(self, pool: pa.Table, kept: Path | None, port: int | None, **options: Any) -> Estimate:
        """In the file `kept`, which may be from an earlier run, or else in one that is deleted."""
        fate = f"Your answers are kept in {kept}."
        if kept is None:
            fate = "This demo's study is deleted when you stop; --study FILE keeps it."
        print(f"Label about {self.goal} of them to find out. {fate}\n")
        with TemporaryDirectory() as folder:
            path = kept.expanduser() if kept else Path(folder, f"{self.name}.study")
            (guidelines := Path(folder, "guidelines.txt")).write_text(self.guidelines)
            with (
                load_study(path) if path.exists() else create_study(path, pool, **options) as study
            ):
                if study.status().n_pool_rows != pool.num_rows:
                    raise FewlabelsError(f"{path} is not this demo's study. Name another file.")
                label(study, port=port, guidelines=guidelines, goal=self.goal)
                return study.estimate()
