"""The Study class. Each method hands its work to the module that does it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Literal, Self

import pyarrow as pa

from fewlabels.analysis import classes, estimates, export
from fewlabels.analysis.agreement import Agreement, agreement
from fewlabels.analysis.best import Best, Decision, forecast_best
from fewlabels.analysis.disparity import disparity
from fewlabels.analysis.every_slice import check_each, forecast_each
from fewlabels.analysis.failures.rows import error_rows, labeled_rows
from fewlabels.analysis.forecast import Prices, forecast
from fewlabels.analysis.gates import check
from fewlabels.analysis.judges import verdict_table
from fewlabels.analysis.ranking import Ranking
from fewlabels.analysis.scores import calibration_table, curve_table, threshold_table
from fewlabels.analysis.status import Status, status
from fewlabels.errors import FewlabelsError
from fewlabels.notebooks import displayed
from fewlabels.origin import ReadOptions
from fewlabels.records import Label, ScoreKind
from fewlabels.results import Addition, Check, Estimate, Forecast, Receipt, Results
from fewlabels.snapshot.candidates import is_about_ranking
from fewlabels.snapshot.columns import all_slices
from fewlabels.snapshot.columns import within as sliced
from fewlabels.snapshot.quantity import MetricArgument, Quantity, as_difference, checked_level
from fewlabels.snapshot.snapshot import Snapshot
from fewlabels.store.database import Database
from fewlabels.study import declaring, shown
from fewlabels.study.additions import models, pool_rows, seed_files, seeds
from fewlabels.study.additions.designs import Design
from fewlabels.study.file import StudyFile
from fewlabels.study.fitting import correct_large_rounds
from fewlabels.study.judging.answers import JudgeRun
from fewlabels.study.judging.running import Judge, run_judge
from fewlabels.study.labeling import answers, left_rows, queue, running
from fewlabels.values.arguments import as_list, column_names, study_path


class Study:
    """One evaluation of a model on a pool. Get one from `create_study` or `load_study`.

    What a method records is on disk when it returns. Threads and processes may share a study.
    """

    def __init__(self, file: StudyFile) -> None:
        self._file = file

    @property
    def questions(self) -> list[str]:
        """The names of its questions. Empty if it was not given any."""
        return self._file.question_names

    def add_labels(
        self,
        ids: Any,
        labels: Any = None,
        *,
        random: bool = False,
        probability: str | None = None,
        stratum: str | None = None,
        pool: Any = None,
        new_classes: Any = (),
        overwrite: bool = False,
        decimal: str | None = None,
        encoding: str | None = None,
        rows: str | None = None,
        synonyms: Mapping[Any, Label | None] | None = None,
        question: str | None = None,
    ) -> Receipt:
        """Add seed labels: labels that you already have, however their rows were chosen.

        Args:
            ids: The rows' ids. Or, alone, a file or table with the columns id and "label". With
                predictions and features too, it may hold rows from outside the pool.
            labels: One for each id.
            random: The rows are a uniform random sample of the pool.
            probability: The column, of the file or the pool, with each row's chance of being in
                the sample. The sample then counts as a round, as with `random`.
            stratum: The pool's column within each of whose values the rows were drawn: uniformly,
                unless there is a `probability` too. That sample counts as a round too.
            pool: Where the pool is now. It is read only for ids that the frame lacks, and to count
                strata.
            new_classes: Classes to add to the study first.
            overwrite: Let these labels replace the answers to drawn rows, and let a file bring
                back a label that has since been corrected.
            decimal: "." or ",": the decimal mark of a text file that leaves it in doubt.
            encoding: That of text files which are not in UTF-8, such as "cp1251" or "shift_jis".
            rows: For a JSON file: the path of the list that holds the rows.
            synonyms: What other values mean, as in {"Y": "yes"}. The study keeps them.
            question: The one that they answer. Default: a file has a column for each question.
        """
        reading = ReadOptions(decimal, encoding, rows=rows)
        return seeds.add_seeds(
            self._file,
            seed_files.labels_by_question(self._file, ids, labels, question, synonyms, reading),
            random=random,
            design=Design.of(self._file, probability, stratum, pool),
            pool=pool,
            new_classes=new_classes,
            synonyms=synonyms,
            overwrite=overwrite,
            keep_corrections=labels is None and not overwrite,
        )

    @displayed
    def ask(
        self,
        n: int = 1,
        *,
        labeler: str | None = None,
        blind: bool = True,
        review: bool = False,
        question: str | None = None,
    ) -> pa.Table:
        """Draw `n` rows to label, or all that remain: the id and what a labeler sees.

        Label them in the order given, and stop wherever you like. `blind=False` adds the model's
        prediction and score, which tends to inflate the measured accuracy. `review=True` draws
        among the labeled rows, for an expert who does not see their answers; with several
        questions, for one `question`.
        """
        file = self._file.about(question, "A review" * review)
        handed = queue.hand_out_batch(file, n, labeler, blind, review)
        return queue.visible_rows(self._file, [draw.row for draw in handed], blind)

    @displayed
    def show(self, columns: str | Sequence[str] | None = None) -> pa.Table:
        """Give one row as labelers see it. With `columns`, they see those from now on."""
        return shown.show(self._file, columns)

    @displayed
    def outstanding(self, *, review: bool = False, question: str | None = None) -> pa.Table:
        """The rows that were asked for and have no answer yet, or with `review` no review."""
        out = left_rows.outstanding(self._file.about(question), review)
        return queue.visible_rows(self._file, [draw.row for draw in out])

    def tell(
        self,
        ids: Any,
        labels: Any,
        *,
        labeler: str | None = None,
        new_classes: Any = (),
        review: bool = False,
        blanks_are_random: bool = False,
        comments: Any = None,
        question: str | None = None,
    ) -> Receipt:
        """Record labels for rows that `ask` gave: all of them, or on any error none.

        The label "?" is "can't tell". Another label for an answered row is a correction, or in a
        study with `overlap` a vote. With `review`, the labels are an expert's, and estimates then
        describe those. `blanks_are_random` says that chance alone left the rows that are still
        out unanswered, so that the interval need not allow for the worst.

        With several questions a label is a dict by question, which may leave some out; or name one
        `question`. `comments` has a text or None for each row.
        """
        pairs = answers.paired(ids, labels)
        receipt = answers.tell(
            self._file, pairs, labeler, new_classes, review, blanks_are_random, comments, question
        )
        correct_large_rounds(self._file)
        return receipt

    def cant_tell(
        self,
        ids: Any,
        *,
        labeler: str | None = None,
        review: bool = False,
        question: str | None = None,
    ) -> Receipt:
        """Record that these rows cannot be labeled. Metrics then describe the rows that can."""
        receipt = answers.cant_tell(self._file, as_list(ids), labeler, review, question)
        correct_large_rounds(self._file)
        return receipt

    def run(
        self,
        labeler: running.Labeler,
        *,
        budget: int,
        batch_size: int = 10,
        margin: float | None = None,
        at_least: float | None = None,
        at_most: float | None = None,
        baseline: str | None = None,
        until_best: bool | None = None,
        leave_out_cant_tell: bool = False,
        progress: bool = True,
    ) -> Estimate:
        """Ask and tell in a loop, and give the estimate of the study's first metric.

        Args:
            labeler: Takes a table like `ask`'s, and returns a label for each of its rows.
            budget: The most rows to label.
            batch_size: The most rows to give the labeler at once.
            margin: Stop at the end of a round once half the 95% interval's width is this or less.
            at_least: Stop at the end of a round once `check` passes or fails with this limit.
            at_most: The same, for an upper limit.
            baseline: Make all of that about the newest model minus this one, as in `compare`.
            until_best: Stop at the end of a round once `best` is decided, and give the leader's
                estimate. Default: so, if the study has `best_within` and nothing else stops it.
            leave_out_cant_tell: As in `check`.
            progress: Show a progress bar.
        """
        goal = running.Goal(margin, at_least, at_most, baseline, leave_out_cant_tell, until_best)
        return running.run(self._file, labeler, budget, batch_size, progress, goal)

    def run_judge(
        self,
        judge: Judge,
        budget: int | None = None,
        *,
        name: str = "judge",
        question: str | None = None,
        batch_size: int = 50,
        dry_run: bool = False,
        progress: bool = True,
    ) -> JudgeRun:
        """Get a cheap judge's verdicts on the rows where they will save the most labels.

        Verdicts never count as labels, and labelers never see them. Each is stored as it comes.

        Args:
            judge: An `llm_judge`, or a function that takes a table like `ask`'s. It returns a
                verdict or None for each row, or a table with `verdict` and `confidence`.
            budget: The most rows to judge now. Default: those drawn before that lack a verdict.
            name: What to call the judge. `estimate(model=name)` gives its agreement with people.
            question: Which one, in a study with several.
            batch_size: The most rows to give a function at once.
            dry_run: Draw and ask nothing, and give the number of calls and the first request.
            progress: Show a progress bar.
        """
        file = self._file.about(question, "A judge")
        return run_judge(file, judge, budget, name, batch_size, dry_run, progress)

    @displayed
    def verdicts(self, *, question: str | None = None) -> pa.Table:
        """What the judges that were run have said: each row's `id`, `judge`, `verdict` as text
        and `confidence`, with a `weight` that makes the judged rows stand for the pool.
        """
        return verdict_table(self._file.about(question, "A judge").snapshot())

    def set_classes(self, classes: Sequence[Label], *, question: str | None = None) -> None:
        """Declare every class that a label can have. Those that the study lacks are added, and
        any other is removed, if no label or prediction has it.
        """
        declaring.set_classes(self._file.about(question, "A class"), as_list(classes))

    def set_passes(self, passes: Label | Sequence[Label], *, question: str | None = None) -> None:
        """Say which classes pass a question, or the lowest rating that does, for "all_pass"."""
        declaring.set_passes(self._file.about(question, "passes"), passes)

    def set_score_kind(
        self, score_kind: ScoreKind, *, model: str | None = None, question: str | None = None
    ) -> None:
        """Say what a model's score is, where the study could only guess. See `create_study`."""
        declaring.set_score_kind(self._file.about(question, "A score"), score_kind, model)

    def estimate(
        self,
        metric: MetricArgument = None,
        *,
        pos_label: Label | None = None,
        beta: float | None = None,
        k: int | None = None,
        at_precision: float | None = None,
        threshold: float | None = None,
        ceiling: float | None = None,
        ignore: str | Sequence[str] | None = None,
        model: str | None = None,
        confidence_level: float = 0.95,
        estimator: Literal["default", "published"] = "default",
        question: str | None = None,
    ) -> Estimate:
        """A metric on the whole pool, with its interval.

        Args:
            metric: Its name, or a function `f(label, prediction)` or `f(label, prediction, score)`
                of one row, whose mean is estimated. Default: the study's first metric.
            pos_label: The class that the metric is about. Default: the study's.
            beta: For "fbeta".
            k: For "top_k_accuracy" and rankings. With "precision": of the k highest-scored rows.
            at_precision: With "recall", the most that any threshold gives at this precision.
            threshold: As if the model predicted the positive class from this score up.
            ceiling: The most that one row's loss can be: for mae and rmse, the largest error, and
                for wer and cer, the longest true text. The interval then assumes nothing about
                larger ones, and `check` can take the metric.
            model: The prediction column of the model. Default: the first.
            confidence_level: How often such an interval holds the true value.
            estimator: "published" gives the formula of the method's paper instead or, where all
                labels are one sample with probabilities or strata, the survey textbook's.
            ignore: For texts: "case", "punctuation" or both. Default: the study's, or neither.
            question: In a study with several. Default: the first; for "all_pass", all of them.
        """
        snapshot = self._file.snapshot_for(question, metric)
        return estimates.estimate(snapshot, Quantity.of(locals()), estimator)

    def estimate_by(
        self,
        column: str | Sequence[str],
        metric: MetricArgument = None,
        *,
        bins: int | Sequence[float] | None = None,
        pos_label: Label | None = None,
        beta: float | None = None,
        k: int | None = None,
        at_precision: float | None = None,
        threshold: float | None = None,
        ceiling: float | None = None,
        ignore: str | Sequence[str] | None = None,
        model: str | None = None,
        baseline: str | None = None,
        confidence_level: float = 0.95,
        worst_first: bool = False,
        question: str | None = None,
    ) -> Results[Estimate]:
        """A metric on each slice of a column: at most 50, and one for missing values.

        Dates are cut into calendar periods, and numbers with more than 20 values into 5 bins.
        An argument that is not listed is as in `estimate`.

        Args:
            column: Any column that the study has, or several to cross, for up to 200 slices.
            bins: The most slices to make or, for numbers, the edges between them.
            baseline: Give the model's difference from this one instead, as in `compare`.
            confidence_level: For each slice by itself.
            worst_first: Sort the slices by their estimates, which does not allow for chance.
            question: Which one, in a study with several.
        """
        snapshot, quantity = self._file.snapshot_for(question, metric), Quantity.of(locals())
        return estimates.estimate_by(snapshot, quantity, column, bins, worst_first)

    def estimate_per_class(
        self,
        metric: str = "f1",
        *,
        beta: float | None = None,
        k: int | None = None,
        at_precision: float | None = None,
        model: str | None = None,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> Results[Estimate]:
        """Precision, recall, F1 or the like for each class against the rest."""
        snapshot, quantity = snapshot_of(self, question), Quantity.of(locals())
        return Results(classes.per_class(snapshot, quantity))

    @displayed
    def confusion_matrix(
        self,
        *,
        model: str | None = None,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> pa.Table:
        """The estimated `share` of the pool for each `label` and `prediction`, with intervals.

        With more than 12 classes, it has only the 144 cells that most labels fell in.
        """
        return classes.confusion_matrix(snapshot_of(self, question), Quantity.of(locals()))

    def add_model(
        self,
        source: Any = None,
        *,
        prediction: str = "prediction",
        name: str | None = None,
        score: str | None = None,
        score_kind: ScoreKind | None = None,
        id: str | None = None,
        new_classes: Any = (),
        aim_at_difference: bool = False,
        decimal: str | None = None,
        encoding: str | None = None,
        columns: Sequence[str] | None = None,
        query: str | None = None,
        rows: str | None = None,
        question: str | None = None,
    ) -> str:
        """Add a model, to be evaluated on the labels that the study has. Returns its name.

        Args:
            source: A file, folder, glob, URI or table with ids and predictions for the whole
                pool, in any order and of any size. Leave it out for a column that the study has.
            prediction: The column of predictions.
            name: What to call the model. Default: that column's name or, if taken, the file's.
            score: The column of scores. Beside a column called "prediction", "score" and
                `proba_<class>` are found by name.
            score_kind: As in `create_study`.
            id: The source's column of ids. Default: named as in the pool.
            new_classes: Classes to add to the study first.
            aim_at_difference: From now on, spend labels on the difference between the models.
            decimal: "." or ",": the decimal mark of a text file that leaves it in doubt.
            encoding: That of text files which are not in UTF-8, such as "cp1251" or "shift_jis".
            columns: The names of the columns, for a text file with no header.
            query: For a database: a table's name, or a SELECT. Default: its only table.
            rows: For a JSON file: the path of the list that holds the rows.
            question: Which one it answers, in a study with several.
        """
        names = column_names(columns, "columns") or None
        return models.add_model(
            self._file.about(question, "A model"),
            source,
            prediction=prediction,
            name=name,
            score=score,
            score_kind=score_kind,
            id=id,
            new_classes=new_classes,
            aim_at_difference=aim_at_difference,
            options=ReadOptions(decimal, encoding, names, query, rows=rows),
        )

    def add_rows(
        self,
        source: Any,
        *,
        model: Any = None,
        new_classes: Any = (),
        frame_size: int | None = None,
        scheduler: Any = None,
        decimal: str | None = None,
        encoding: str | None = None,
        columns: Sequence[str] | None = None,
        query: str | None = None,
        rows: str | None = None,
        progress: bool = False,
        question: str | None = None,
    ) -> Addition:
        """Add rows to the pool, such as another day's or system's. Every label still counts.

        The next rows that you ask for come mostly from the new ones. Until they have labels, an
        interval that is about them allows for any. Adding the same rows again changes nothing.
        An argument that is not listed is as in `create_study`.

        Args:
            source: Any pool that `create_study` takes, with the study's columns and new ids.
            model: The estimator or function, if the study ran one and has been opened anew.
            new_classes: Classes to add to the study first.
            frame_size: The most of these rows to keep. Default: as many as fill the study's frame
                or, once it is full, 50,000 at first and fewer each time, down to 1,000.
            progress: Show a progress bar.
            question: The one that the new classes are for.
        """
        names = [] if new_classes is None else as_list(new_classes)
        return pool_rows.add_rows(
            self._file,
            source,
            (self._file.about(question, "new_classes=" * bool(names)), names),
            frame_size,
            model=model,
            scheduler=scheduler,
            decimal=decimal,
            encoding=encoding,
            columns=column_names(columns, "columns") or None,
            query=query,
            rows=rows,
            progress=progress,
        )

    def compare(
        self,
        metric: MetricArgument = None,
        *,
        model: str | None = None,
        baseline: str | None = None,
        pos_label: Label | None = None,
        beta: float | None = None,
        k: int | None = None,
        at_precision: float | None = None,
        threshold: float | None = None,
        ceiling: float | None = None,
        ignore: str | Sequence[str] | None = None,
        by: str | Sequence[str] | None = None,
        slices: Any = None,
        bins: int | Sequence[float] | None = None,
        worst_first: bool = False,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> Estimate | Any:
        """The metric of `model` minus that of `baseline`, with the interval of that difference.

        By default `model` is the newest and `baseline` is the first, so a positive difference in
        accuracy favours the newest. `by` alone gives a list, with that difference on each slice of
        the column. With `by="system", slices=("new", "old")` it is one slice's metric minus the
        other's instead. The other arguments are as in `estimate_by`.
        """
        snapshot = self._file.snapshot_for(question, metric)
        quantity = Quantity.of(locals())
        if by is not None and slices is None:
            pair = as_difference(snapshot, quantity)
            return estimates.estimate_by(snapshot, pair, by, bins, worst_first)
        if bins is not None or worst_first:
            raise FewlabelsError(
                "bins= (--bins) and worst_first= (--worst-first) are for all the slices of a "
                "column. Give by= (--by), and no slices= (--slices)."
            )
        quantity = sliced(snapshot, quantity, by, slices)
        if quantity.baseline_slice is None:
            quantity = as_difference(snapshot, quantity)
        return estimates.estimate(snapshot, quantity)

    @displayed
    def thresholds(
        self,
        thresholds: Sequence[float] | None = None,
        *,
        pos_label: Label | None = None,
        model: str | None = None,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> pa.Table:
        """Precision, recall and F1 if the positive class were predicted from each score up.

        Each interval holds for its own threshold, so the best-looking row is a little flattered.
        The default is 0.05, 0.1 and so on to 0.95, or for margins some of their deciles.
        """
        snapshot, quantity = snapshot_of(self, question), Quantity.of(locals())
        return threshold_table(snapshot, quantity, thresholds)

    @displayed
    def curves(
        self,
        thresholds: Sequence[float] | None = None,
        *,
        pos_label: Label | None = None,
        model: str | None = None,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> pa.Table:
        """Points of the ROC and precision-recall curves, each with its own intervals.

        A row has a `threshold`, and its `recall`, `precision` and `false_positive_rate`. The
        default is about 25 of the model's scores. `fl.plot(study, kind="curves")` draws them.
        """
        snapshot, quantity = snapshot_of(self, question), Quantity.of(locals())
        return curve_table(snapshot, quantity, thresholds)

    @displayed
    def calibration(
        self,
        *,
        bins: int = 10,
        pos_label: Label | None = None,
        model: str | None = None,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> pa.Table:
        """For even bins of the model's probability, its mean (`predicted`) and how often it comes
        true (`observed`, from `low` to `high`).

        It is the positive class's probability or, with no positive class, the prediction's.
        `fl.plot(study, kind="calibration")` draws it.
        """
        snapshot, quantity = snapshot_of(self, question), Quantity.of(locals())
        return calibration_table(snapshot, quantity, bins)

    def weak_slices(
        self,
        metric: str | None = None,
        *,
        columns: str | Sequence[str] | None = None,
        pos_label: Label | None = None,
        k: int | None = None,
        model: str | None = None,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> Results[Estimate]:
        """Search the columns, and pairs of them, for slices where the model is worse than on the
        other rows. The clearest comes first. An empty list does not show that there are none.

        Args:
            metric: One that is a mean over rows, such as "accuracy", "brier" or "mae". Default:
                the study's if it is one, or else accuracy.
            columns: Default: all that are kept, shown or features. Fewer make it more sensitive.
            pos_label: As in `estimate`.
            k: As in `estimate`.
            model: As in `estimate`.
            confidence_level: At 0.95, at most 5% of studies report a slice that is not weak.
            question: Which one, in a study with several.
        """
        from fewlabels.analysis.failures.weak_slices import weak_slices

        quantity = Quantity.of(locals())
        names = None if columns is None else as_list(columns)
        snapshot = snapshot_of(self, question)
        return Results(weak_slices(snapshot, quantity, names))

    @displayed
    def errors(self, *, model: str | None = None, question: str | None = None) -> pa.Table:
        """The labeled rows that the model got wrong: its most confident errors, or its largest,
        first. They are not a fair sample of its errors.
        """
        return error_rows(snapshot_of(self, question), Quantity(model=model))

    @displayed
    def labels(self, *, question: str | None = None) -> pa.Table:
        """The labeled rows, with their `label`, their columns, and a `weight` that makes them
        stand for the pool.

        Rows are not drawn uniformly, so without that weight they are no test set: give it to
        scikit-learn as `sample_weight`. "Can't tell" rows are left out.
        """
        return labeled_rows(snapshot_of(self, question))

    def check(
        self,
        metric: str | None = None,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        pos_label: Label | None = None,
        beta: float | None = None,
        k: int | None = None,
        at_precision: float | None = None,
        threshold: float | None = None,
        ceiling: float | None = None,
        ignore: str | Sequence[str] | None = None,
        model: str | None = None,
        baseline: str | None = None,
        by: str | Sequence[str] | None = None,
        slices: Any = None,
        bins: int | Sequence[float] | None = None,
        leave_out_cant_tell: bool = False,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> Check:
        """A release gate, whose `verdict` is "pass", "fail" or "undecided". Check at any time.

        An argument that is not listed is as in `estimate_by`.

        Args:
            metric: Its name. One with no upper limit, such as mse, needs a `ceiling`. An average
                over classes needs them declared, in `create_study` or `set_classes`.
            at_least: The lowest value that passes.
            at_most: The highest value that passes.
            baseline: Check the model's difference from this one instead, as in `compare`.
            by: A column, or several to cross. Alone, it checks every slice, allowing for their
                number. The result is the worst slice's, and has them all as `.slices`.
            slices: Check one slice of that column or, given two, the first minus the second.
            leave_out_cant_tell: Give the verdict on the rows that can be labeled. Otherwise
                "can't tell" counts at its worst.
            confidence_level: At 0.95, a model that misses a limit is ever passed in at most 5% of
                studies, however often you check, and one that meets it is ever failed as rarely.
            question: Which one, in a study with several.
        """
        snapshot = self._file.snapshot_for(question, metric, "A gate")
        quantity, limits = Quantity.of(locals()), (at_least, at_most)
        if each := all_slices(snapshot, by, slices, bins):
            return check_each(snapshot, quantity, each, limits, leave_out_cant_tell)
        quantity = sliced(snapshot, quantity, by, slices)
        return check(snapshot, quantity, *limits, leave_out_cant_tell)

    @displayed
    def leaderboard(
        self,
        metric: MetricArgument = None,
        *,
        lower_is_better: bool | None = None,
        pos_label: Label | None = None,
        beta: float | None = None,
        k: int | None = None,
        at_precision: float | None = None,
        threshold: float | None = None,
        ceiling: float | None = None,
        ignore: str | Sequence[str] | None = None,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> pa.Table:
        """The systems or else the models, best first: `name`, `value`, `low`, `high`, `n_labels`,
        and the ranks that each may hold, from `best_rank` to `worst_rank`.

        The ranks are right for all at once in 95% of studies. Battles are ranked by "win_rate" or
        "bradley_terry". `lower_is_better` is as in `best`, and the rest as in `estimate`.
        """
        snapshot = self._file.snapshot_for(question, metric, "A leaderboard")
        return Ranking(snapshot, Quantity.of(locals()), lower_is_better).table()

    def best(
        self,
        metric: MetricArgument = None,
        *,
        within: float | None = None,
        lower_is_better: bool | None = None,
        pos_label: Label | None = None,
        beta: float | None = None,
        k: int | None = None,
        at_precision: float | None = None,
        threshold: float | None = None,
        ceiling: float | None = None,
        ignore: str | Sequence[str] | None = None,
        leave_out_cant_tell: bool = False,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> Best:
        """The leader's `name`, whether it `is_decided`, and the `contenders` that may yet beat it.

        Ask at any time: at most 5% of studies ever decide on one that is further than `within`
        behind the best. `within` is by default the study's `best_within`, or else 0.
        `lower_is_better` is by default as the study or the metric has it. `leave_out_cant_tell` is
        as in `check`, and the other arguments as in `estimate`.
        """
        snapshot = self._file.snapshot_for(question, metric, "A choice of the best")
        ranking = Ranking(snapshot, Quantity.of(locals()), lower_is_better)
        return Decision(ranking, within, leave_out_cant_tell).result()

    def forecast(
        self,
        metric: MetricArgument = None,
        *,
        margin: float | None = None,
        within: float | None = None,
        pos_label: Label | None = None,
        beta: float | None = None,
        k: int | None = None,
        at_precision: float | None = None,
        threshold: float | None = None,
        ceiling: float | None = None,
        ignore: str | Sequence[str] | None = None,
        model: str | None = None,
        baseline: str | None = None,
        by: str | Sequence[str] | None = None,
        slices: Any = None,
        bins: int | Sequence[float] | None = None,
        confidence_level: float = 0.95,
        question: str | None = None,
        label_cost: float | None = None,
        judge_cost: float | None = None,
    ) -> Forecast:
        """How many more labels (`n_more`) will bring half the interval's width down to `margin`.

        `by` alone asks for that margin in every slice. The result is that of the slice which takes
        longest, and has them all as `slices`. `baseline`, `slices` and `bins` are as in `check`,
        and the other arguments as in `estimate`. With no `margin`, it is the labels until `best` is
        decided, to `within` the study's `best_within` by default.

        `label_cost` is the price of a label, or of one unit of the study's `cost` column. With
        `judge_cost`, that of a verdict, it gives the cheapest mix of `n_more` and `n_verdicts`.
        """
        snapshot = self._file.snapshot_for(question, metric)
        quantity = Quantity.of(locals())
        prices = Prices.of(snapshot, label_cost, judge_cost, margin)
        if margin is None or within is not None:
            others = margin, model, baseline, by, slices, bins
            return forecast_best(snapshot, quantity, within, others)
        if each := all_slices(snapshot, by, slices, bins):
            return forecast_each(snapshot, quantity, each, margin, prices)
        quantity = sliced(snapshot, quantity, by, slices)
        return forecast(snapshot, quantity, margin, prices)

    def disparity(
        self,
        metric: MetricArgument = None,
        *,
        by: str | Sequence[str],
        ratio: bool = False,
        bins: int | Sequence[float] | None = None,
        pos_label: Label | None = None,
        beta: float | None = None,
        k: int | None = None,
        at_precision: float | None = None,
        threshold: float | None = None,
        ceiling: float | None = None,
        ignore: str | Sequence[str] | None = None,
        model: str | None = None,
        confidence_level: float = 0.95,
        question: str | None = None,
    ) -> Estimate:
        """The highest slice's metric minus the lowest's; with `ratio`, lowest over highest.

        The interval allows for having picked the two. `by` is a column, or several to cross, and
        the other arguments are as in `estimate_by`.
        """
        snapshot = self._file.snapshot_for(question, metric)
        return disparity(snapshot, Quantity.of(locals()), by, bins, ratio)

    def agreement(
        self, *, confidence_level: float = 0.95, question: str | None = None
    ) -> Agreement:
        """How far labelers agree over the pool, each one's record, and what they confuse."""
        return agreement(snapshot_of(self, question), checked_level(confidence_level))

    @displayed
    def strata(self, *, question: str | None = None) -> pa.Table:
        """A stratified method's strata: size, labels, accuracy, and what sets each apart."""
        from fewlabels.analysis.strata import describe_strata

        return describe_strata(snapshot_of(self, question))

    def status(self, *, question: str | None = None) -> Status:
        """What the study understood of its pool, and how far the labeling has come."""
        return status(snapshot_of(self, question))

    @displayed
    def export(self, *, frame: bool = False, question: str | None = None) -> pa.Table:
        """Each seed label, and each draw with its round, probability, answer, labeler and time.

        With `frame`, each row of the frame instead, with the weighted labels that it counts as.
        """
        return (export.frame_table if frame else export.export_table)(snapshot_of(self, question))

    def close(self) -> None:
        """Let go of the file. Nothing is lost without it."""
        self._file.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the same file, not a copy."""

        if (path := self._file.database.path) is None:
            raise FewlabelsError(
                "A study in memory cannot be copied or sent to another process. Give it a path."
            )
        return load_study, (path.absolute(),)

    def __repr__(self) -> str:
        return f"<Study {self._file.database.path or 'in memory'}>"

    def to_pandas(self) -> Any:
        """A data frame with the estimate of each of the study's metrics. Needs pandas."""
        return self._estimates().to_pandas()

    def _estimates(self) -> Results[Estimate]:
        asked = ((one.question, name) for one in self._file.all_settings for name in one.metrics)
        return Results(self.estimate(name, question=question) for question, name in asked)

    def _repr_html_(self) -> str:
        if is_about_ranking(self._file) and not self._file.question_names:
            return self.best()._repr_html_() + self.status()._repr_html_()
        return f"{self._estimates()._repr_html_()}{self.status()._repr_html_()}"


def load_study(path: str | os.PathLike[str], *, read_pool: bool | None = None) -> Study:
    """Open a study file. Little needs the pool: see `read_pool`.

    Args:
        path: The study's file.
        read_pool: Whether the study may read the address that it has stored for its pool or
            index, which only seed labels outside the frame, and "slogistic", need. Default: a
            local file, or an address or query that you have named or allowed before.
    """
    file = StudyFile(Database.open(study_path(path)))
    _ = file.settings  # refuses those of a newer version
    file.reads_pool = read_pool
    return Study(file)


def file_of(study: Study) -> StudyFile:
    return study._file


def snapshot_of(study: Study, question: str | None = None) -> Snapshot:
    return study._file.about(question).snapshot()


@contextmanager
def opened(study: Study | str | os.PathLike[str]) -> Iterator[StudyFile]:
    """A path is closed again at the end of the block, and a Study is left open."""
    with nullcontext(study) if isinstance(study, Study) else load_study(study) as held:
        yield held._file
