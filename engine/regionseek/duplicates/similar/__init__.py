"""Versions of one picture, and bursts. These groups are to review: their members differ."""
