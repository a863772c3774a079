"""With pandas installed. It would slow every other test's processes, so .ci/run gives it to this file alone."""

import os
from datetime import datetime

import pytest

from scenes import encoded_scene

pandas = pytest.importorskip("pandas", reason="the extra pandas is not installed")


def test_a_data_frame_annotates_and_results_become_one(index, photos):
    table = {"path": ["00.jpg", "01.jpg"], "big": [2**60 + 1, 1], "x": [0.5, None], "split": ["train", None]}
    index.annotate(pandas.DataFrame(table, [7, 9]))
    frame = index.search(photos / "00.jpg").to_pandas()
    assert (len(frame), int(frame["big"][0]), frame["x"].count(), frame["split"][0]) == (12, 2**60 + 1, 1, "train")


def test_a_row_of_a_data_frame_is_metadata(index):
    row = pandas.Series({"n": 1, "at": pandas.Timestamp("2024-06-30T12:00+02:00"), "a": pandas.NA, "b": pandas.NaT})
    index.add("a", encoded_scene(20), row)
    assert index.search(encoded_scene(20))[0].columns == {"n": 1, "at": datetime(2024, 6, 30, 10)}


def test_the_search_command_does_not_load_pandas(index, photos, cli):
    index.annotate({"path": ["00.jpg"], "x": [1]})
    listing_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = cli("search", photos / "00.jpg", "--index", index.path, "--where", "x=1", env=listing_imports)
    assert "00.jpg" in done.stdout
    assert "pyarrow.lib" in done.stderr
    assert "pandas.core" not in done.stderr
