"""Hits as Python objects, tables and files."""

from regionseek.results.collection import Batch, Results

__all__ = ["Batch", "Results"]
