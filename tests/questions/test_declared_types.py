"""`label_type=` names any type, and gives the study that would have been inferred."""

import pyarrow as pa
import pytest

import fewlabels as fl
from tests.pools import binary_pool, paired_pool, rated_pool, regression_pool

CLASSES, NUMBERS, RATED, PAIRED = (
    make(40)[0] for make in (binary_pool, regression_pool, rated_pool, paired_pool)
)


@pytest.mark.parametrize(
    ("name", "pool", "options", "metric"),
    [
        ("classes", CLASSES, {}, "accuracy"),
        ("classes", RATED, {"judge": "fair"}, "prevalence"),
        ("numbers", NUMBERS, {}, "mae"),
        ("numbers", RATED, {"judge": "fair"}, "mean"),
        ("scale", RATED, {"judge": "fair", "scale": (1, 5)}, "mean"),
        ("preference", PAIRED, {"judge": "winner", "pair": ("left", "right")}, "win_rate"),
        ("groups", CLASSES, {"group": "group"}, "accuracy"),
        ("tags", pa.table({"prediction": ["a;b", "b", ""]}), {}, "accuracy"),
    ],
)
def test_each_type_can_be_declared(name, pool, options, metric):
    study = fl.create_study(None, pool, label_type=name, rng=0, **options)
    for one in (study, fl.create_study(None, pool, like=study)):
        assert (one._file.label_type.name, *one.status().metrics) == (name, metric)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_type": "words"}, "Choose from: classes, numbers"),
        ({"label_type": "scale"}, "needs scale="),
        ({"label_type": "preference"}, "needs pair="),
        ({"label_type": "groups"}, "needs group="),
        ({"label_type": "classes", "scale": (0, 1)}, "takes no scale="),
        ({"label_type": "classes", "metric": "mae"}, "mae does not apply"),
        ({"label_type": "numbers", "metric": "accuracy"}, "accuracy does not apply"),
    ],
)
def test_a_type_that_contradicts_the_other_arguments_is_refused(options, message):
    with pytest.raises(fl.FewlabelsError, match=message):
        fl.create_study(None, CLASSES, **options)


def test_lists_with_a_metric_of_classes_are_still_read_as_tags():
    pool = pa.table({"prediction": [["a", "b"], ["b"], []]})
    with pytest.raises(fl.FewlabelsError, match="does not apply to a study of tags"):
        fl.create_study(None, pool, metric="balanced_accuracy")
