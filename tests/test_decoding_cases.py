"""Small libraries with one awkward trait each. They lie beside the public photo sets."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from conftest import absent
from regionseek import Index
from regionseek.imaging import decode
from test_decoding_samples import difference


@pytest.fixture
def cases(shared_data):
    if not (shared_data.parent / "cases").is_dir():
        absent("the awkward cases are absent")
    return shared_data.parent / "cases"


def pixels_of(path):
    return decode(path.read_bytes()).pixels


@pytest.mark.parametrize(
    ("folder", "awkward", "plain"), [("heic_width", ".heic", ".jpg"), ("hdr_pq", "_pq.avif", "_sdr.jpg")]
)
def test_each_looks_like_its_jpeg(cases, folder, awkward, plain):
    paths = list((cases / folder).glob(f"*{awkward}"))
    assert len(paths) >= 3
    for path in paths:
        ours = pixels_of(path)
        twin = Image.open(str(path).replace(awkward, plain)).resize(ours.shape[1::-1], Image.Resampling.BOX)
        assert difference(ours, twin).mean() < 6, path.name


@pytest.mark.parametrize(("folder", "sound"), [("jpeg_no_end_marker", "whole.jpg"), ("png_ancillary", "plain.png")])
def test_each_flawed_file_matches_the_sound_one(cases, folder, sound):
    for path in (cases / folder).iterdir():
        assert difference(pixels_of(path), pixels_of(cases / folder / sound)).mean() < 0.3, path.name


def test_each_logo_finds_its_small_copy_first(cases, tmp_path):
    index = Index(tmp_path / "index")
    index.ingest(cases / "white_logos", workers=1)
    paths = list((cases / "white_logos").glob("*_?.png"))
    assert len(paths) == 8
    for path in paths:
        assert np.ptp(pixels_of(path)) > 150
        found = [Path(hit.path).stem for hit in index.search(path, k=2)]
        assert next(name for name in found if name != path.stem) == f"{path.stem}_small"


def test_all_were_taken_in_june(cases):
    dates = [decode(path.read_bytes()).taken for path in (cases / "dates").iterdir()]
    assert [taken and taken.date().isoformat() for taken in dates] == ["2019-06-15"] * 17


def test_every_picture_under_an_odd_name_is_read(cases):
    for path in (cases / "extensions").iterdir():
        if path.suffix != ".svg":
            assert difference(pixels_of(path), Image.open(path).convert("RGB")).max() <= 1, path.name
