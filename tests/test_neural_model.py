from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from regionseek import models
from regionseek.errors import IndexUnavailable, InvalidOption
from regionseek.features import neural
from regionseek.features.frame import Frame
from regionseek.models import DINOV2, graph

SIZE = DINOV2.default_size


def embed(pixels, size=SIZE):
    return neural.embed(Frame(pixels), DINOV2.spec(size))


@pytest.fixture(scope="module")
def photos():
    data = pytest.importorskip("skimage.data")
    images = {"cat": data.chelsea(), "coffee": data.coffee(), "astronaut": data.astronaut(), "rocket": data.rocket()}
    return {name: resized(image, 384, 256) for name, image in images.items()}


def resized(pixels, width, height):
    return np.array(Image.fromarray(pixels).resize((width, height)))


def decoded(codes):
    return (codes.astype(float) - neural.ZERO) / neural.SCALE


def test_a_changed_copy_is_nearest_to_its_photo(neural_model, photos):
    stored = np.array([decoded(embed(photo, SIZE))[0] for photo in photos.values()])
    for position, photo in enumerate(photos.values()):
        similarity = stored @ decoded(embed(photo[20:-20, :30:-1, ::-1], SIZE))[0]
        assert similarity[position] > 0.5 > np.delete(similarity, position).max()


@pytest.mark.parametrize("block", [1, 5, 6])
def test_a_pasted_object_is_found_in_its_block(neural_model, photos, block):
    scene = resized(photos["rocket"], 384, 255)
    row, column = divmod(block, 3)
    scene[85 * row : 85 * (row + 1), 128 * column : 128 * (column + 1)] = resized(photos["cat"], 128, 85)
    query = neural.embed_part(Frame(photos["cat"]), DINOV2.spec())[0]
    assert (query.shape, query.dtype) == ((neural.DIMENSIONS,), np.uint8)
    assert (decoded(embed(scene, SIZE))[1:] @ decoded(query)).argmax() == block


@pytest.mark.parametrize(
    ("height", "width", "size"), [(1, 1, SIZE), (1, 384, SIZE), (384, 2, DINOV2.sizes[0]), (50, 70, DINOV2.sizes[-1])]
)
def test_any_shape_gives_ten_unit_vectors(neural_model, height, width, size):
    codes = embed(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8), size)
    assert (codes.shape, codes.dtype) == ((10, neural.DIMENSIONS), np.uint8)
    assert np.linalg.norm(decoded(codes), axis=1) == pytest.approx(1, abs=0.02)


def test_vectors_do_not_depend_on_earlier_inputs_or_threads(neural_model, photos):
    jobs = [(photo, size) for photo in photos.values() for size in (126, SIZE)]
    expected = [embed(*job) for job in jobs]
    with ThreadPoolExecutor(4) as pool:
        backwards = list(pool.map(lambda job: embed(*job), reversed(jobs)))
    np.testing.assert_array_equal(backwards[::-1], expected)


@pytest.mark.parametrize("size", [0, 224, 420, 210.0, "210"])
def test_a_wrong_size_names_the_allowed_ones(size):
    with pytest.raises(InvalidOption, match="126, 168, 210"):
        DINOV2.spec(size)


def test_quantised_weights_cannot_saturate_sixteen_bits():
    matrix = np.random.default_rng(0).normal(size=(40, 6)) * [0, 1e-6, 1, 1, 10, 1e4]
    codes, steps = graph.quantise_columns(matrix)
    assert 2 * 255 * np.abs(codes.astype(int)).max() <= np.iinfo(np.int16).max
    assert (np.abs(codes * steps - matrix) <= 0.5001 * steps).all()


def test_a_numpy_size_gives_a_spec_that_json_can_hold():
    assert type(DINOV2.spec(np.int64(126)).size) is int


def test_a_spec_of_other_weights_or_another_graph_is_refused():
    for change in ({"sha256": "0" * 64}, {"graph_version": 99}):
        other = replace(DINOV2.spec(), **change)
        assert other.version != DINOV2.spec().version
        with pytest.raises(IndexUnavailable, match="ingest --neural"):
            models.run(other, np.zeros((9, 9, 3), np.uint8))
