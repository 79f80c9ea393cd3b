"""The strata command."""

from __future__ import annotations

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.output import print_json, print_table, say

_LEGEND = """
The means are of the held-out labels, which did not make the strata. They include seed labels and
share their bias. A feature's figure is its shift from the pool's mean, in standard deviations."""


def strata(study: options.StudyFile, json: options.Json = False) -> None:
    """Show a stratified method's strata, and what sets each apart."""
    with fl.load_study(study) as opened:
        rows = opened.strata().to_pylist()
    if json:
        print_json(rows)
    else:
        print_table(rows)
        say(_LEGEND)
