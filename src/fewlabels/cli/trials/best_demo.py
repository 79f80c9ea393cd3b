"""The demo of a choice among several models."""

from __future__ import annotations

from fewlabels.cli.output import print_table, say
from fewlabels.cli.results.ranking import print_leaderboard
from fewlabels.simulation.digits import digit_readers
from fewlabels.study.create import create_study

WITHIN, BATCH = 0.01, 40
NEXT_STEP = (
    '\nOn your own data: fewlabels init my.study pool.csv --prediction "m*" --best-within 0.01'
)


def best_demo(rng: int) -> None:
    pool, truth = digit_readers()
    names = pool.column_names
    say(f"{len(names)} models have read {pool.num_rows:,} handwritten digits. Which is the best?")
    say(f"Any within {WITHIN:g} of the best will do. The data set's labels play the labeler.\n")
    study = create_study(None, pool, prediction=names, best_within=WITHIN, rng=rng)
    course = []
    while not (best := study.best()):
        ids = study.ask(BATCH)["id"]
        study.tell(ids, truth[ids.to_numpy()])
        best = study.best()
        course.append(
            {"labels": best.n_labels, "leader": best.name, "rivals": len(best.contenders)}
        )
    print_table(course)
    say()
    print_leaderboard(study.leaderboard().to_pylist(), best)
    true = {name: float((pool[name].to_numpy() == truth).mean()) for name in names}
    first, second, *_ = sorted(names, key=true.__getitem__, reverse=True)
    say(f'\nBy all the labels, "{first}" has {true[first]:.3f} and "{second}" {true[second]:.3f}.')
    say(NEXT_STEP)
