"""Random sequences of calls keep a study's invariants."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import fewlabels as fl
from fewlabels.study.labeling.recording import undo
from tests.pools import binary_pool

N = 60
POOL = binary_pool(N)[0]
LABELS = st.sampled_from([0, 1, "?"])


class StudyMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "a.study")
        self.study = fl.create_study(self.path, POOL, rng=0)
        self.asked, self.answers, self.undone, self.drawn = set(), {}, set(), {}
        self.batches, self.touched = [], set()

    def teardown(self):
        self.study.close()
        self.folder.cleanup()

    @rule(n=st.integers(0, 25))
    def ask(self, n):
        free = set(range(N)) - self.asked - set(self.answers) | self.undone
        rows = self.study.ask(n)
        ids = rows["id"].to_pylist()
        assert min(n, len(free)) <= len(set(ids)) == len(ids) <= n
        # Only a batch that was begun and left comes again.
        begun = [batch for batch in self.batches if batch & self.touched]
        assert set(ids) <= free.union(*begun) - set(self.answers)
        self.batches.append(set(ids))
        assert not {"prediction", "score"} & set(rows.column_names)
        self.asked.update(ids)
        self.undone -= set(ids)

    @invariant()
    def remember_what_was_ever_answered(self):
        self.touched.update(self.answers)

    @precondition(lambda self: self.asked)
    @rule(data=st.data())
    def tell_or_correct(self, data):
        given = data.draw(st.dictionaries(st.sampled_from(sorted(self.asked)), LABELS))
        self.study.tell(list(given), list(given.values()))
        self.answers.update(given)
        self.undone -= set(given)

    @precondition(lambda self: self.asked)
    @rule()
    def cant_tell_the_rest(self):
        rest = sorted(self.asked - set(self.answers))
        self.study.cant_tell(rest)
        self.answers.update(dict.fromkeys(rest, "?"))
        self.undone.clear()

    @rule(given=st.dictionaries(st.integers(0, N - 1), LABELS, max_size=4))
    def add_labels(self, given):
        self.study.add_labels(list(given), list(given.values()), overwrite=True)
        self.answers.update(given)
        self.undone -= set(given)

    @precondition(lambda self: self.asked & set(self.answers))
    @rule(data=st.data())
    def undo(self, data):
        row = data.draw(st.sampled_from(sorted(self.asked & set(self.answers))))
        for answer in self.study._file.replay().answers[row]:
            undo(self.study._file, answer)
        del self.answers[row]
        self.undone.add(row)

    @rule()
    def reopen(self):
        before = repr(self.study.estimate("f1"))
        self.study.close()
        self.study = fl.load_study(self.path)
        assert repr(self.study.estimate("f1")) == before

    @invariant()
    def no_label_is_lost_and_no_probability_changes(self):
        rows = self.study.export().to_pylist()
        stored = {row["id"]: row["label"] for row in rows if row["status"] != "outstanding"}
        assert stored == {id_: None if y == "?" else y for id_, y in self.answers.items()}
        drawn = {(r["round"], r["id"]): r["probability"] for r in rows if r["round"] is not None}
        assert drawn.items() >= self.drawn.items()
        assert {id_ for _, id_ in drawn} >= self.asked
        self.drawn = drawn

    @invariant()
    def every_open_row_had_a_chance_that_can_be_rebuilt(self):
        history = self.study._file.snapshot().history()
        for round_ in history.rounds:
            chance = np.minimum(1, round_.scale * history.fit(round_.fit).weights.astype(float))
            assert np.array_equal(chance[round_.rows], round_.probability)
            open_rows = np.delete(chance, round_.answered_before)
            assert open_rows.min() > 0
            assert open_rows.sum() == pytest.approx(len(round_.rows))

    @invariant()
    def the_interval_stays_within_what_is_possible(self):
        prediction, result = POOL["prediction"].to_pylist(), self.study.estimate()
        right = [prediction[id_] == y for id_, y in self.answers.items() if y != "?"]
        if not np.isnan(result.low):
            unknown = N - len(self.answers)
            assert sum(right) / (len(right) + unknown) - 1e-9 <= result.low <= result.value
            assert result.value <= result.high <= (sum(right) + unknown) / (len(right) + unknown)


TestStudyMachine = StudyMachine.TestCase
TestStudyMachine.settings = settings(
    max_examples=20,
    stateful_step_count=20,
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.generate],  # shrinking a failure takes minutes
)
