"""What a study remembers of its pool, to find it and to know it again."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from fewlabels.errors import FewlabelsError
from fewlabels.pool.sampling.strata import Strata
from fewlabels.pool.sampling.survey import Keys
from fewlabels.pool.sources.files import absolute_name
from fewlabels.pool.sources.parts import Pool


def describe_origin(
    source: Any,
    pool: Pool,
    signatures: Mapping[str, int],
    keys: Keys,
    strata: Strata | None,
    decimal: str | None,
) -> dict[str, Any]:
    return {
        "kind": "scan",
        "source": absolute_name(source) if isinstance(source, str | os.PathLike) else None,
        "n_rows": pool.n_rows,
        "files": _describe_files(pool, signatures),
        "keys": keys.to_json(),
        "strata": strata and strata.to_json(),
        "decimal": decimal,
    }


def _describe_files(pool: Pool, signatures: Mapping[str, int]) -> list[dict[str, Any]]:
    files: dict[str, dict[str, Any]] = {}
    for part in pool.parts:
        name, size = PurePosixPath(part.name).name, part.file and part.file.size
        entry = {"name": name, "bytes": size, "rows": 0, "signature": f"{signatures[part.name]:x}"}
        files.setdefault(part.name, entry)["rows"] += part.n_rows
    return list(files.values())


def changed(name: str, cause: str) -> FewlabelsError:
    return FewlabelsError(
        f"{name}: this is not the pool that the study was made from: {cause}. "
        "Give the original with pool= (--pool), or start a new study."
    )


def check_unchanged(origin: Mapping[str, Any], pool: Pool, signatures: Mapping[str, int]) -> None:
    before, now = origin["files"], _describe_files(pool, signatures)
    if len(before) != len(now):
        odd = {file["name"] for file in before} ^ {file["name"] for file in now}
        example = f" (see {min(odd)})" if odd else ""
        raise changed(pool.name, f"it had {len(before)} files and has {len(now)}{example}")
    for name, old, new in zip(signatures, before, now, strict=True):
        if old["rows"] != new["rows"]:
            raise changed(name, f"it had {old['rows']:,} rows and has {new['rows']:,}")
        if old["signature"] != new["signature"]:
            raise changed(name, "its ids, predictions or scores differ")
        if old["name"] == new["name"] and old["bytes"] != new["bytes"]:
            raise changed(name, f"it had {old['bytes']:,} bytes and has {new['bytes']:,}")


class OutOfReach(FewlabelsError):
    """What a study was made from is gone, as against changed or damaged."""
