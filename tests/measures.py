"""Measures and tasks straight from arrays, with no study."""

import numpy as np

from fewlabels.metrics import registry
from fewlabels.metrics.measure import Binding
from fewlabels.metrics.options import options_in
from fewlabels.questions.classes import Classes
from fewlabels.questions.numbers import Numbers


def label_type(n_classes):
    return Classes(tuple(range(n_classes))) if n_classes else Numbers()


def bind(name, outputs, n_classes, positive=None, beta=None, weight=None, **options):
    weight = np.ones(len(outputs.prediction)) if weight is None else weight
    binding = Binding(label_type(n_classes), outputs, weight, positive)
    metric = registry.find_metric(name).given(options_in({"beta": beta, **options}))
    return registry.bind(metric, binding)
