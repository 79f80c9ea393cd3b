"""Errors that a user can mend. Each message names the place, the cause and the remedy."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

NOTHING_RECORDED = "Nothing was recorded."


class FewlabelsError(Exception):
    """Bad usage or input. Whatever raised it left the study as it was."""


class OutOfReach(FewlabelsError):
    """What a study was made from is gone, as against changed or damaged."""


class UnclearContent(FewlabelsError):
    """Only the owner can say which of some texts labelers should see."""

    def __init__(
        self, message: str, sure: Sequence[str] = (), unclear: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.sure, self.unclear = sure, unclear or {}  # the latter with a cell of each


@contextmanager
def about_question(name: str | None) -> Iterator[None]:
    """Names the question in an error, if it has a name."""
    try:
        yield
    except FewlabelsError as error:
        if name is not None:
            error.args = (f'Question "{name}": {error}',)
        raise
