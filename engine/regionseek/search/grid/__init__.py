"""Exact ranking of the vectors on the 3x3 grid, which the matchers of blocks and of windows share."""
