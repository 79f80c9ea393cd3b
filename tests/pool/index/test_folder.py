import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import fewlabels as fl
from fewlabels.pool.index.format import MANIFEST, SCHEMA
from fewlabels.pool.index.sources import open_index
from tests.indexes import build
from tests.pools import binary_pool

FORMAT_1 = Path(__file__).parents[2] / "fixtures" / "index-format-1"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    return build(binary_pool(3000)[0], folder, by="group"), folder


@pytest.fixture
def copy(built, tmp_path):
    return Path(shutil.copytree(built[1], tmp_path / "index"))


def read_everything(folder):
    index = open_index(folder)
    index.find(["1"])
    return index.read(index.sizes, np.random.default_rng(0))


def test_a_sample_has_distinct_rows_of_its_partition_as_the_pool_has_them(built):
    index, pool = built[0], binary_pool(3000)[0]
    for n in (1, 77, index.partition_sizes()[1]):
        rows = index.sample(1, n, np.random.default_rng(n))
        assert len(rows["id"].unique()) == n
        assert set(rows["group"].to_pylist()) == {"b"}
        assert rows.equals(pool.take(rows["id"]))
    with pytest.raises(fl.FewlabelsError, match="cannot give 5000 rows"):
        index.sample(1, 5000, np.random.default_rng(0))


def test_every_row_has_the_same_chance_at_the_ends_of_a_partition_too(tmp_path):
    index = build(pa.table({"part": [0] * 10 + [1] * 10}), tmp_path, by="part")
    rng = np.random.default_rng(0)
    ids = np.concatenate([index.sample(1, 3, rng)["id"] for _ in range(400)])
    assert np.bincount(ids)[10:] / 400 == pytest.approx(0.3, abs=0.07)


def test_ids_are_found_with_their_partitions(built):
    found = open_index(built[1]).find(["2999", "0", "17", "017", "3000", "x"])
    groups = binary_pool(3000)[0]["group"].take(found.positions).to_pylist()
    assert sorted(found.table["id"].to_pylist()) == [0, 17, 2999]
    assert ["abc"[partition] for partition in found.stratum] == groups


@pytest.mark.parametrize("pattern", [MANIFEST, SCHEMA, "*.arrows", "*.blocks", "*.ids"])
def test_a_truncated_file_is_named_on_opening(copy, pattern):
    file = sorted(copy.glob(pattern))[-1]
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(fl.FewlabelsError, match=f"{file.name}: this file of the index is damaged"):
        open_index(copy)


@pytest.mark.parametrize("pattern", [SCHEMA, "*.arrows", "*.blocks", "*.ids"])
def test_a_changed_byte_is_named_on_reading(copy, pattern):
    file = sorted(copy.glob(pattern))[0]
    data = bytearray(file.read_bytes())
    data[-4 if pattern == "*.blocks" else len(data) // 2] ^= 1
    file.write_bytes(data)
    with pytest.raises(fl.FewlabelsError, match=file.name):
        read_everything(copy)


def test_files_of_another_index_of_the_same_shape_do_not_pass(copy, tmp_path):
    pool = binary_pool(3000)[0]
    other = pool.set_column(1, "prediction", pa.array(1 - pool["prediction"].to_numpy()))
    build(other, tmp_path / "other", by="group")
    for file in (tmp_path / "other").glob("rows-*"):
        shutil.copy(file, copy)
    with pytest.raises(fl.FewlabelsError, match=r"rows-\d+\.arrows: .* checksum"):
        read_everything(copy)


def test_sizes_that_were_edited_are_noticed(copy):
    manifest = json.loads((copy / MANIFEST).read_text())
    manifest["sizes"][0] += 5
    manifest["sizes"][1] -= 5
    (copy / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(fl.FewlabelsError, match=f"{MANIFEST}: .* checksum"):
        open_index(copy)


def test_a_missing_file_an_unfinished_index_and_a_newer_format_are_each_explained(copy):
    file = next(copy.glob("*.arrows"))
    file.unlink()
    with pytest.raises(fl.FewlabelsError, match=f"{file.name}: .* it is missing"):
        open_index(copy)
    (copy / MANIFEST).write_text('{"format": 2}')
    with pytest.raises(fl.FewlabelsError, match=r"format 2.*Upgrade"):
        open_index(copy)
    (copy / MANIFEST).unlink()
    with pytest.raises(fl.FewlabelsError, match="unfinished"):
        open_index(copy)


def test_format_1_opens_and_gives_the_rows_that_went_in():
    """The fixture is never built again. Its pool was a CSV file with decimal commas."""
    study = fl.create_study(None, FORMAT_1, method="random", frame_size=40, rng=0)
    study.add_labels(["r007", "r119"], ["spam", "ham"])
    assert open_index(FORMAT_1).sizes.tolist() == [80, 40]
    assert study.status().n_pool_rows == 120
    assert study.status().n_seed_labels == 2

    whole = fl.create_study(None, FORMAT_1, method="random")
    rows = whole.ask(120, blind=False).sort_by("id").to_pydict()
    assert rows == {
        "id": [f"r{i:03}" for i in range(120)],
        "lang": ["fr" if i % 3 == 0 else "en" for i in range(120)],
        "text": [f"été {i}" for i in range(120)],
        "prediction": ["spam" if i % 4 == 0 else "ham" for i in range(120)],
        "score": [0.5 + i % 5 / 8 - 0.0625 * (i % 5 == 4) for i in range(120)],
    }
    whole.tell(rows["id"], ["ham"] * 120)
    assert whole.estimate().value == 0.75
