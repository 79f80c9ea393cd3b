"""The agreement command."""

from __future__ import annotations

import fewlabels as fl
from fewlabels.cli import options
from fewlabels.cli.output import print_json, say


def agreement(
    study: options.StudyFile,
    confidence_level: options.ConfidenceLevel = 0.95,
    json: options.Json = False,
) -> None:
    """Show how far labelers agree, each one's record, and what they confuse."""
    from fewlabels.analysis.agreement import agreement_data

    with fl.load_study(study) as opened:
        result = opened.agreement(confidence_level=confidence_level)
    if json:
        print_json(agreement_data(result))
    else:
        say(result)
