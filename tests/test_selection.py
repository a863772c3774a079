import numpy as np
import pytest
from scipy import ndimage

from regionseek.features.frame import Frame
from regionseek.features.segmentation import DISK, LINES, fill_objects, find_edges
from regionseek.features.selection import Thresholds, salient_blocks
from scenes import scene


def with_squares(*squares):
    pixels = np.full((256, 384, 3), 220, np.uint8)
    for x, y, side in squares:
        pixels[y : y + side, x : x + side] = (160, 20, 20)
    return Frame(pixels).mask


def test_a_small_object_off_centre_selects_its_own_block():
    # It covers 5% of block 6, which a rule about the block's share would pass over.
    assert salient_blocks(with_squares((280, 115, 24))) == (6,)


def test_an_object_on_a_crossing_selects_the_four_blocks():
    assert salient_blocks(with_squares((108, 65, 40))) == (1, 2, 4, 5)


def test_a_sliver_in_the_next_block_counts_only_under_a_lower_tau():
    mask = with_squares((197, 95, 60))
    assert salient_blocks(mask) == (5,)
    assert salient_blocks(mask, Thresholds(tau=0.01)) == (5, 6)


def test_small_and_distant_objects_are_not_relevant():
    subject, speck, corner = (160, 95, 60), (280, 120, 10), (5, 5, 50)
    assert salient_blocks(with_squares(subject, speck, corner)) == (5,)
    assert salient_blocks(with_squares(subject, speck, corner), Thresholds(alpha=0.01)) == (5, 6)
    assert salient_blocks(with_squares(subject, speck, corner), Thresholds(beta=0.7)) == (1, 5)


def test_a_flat_image_has_no_relevant_object():
    assert salient_blocks(with_squares()) == ()


@pytest.mark.parametrize("seed", range(40))
def test_mask_and_blocks_agree_with_a_plain_scipy_version(seed):
    edges = find_edges(Frame(scene(seed, (300, 210))).grey)
    mask = edges > 0
    for line in LINES:
        mask = ndimage.binary_dilation(mask, line)
    mask = ndimage.binary_erosion(ndimage.binary_fill_holes(mask), DISK, border_value=1)
    assert ((fill_objects(edges) > 0) == mask).all()

    labels, count = ndimage.label(mask, np.ones((3, 3)))
    expected = set()
    for rows, columns in (np.nonzero(labels == label) for label in range(1, count + 1)):
        if len(rows) > mask.sum() / 5 and np.hypot((rows + 0.5) / 210 - 0.5, (columns + 0.5) / 300 - 0.5).min() < 0.4:
            expected |= set(np.flatnonzero(np.bincount(rows // 70 * 3 + columns // 100) > len(rows) / 10) + 1)
    assert salient_blocks(fill_objects(edges)) == tuple(sorted(expected))
