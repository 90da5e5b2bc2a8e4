"""What users stored with each release, in `released/`."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

RELEASES = sorted((Path(__file__).parent / "released").iterdir())


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_workspace_opens_whole(blank, release):
    shutil.copytree(release, blank.root, dirs_exist_ok=True)
    files = release.glob("artifacts/results/**/*.parquet")
    stored = {
        (row["point"], row["time_us"], row["measured_at"]) for file in files for row in pq.read_table(file).to_pylist()
    }
    blank.run()
    assert blank.statuses() == {"released": "pass"}
    assert stored
    assert stored <= set(blank.sql("SELECT point, time_us, measured_at FROM history"))
