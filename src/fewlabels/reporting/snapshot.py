"""A copy of a study, so that all figures are of one moment and labelers need not wait for them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fewlabels.study.study import Study, load_study


@contextmanager
def snapshot(study: Study) -> Iterator[Study]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "snapshot.study")
        study._file.database.query("VACUUM INTO ?", str(path))
        with load_study(path) as copy:
            yield copy
