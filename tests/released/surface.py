"""Everything that a program can be written against, as a set of lines.

Each release has a file here, written once by `python -m tests.released.surface`.
"""

import inspect
import io
import json
from contextlib import redirect_stdout, suppress
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pyarrow as pa
import pyarrow.parquet as pq

import fewlabels as fl
from fewlabels.cli.app import COMMANDS as NAMES
from fewlabels.cli.app import command, main
from fewlabels.web.server import serving
from tests.pools import answer, binary_pool, truth_table

COMMANDS = [
    "status S",
    "add-model S --prediction v2",
    "estimate S",
    "estimate S --by group",
    "estimate S --per-class",
    "estimate S --confusion-matrix",
    "compare S",
    "check S --at-least 0.5",
    "forecast S --margin 0.05",
    "thresholds S --threshold 0.5",
    "strata S",
    "simulate POOL --truth TRUTH --budget 20 --repeats 2 --n-jobs 1 --method random",
]


def parameters(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        is_named = parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
        where = "keyword" if is_named else place
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name}({parameter.name}{default}) at {where}"


def python_names():
    for name in fl.__all__:
        member = getattr(fl, name)
        if not inspect.isclass(member):
            yield from parameters(name, member)
            continue
        yield name
        for method_name, method in vars(member).items():
            if inspect.isfunction(method) and not method_name.startswith("_"):
                yield from parameters(f"{name}.{method_name}", method)


def choices(study):
    """The metrics and methods, as the messages list them."""
    for kind, attempt in (
        ("metric", lambda: study.estimate("?")),
        ("method", lambda: fl.create_study(None, {}, method="?")),
    ):
        try:
            attempt()
        except fl.FewlabelsError as error:
            names = str(error).rpartition(": ")[2].rstrip(".").split(", ")
            yield from (f"{kind} {name}" for name in names)


def flags():
    for name in NAMES:
        for place, option in enumerate(command(name).params):
            if option.param_type_name == "argument":
                yield f"fewlabels {name} argument {place}"
            else:
                yield from (f"fewlabels {name} {x}" for x in option.opts + option.secondary_opts)


def json_fields(name, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from json_fields(f"{name}.{key}", item)
    elif isinstance(value, list):
        yield f"{name}[]"
        for item in value:
            if isinstance(item, dict):
                yield from json_fields(f"{name}[]", item)
    else:
        yield name


def printed_json(paths):
    for line in COMMANDS:
        with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
            main([*(str(paths.get(word, word)) for word in line.split()), "--json"])
        yield from json_fields(f"{line} --json: ", json.loads(printed.getvalue()))


def results(study):
    receipt = study.tell([], [])
    check, forecast = study.check(at_least=0.5), study.forecast(margin=0.05)
    for result in (study.estimate(), check, forecast, receipt, study.status()):
        public = (field.name for field in fields(result) if not field.name.startswith("_"))
        yield from (f"{type(result).__name__}.{name}" for name in public)
    yield from (f"export column {name}" for name in study.export().column_names)


def routes(study):
    with serving(study, port=0) as links:
        address, _, token = links.results.partition("results#token=")
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as client:
            replies = {}

            def post(route, **body):
                replies[route] = client.post(route, json={"labeler": "A", **body}).json()
                return replies[route]

            ticket = post("api/row")["row"]["ticket"]
            post("api/renew", ticket=ticket)
            last = post("api/answer", ticket=ticket, cant_tell=True)["last"]
            post("api/history", offset=0)
            ticket = post("api/undo", ticket=last["ticket"])["row"]["ticket"]
            post("api/answer", ticket=ticket, cant_tell=True)  # the results list named labelers
            replies |= {route: client.get(route).json() for route in ("api/study", "api/results")}
            post("api/classes", name="2")
            yield from (f"GET {page}" for page in ("/", "/results") if client.get(page).is_success)
    for route, reply in replies.items():
        yield from json_fields(f"/{route}: ", reply)


def surface(folder):
    pool, truth = binary_pool(200)
    pool = pool.append_column("v2", pa.array((pool["score"].to_numpy() > 0.4).astype(int)))
    paths = {"S": folder / "s.study", "POOL": folder / "p.parquet", "TRUTH": folder / "t.parquet"}
    pq.write_table(pool, paths["POOL"])
    pq.write_table(truth_table(truth), paths["TRUTH"])
    with fl.create_study(paths["S"], pool, method="score-bins", rng=0) as study:
        answer(study, truth, 40)
        lines = {*python_names(), *flags(), *choices(study), *results(study)}
        return {*lines, *printed_json(paths), *routes(study)}


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(*sorted(surface(Path(folder))), sep="\n")
