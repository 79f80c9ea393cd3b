"""Folders whose files are not simply the rows: a log says which of them count.

Their files are sound Parquet, so only the log's name can stop deleted rows from being read.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import PurePosixPath

import pyarrow.fs as pafs

from fewlabels.errors import FewlabelsError

DELTA_LOG = "_delta_log"

_LOGS = (DELTA_LOG, ".hoodie", "_spark_metadata", "metadata", "snapshot", "_versions")
_EXPORT = "Export its rows as Parquet; in Python, an Arrow stream of them will do too."
_WHOLE = "Give the table's own folder, whole and unpacked."
# A path that gives the format away, the format, and the remedy.
_MARKERS = (
    (DELTA_LOG, "a Delta Lake table", _WHOLE),
    (r"metadata/[^/]*\.metadata\.json(\.gz)?", "an Apache Iceberg table", _EXPORT),
    (r"\.hoodie", "an Apache Hudi table", _EXPORT),
    (r"snapshot/snapshot-[0-9]+", "an Apache Paimon table", _EXPORT),
    (r"_versions/[0-9]+\.manifest", "a Lance table", _EXPORT),
    (r"(delete_)?delta_[0-9]{7}_[0-9]{7}(_[0-9]+)?", "a transactional table of Hive", _EXPORT),
    ("_spark_metadata", "the output of a Spark stream", _EXPORT),
    (r"ducklake-[0-9a-f-]{36}(-delete)?\.parquet", "a DuckLake table", _EXPORT),
)
_ANY_MARKER = re.compile(rf"(?:^|/)(?:{'|'.join(marker for marker, _, _ in _MARKERS)})(?:/|$)")


def refuse_tables(paths: Iterable[str], name: str) -> None:
    for path in filter(_ANY_MARKER.search, paths):
        kind, remedy = next(rest for marker, *rest in _MARKERS if re.search(marker, path))
        raise FewlabelsError(
            f"{name}: there are files of {kind} here (see {path}). Read as plain files, they "
            f"would include rows that have been deleted, replaced or never committed. {remedy}"
        )


def refuse_part_of_table(filesystem: pafs.FileSystem, folder: str, name: str) -> None:
    """A partition's folder, or Iceberg's "data", lies below what tells the format."""
    roots = [PurePosixPath(folder)]
    while "=" in roots[-1].name or roots[-1].name == "data":
        roots.append(roots[-1].parent)
    for root in roots:
        refuse_logs(filesystem, str(root), _LOGS, name)


def refuse_logs(filesystem: pafs.FileSystem, root: str, names: Collection[str], name: str) -> None:
    """Looks into those of a folder's `names` where a table would keep its log."""
    for below in (below for below in _LOGS if below in names):
        with suppress(OSError):  # one may be allowed to read the data alone
            found = filesystem.get_file_info(pafs.FileSelector(f"{root}/{below}", True))
            refuse_tables([f"{below}/{info.base_name}" for info in found], name)
