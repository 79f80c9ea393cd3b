"""Errors that a user can mend. Each message names the place, the cause and the remedy."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager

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
def explained(before: str = "", after: str = "") -> Iterator[None]:
    """Adds to an error what only the caller knows."""
    try:
        yield
    except FewlabelsError as error:
        error.args = (f"{before}{error}{after}",)
        raise


def about_question(name: str | None) -> AbstractContextManager[None]:
    return explained("" if name is None else f'Question "{name}": ')
