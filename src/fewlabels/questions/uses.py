"""Arguments and analyses that have no meaning for some labels, each with its refusal.

A label type lists those that are `unfit` for it. In a refusal, {kind} is its `study_kind`.
"""

from typing import Literal

Use = Literal[
    # Arguments of `create_study`
    "classes",
    "group",
    "hint",
    "judge",
    "score",
    "threshold",
    # What is asked of a study
    "calibration",
    "errors",
    "judge's agreement",
    "own metric",
    "passes",
    "review",
    "score kind",
    "thresholds",
    "weak slices",
    # Ways to come by rows and labels
    "labels with no ids",
    "no model",
    "outside rows",
    "rows past the frame",
    "strata past the frame",
    "suggestions",
]
Refusals = dict[Use, str]


def takes_no(**remedies: str) -> Refusals:
    return {
        name: f"This is {{kind}}, which takes no {name}= (--{name}). {remedy}"  # type: ignore[misc]
        for name, remedy in remedies.items()
    }


def _needs_one(what: str, remedy: str = "") -> str:
    return f"{what} needs one class or number a row, and this is {{kind}}. {remedy}".strip()


_FURTHER = "Name that column as a further prediction."

NEED_CLASSES: Refusals = {
    **takes_no(threshold="Leave it out.", classes="Leave it out."),
    "calibration": "Calibration is about probabilities of classes, and this is {kind}.",
}
NEED_ONE_NUMBER: Refusals = {
    **takes_no(judge=_FURTHER, hint=_FURTHER),
    "group": _needs_one("A study of groups", "Leave out group= (--group)."),
    "calibration": _needs_one("A calibration table"),
    "own metric": _needs_one("A metric of your own", "Give a metric's name."),
    "passes": _needs_one("passes", "Such an answer passes where the prediction is right."),
    "review": _needs_one("A review", "Have the expert label a study of their own."),
    "score kind": _needs_one("A kind of score"),
    "thresholds": _needs_one("A threshold"),
    "weak slices": _needs_one("The search", "Use `estimate --by COLUMN --worst-first`."),
    "suggestions": "{place}: these answers from Prodigy are not whole labels of {kind}. "
    '{nothing}\nPut each row\'s list under "label", and leave out "answer".',
}
NEED_SINGLE_ROWS: Refusals = {
    **takes_no(score="Leave it out."),
    "errors": _needs_one("A list of errors", "`labels` gives every labeled row."),
    "judge's agreement": "A judge's agreement is not measured in {kind}.",
    "labels with no ids": "{place} needs an id column.",
    "outside rows": "{place}: {cause}. {nothing}\nCorrect it, or leave the row out.",
    "rows past the frame": '{place}: id "{id}" is not in a group of the frame. {nothing}\n'
    "Such groups join it only with labels= (--labels), when a study is made.",
    "strata past the frame": "This study has only a sample of its groups, and cannot count the "
    "strata. Give each row's probability too, with probability= (--probability).",
}
