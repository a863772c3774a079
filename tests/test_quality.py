"""Floors on the public photo sets, with every image as a query and the query counted."""

import numpy as np
import pytest

from quality_report.block_rules import covered_blocks
from regionseek import Index
from regionseek.features.selection import salient_blocks


@pytest.fixture(scope="module")
def on_wang(wang_index):
    methods = wang_index.evaluate(method="srob,3rcs-l1,regions,scene").methods
    assert {result.overall.queries for result in methods.values()} == {1000}
    return {name: result.overall for name, result in methods.items()}


@pytest.mark.parametrize(("method", "floor"), [("srob", 0.60), ("regions", 0.765), ("scene", 0.785)])
def test_precision_at_20_on_wang(on_wang, method, floor):
    assert on_wang[method].precision[20] >= floor


def test_weighted_precision_on_wang(on_wang):
    assert on_wang["3rcs-l1"].weighted_precision == pytest.approx(0.625, abs=0.03)
    assert on_wang["scene"].weighted_precision >= 0.70


def test_regions_on_caltech101(shared_data, tmp_path):
    index = Index(tmp_path / "index")
    index.ingest(shared_data / "caltech101")
    assert index.evaluate(method="regions").precision[20] >= 0.19


def test_the_older_rule_overlooks_a_small_object_that_the_proportional_rule_finds():
    mask = np.zeros((90, 90), np.uint8)
    mask[38:50, 38:50] = 255  # 16% of the middle block
    assert salient_blocks(mask) == covered_blocks(mask, 0.1) == (5,)
    assert covered_blocks(mask, 0.35) == ()
