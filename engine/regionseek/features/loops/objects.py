"""Hole filling as in `segmentation`, and `selection`, on the runs of a mask, which are far fewer than its pixels."""

import math

import numpy as np
from numba import boolean, int32, int64, uint8, void

from regionseek.compiling import compiled
from regionseek.features.grid import BLOCKS
from regionseek.features.selection import PAPER_THRESHOLDS

_PLANE, _RUNS = uint8[:, ::1], int32[:, ::1]
# The columns of a table of runs. A run's object is named by the number of that object's first run.
_ROW, _START, _END, _OBJECT = range(4)
_ALPHA, _BETA, _TAU = PAPER_THRESHOLDS.alpha, PAPER_THRESHOLDS.beta, PAPER_THRESHOLDS.tau


@compiled(_RUNS(_PLANE, int64))
def _find_runs(mask: np.ndarray, value: int) -> np.ndarray:
    """The stretches of this value in each row, each still an object of its own."""
    height, width = mask.shape
    runs, count = np.empty((height * (width // 2 + 1), 4), np.int32), 0
    words = np.zeros(width // 8 + 1, np.uint64)
    changes = words.view(np.uint8)  # eight at a time, as most are zero
    places = np.empty(len(changes) + 1, np.int32)
    for y in range(height):
        row = mask[y]
        changes[0], changes[width] = row[0] == value, row[width - 1] == value
        for x in range(width - 1):
            changes[x + 1] = row[x] != row[x + 1]
        found = 0
        for word in range(len(words)):
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    places[found] = x
                    found += changes[x]
        for place in range(0, found, 2):
            runs[count, _ROW], runs[count, _OBJECT] = y, count
            runs[count, _START], runs[count, _END] = places[place], places[place + 1]
            count += 1
    return runs[:count]


@compiled(int64(_RUNS, int64))
def _first_run(runs: np.ndarray, run: int) -> int:
    while runs[run, _OBJECT] != run:
        runs[run, _OBJECT] = runs[runs[run, _OBJECT], _OBJECT]
        run = runs[run, _OBJECT]
    return run


@compiled(void(_RUNS, int64))
def _join_runs(runs: np.ndarray, reach: int) -> None:
    """Union-find. With a reach of 1, runs also touch at their corners."""
    first_above = 0
    for run in range(len(runs)):
        row, start, end = runs[run, _ROW], runs[run, _START], runs[run, _END]
        while runs[first_above, _ROW] < row - 1 or (
            runs[first_above, _ROW] == row - 1 and runs[first_above, _END] + reach <= start
        ):
            first_above += 1
        above = first_above
        while runs[above, _ROW] == row - 1 and runs[above, _START] < end + reach:
            ours, theirs = _first_run(runs, run), _first_run(runs, above)
            runs[max(ours, theirs), _OBJECT] = min(ours, theirs)
            above += 1
    for run in range(len(runs)):
        runs[run, _OBJECT] = runs[runs[run, _OBJECT], _OBJECT]


@compiled(void(_PLANE))
def fill_holes(mask: np.ndarray) -> None:
    """In place: set the background that does not reach the edge of the image."""
    height, width = mask.shape
    runs = _find_runs(mask, 0)
    _join_runs(runs, 0)
    outside = np.zeros(len(runs), np.uint8)
    for run in range(len(runs)):
        row = runs[run, _ROW]
        if row == 0 or row == height - 1 or runs[run, _START] == 0 or runs[run, _END] == width:
            outside[runs[run, _OBJECT]] = 1
    for run in range(len(runs)):
        if not outside[runs[run, _OBJECT]]:
            mask[runs[run, _ROW], runs[run, _START] : runs[run, _END]] = 255


@compiled(boolean[::1](_PLANE))
def salient_blocks(mask: np.ndarray) -> np.ndarray:
    """(9,), under the paper's thresholds."""
    height, width = mask.shape
    runs = _find_runs(mask, 255)
    _join_runs(runs, 1)
    areas, all_objects = np.zeros(len(runs), np.int64), 0
    for run in range(len(runs)):
        areas[runs[run, _OBJECT]] += runs[run, _END] - runs[run, _START]
        all_objects += runs[run, _END] - runs[run, _START]

    chosen = np.zeros(BLOCKS, np.bool_)
    for body in range(len(runs)):
        if areas[body] <= _ALPHA * all_objects:
            continue
        in_block, central = np.zeros(BLOCKS, np.int64), False
        for run in range(body, len(runs)):
            if runs[run, _OBJECT] != body:
                continue
            row, start, end = runs[run, _ROW], runs[run, _START], runs[run, _END]
            nearest = min(max(width // 2, start), end - 1)
            central = central or math.hypot((nearest + 0.5) / width - 0.5, (row + 0.5) / height - 0.5) < _BETA
            band = (row >= height // 3) + (row >= height * 2 // 3)
            for column in range(3):
                overlap = min(end, width * (column + 1) // 3) - max(start, width * column // 3)
                in_block[3 * band + column] += max(overlap, 0)
        for block in range(BLOCKS):
            chosen[block] |= central and in_block[block] > _TAU * areas[body]
    return chosen
