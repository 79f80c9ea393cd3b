import ast
import pickle

import pytest

import fewlabels as fl
from tests.pools import answer, binary_pool

POOL, TRUTH = binary_pool(200)


def test_answers_that_cannot_be_recorded_come_with_the_error(tmp_path):
    study = fl.create_study(tmp_path / "s.study", POOL, method="random", rng=0)

    def labeler(rows):
        study.close()
        return TRUTH[rows["id"].to_numpy()]

    with pytest.raises(fl.FewlabelsError, match="closed") as failure:
        study.run(labeler, budget=5)
    ids, labels = zip(*ast.literal_eval(failure.value.__notes__[0].partition(": ")[2]), strict=True)
    assert list(labels) == TRUTH[list(ids)].tolist()
    assert fl.load_study(tmp_path / "s.study").tell(ids, labels).new == 5


def test_a_labeler_that_is_no_function_is_refused_before_rows_are_drawn():
    study = fl.create_study(None, POOL)
    with pytest.raises(fl.FewlabelsError, match="must be a function, not a ndarray"):
        study.run(TRUTH, budget=5)
    assert study.status().n_rounds == 0


def test_a_pickled_study_is_the_same_file(tmp_path):
    study = fl.create_study(tmp_path / "s.study", POOL, method="random")
    answer(pickle.loads(pickle.dumps(study)), TRUTH, 7)
    assert study.status().n_labels == 7
    with pytest.raises(fl.FewlabelsError, match="in memory"):
        pickle.dumps(fl.create_study(None, POOL))
