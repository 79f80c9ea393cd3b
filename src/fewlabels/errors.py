"""Errors that a user can mend. Each message names the place, the cause and the remedy."""

NOTHING_RECORDED = "Nothing was recorded."


class FewlabelsError(Exception):
    """Bad usage or input. Whatever raised it left the study as it was."""


class OutOfReach(FewlabelsError):
    """What a study was made from is gone, as against changed or damaged."""
