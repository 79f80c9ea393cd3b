"""From a pool or an index to a study's first frame."""

from __future__ import annotations

from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.pool.index.frames import sample_index
from fewlabels.pool.index.sources import open_index
from fewlabels.pool.request import PoolRequest, PoolSample
from fewlabels.pool.sampling.first_frame import scan_pool


def sample_pool(source: Any, request: PoolRequest) -> PoolSample:
    if (index := open_index(source, request.id)) is not None:
        if request.group is not None:
            raise FewlabelsError(
                f"{index.name} is an index, which gives single rows and not whole groups. Start "
                "from the pool itself."
            )
        return sample_index(index, request)
    return scan_pool(source, request)
