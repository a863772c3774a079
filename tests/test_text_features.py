"""The arithmetic of the family `text`, on made-up tokens."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.fft import dct

from regionseek.features.text import regions
from regionseek.features.text.grouping import group_masks
from regionseek.models import Tokens
from regionseek.models.base import unit


def random_vectors(seed, count, dimensions=768):
    return unit(np.random.default_rng(seed).normal(size=(count, dimensions)).astype(np.float32))


@pytest.mark.parametrize("seed", range(5))
def test_the_groups_are_those_of_average_linkage(seed):
    vectors = random_vectors(seed, 196, 6)
    labels = fcluster(linkage(vectors, "average", "cosine"), 27, "maxclust")
    assert set(map(bytes, group_masks(vectors, 27))) == {bytes(labels == label) for label in set(labels)}


def test_turning_is_the_orthonormal_dct():
    vectors = random_vectors(0, 3)
    np.testing.assert_allclose(regions.turned(vectors), dct(vectors, norm="ortho"), atol=1e-6)


@pytest.mark.parametrize(("rows", "columns"), [((2, 6), (8, 13)), ((0, 3), (0, 3)), ((10, 14), (1, 14))])
def test_a_things_box_is_where_its_patches_are(rows, columns):
    backdrop, thing, whole = random_vectors(0, 3)
    patches = np.tile(backdrop, (14, 14, 1))
    patches[slice(*rows), slice(*columns)] = thing
    patches = unit(patches.reshape(196, -1) + 0.3 * random_vectors(1, 196))
    stored = regions.stored_regions(Tokens(whole, patches, np.ones(196, np.float32)))
    scores = stored["vector"] @ regions.turned(thing)
    [box] = regions.likeliest_boxes(stored[None], scores[None])
    assert 14 * box == pytest.approx([columns[0], rows[0], columns[1], rows[1]], abs=0.5)


def test_a_blank_image_has_all_its_rows_and_a_box():
    [vector] = random_vectors(0, 1)
    stored = regions.stored_regions(Tokens(vector, np.tile(vector, (196, 1)), np.ones(196, np.float32)))
    assert np.unpackbits(stored["patches"], axis=1).sum(axis=0)[:196].tolist() == [1] * 196
    assert regions.likeliest_boxes(stored[None], np.zeros((1, len(stored)))).tolist() == [[0, 0, 1, 1]]
    assert stored.nbytes < 23_000
