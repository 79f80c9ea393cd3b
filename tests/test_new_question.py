"""A kind of question, with its metric, needs no change to any file of the package."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from fewlabels.metrics.registry import METRICS
from fewlabels.questions.base import BadLabel, LabelType
from fewlabels.questions.registry import LABEL_TYPES, register_label_type
from fewlabels.records import Compound
from tests.exchange.sheet_tools import fill, read_rows


@dataclass(frozen=True)
class Stretch(LabelType):
    """The seconds of a recording in which something happens, such as "12 to 30"."""

    name = "stretch"
    study_kind = "a study of stretches"
    how_to_type = 'Write it as "12 to 30"'

    def _code(self, label):
        if not (found := re.fullmatch(r"(\d+) to (\d+)", str(label))):
            raise BadLabel(f"{label} is no stretch.", f"{self.how_to_type}.")
        return Compound(tuple(map(int, found.groups())))

    def _label(self, code):
        return "{} to {}".format(*code.content)

    def wrong_labels(self, prediction, positive, error):
        return np.full(len(prediction), Compound((-2, -1)))


@np.vectorize(otypes=[float])
def overlap(first, second):
    starts, ends = zip(first.content, second.content, strict=True)
    return max(min(ends) - max(starts), 0) / (max(ends) - min(starts))


OVERLAP = fl.MeanMetric(
    "overlap",
    fl.Words("overlap", "Intersection over union"),
    lambda measure, rows, labels: overlap(labels, measure.outputs.prediction[rows]),
    highest=1.0,
    direction=1,
)


@pytest.fixture(autouse=True)
def _registered():
    register_label_type(Stretch)
    fl.register_metric(OVERLAP, label_type="stretch")
    yield
    del LABEL_TYPES["stretch"], METRICS["overlap"]


def test_it_works_in_sheets_slices_gates_and_the_report(tmp_path):
    rng = np.random.default_rng(0)
    starts, is_noisy = rng.integers(50, size=500), rng.random(500) < 0.5
    shifts = rng.integers(2 + 10 * is_noisy)
    truth, prediction = ([f"{x} to {x + 10}" for x in at] for at in (starts + shifts, starts))
    wanted = np.maximum(10 - shifts, 0) / (10 + shifts)
    pool = pa.table({"prediction": prediction, "noisy": is_noisy})
    path, sheet = tmp_path / "s.study", tmp_path / "sheet.csv"
    fl.create_study(path, pool, metric="overlap", rng=0).close()
    for _ in range(2):
        fl.ask(path, sheet, 100)
        fill(sheet, ["soon"])
        with pytest.raises(fl.FewlabelsError, match=r"row 2.*soon is no stretch"):
            fl.tell(path, sheet)
        fill(sheet, [truth[int(row[2])] for row in read_rows(sheet)[1:]])
        assert fl.tell(path, sheet).new == 100

    study = fl.load_study(path)
    found = [study.estimate(), *study.estimate_by("noisy")]
    for one, rows in zip(found, (slice(None), ~is_noisy, is_noisy), strict=True):
        assert abs(one.value - wanted[rows].mean()) < 3 * one.std_error < 0.1
        assert one.high - one.low < 0.13
    assert [study.check(at_least=x).verdict for x in (0.5, 0.8)] == ["pass", "fail"]
    fl.report(study, tmp_path / "report.html", by="noisy")
    assert re.search(
        r"Intersection over union.*\d+ to \d+", (tmp_path / "report.html").read_text(), re.S | re.I
    )
