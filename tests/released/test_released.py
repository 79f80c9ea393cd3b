from pathlib import Path

from tests.released.surface import surface


def test_every_released_name_flag_route_and_field_is_still_there(tmp_path):
    files = Path(__file__).parent.glob("*.txt")
    released = {line for file in files for line in file.read_text().splitlines()}
    assert released
    assert not released - surface(tmp_path)
