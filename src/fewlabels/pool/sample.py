"""From a pool or an index to a study's first frame."""

from __future__ import annotations

from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.pool.index.frames import sample_index
from fewlabels.pool.index.sources import open_index
from fewlabels.pool.request import PoolRequest, PoolSample
from fewlabels.pool.sampling.first_frame import scan_pool
from fewlabels.pool.sampling.groups import scan_groups


def sample_pool(source: Any, request: PoolRequest) -> PoolSample:
    index = open_index(source, request.id)
    if request.group is None:
        return scan_pool(source, request) if index is None else sample_index(index, request)
    if index is not None:
        raise FewlabelsError(
            f"{index.name} is an index, which gives single rows and not whole groups. Start from "
            "the pool itself."
        )
    return scan_groups(source, request)
