"""The label types, by the names under which studies store them."""

from fewlabels.errors import FewlabelsError
from fewlabels.questions.base import LabelType
from fewlabels.questions.classes import Classes
from fewlabels.questions.lists.groups import Groups
from fewlabels.questions.lists.spans import Spans
from fewlabels.questions.lists.tags import Tags
from fewlabels.questions.numbers import Numbers
from fewlabels.questions.preference import Preference
from fewlabels.questions.scale import Scale
from fewlabels.questions.text import Text

LABEL_TYPES: dict[str, type[LabelType]] = {
    kind.name: kind for kind in (Classes, Numbers, Scale, Preference, Tags, Spans, Groups, Text)
}


def register_label_type(label_type: type[LabelType]) -> None:
    """Make it known by its name, in this process."""
    if LABEL_TYPES.setdefault(label_type.name, label_type) is not label_type:
        raise FewlabelsError(f'There is a label type "{label_type.name}" already. Rename yours.')


def find_label_type(name: object) -> type[LabelType]:
    if not isinstance(name, str) or name not in LABEL_TYPES:
        raise FewlabelsError(
            f"{name!r} is not a label type. Choose from: {', '.join(LABEL_TYPES)}."
        )
    return LABEL_TYPES[name]
