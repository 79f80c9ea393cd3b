"""Reading the address that a study has stored, which whoever made the file has chosen."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fewlabels.errors import OutOfReach

if TYPE_CHECKING:  # the command line imports this module before it needs the library
    from fewlabels.origin import Origin
    from fewlabels.study.file import StudyFile

_gates: list[Callable[[Origin], bool]] = []


@contextmanager
def asking_first(gate: Callable[[Origin], bool]) -> Iterator[None]:
    """Within the block, any study asks `gate` before it first reads its stored address."""
    _gates.append(gate)
    try:
        yield
    finally:
        _gates.remove(gate)


def may_read_pool(file: StudyFile) -> bool:
    if file.reads_pool is None:
        origin = file.settings.origin
        file.reads_pool = origin.source is not None and all(gate(origin) for gate in _gates)
    return file.reads_pool


def pool_to_read(file: StudyFile) -> Any:
    """The pool or index itself while it is at hand, or else its address."""
    origin = file.settings.origin
    if file.pool is not None:
        return file.pool
    if origin.source is None:
        raise OutOfReach(f"The {origin.noun} was in the memory of the process that made the study.")
    if not may_read_pool(file):
        raise OutOfReach(f"Reading the {origin.noun} at its stored address is off.")
    return origin.source
