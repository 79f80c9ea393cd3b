"""The label types, by the names under which studies store them."""

from fewlabels.labels.base import LabelType
from fewlabels.labels.classes import Classes
from fewlabels.labels.numbers import Numbers

LABEL_TYPES: dict[str, type[LabelType]] = {kind.name: kind for kind in (Classes, Numbers)}
