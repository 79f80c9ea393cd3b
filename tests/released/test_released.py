from pathlib import Path

from tests.released.surface import surface

SIMULATE = "simulate POOL --truth TRUTH --budget 20 --repeats 2 --n-jobs 1 --method random --json"
WITHDRAWN = {  # each has its upgrade step in CHANGELOG.md
    f"{SIMULATE}: [].saving",
    f"{SIMULATE}: [].saving_std_error",
    *(f"/api/{route}: .progress.n_classes" for route in ("answer", "renew", "row", "undo")),
    "/api/results: .n_cant_tell",
    "/api/results: .n_outstanding",
    "create_study(method='auto') at keyword",
    "create_study(metric='accuracy') at keyword",
}


def test_every_released_name_flag_route_and_field_is_still_there(tmp_path):
    files = Path(__file__).parent.glob("*.txt")
    released = {line for file in files for line in file.read_text().splitlines()}
    assert released
    now = surface(tmp_path)
    now |= {line.replace("=None)", ")") for line in now}  # what was needed may become optional
    assert released - now == WITHDRAWN
