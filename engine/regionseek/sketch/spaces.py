"""Which vectors are sketched."""

from typing import NamedTuple

import numpy as np

from regionseek.features.family import SLOT_COUNT, GridFamily, Scope

# The papers compare histograms as frequencies, which are the squares of what is stored. By family and scope.
FREQUENCY_SKETCH_SIZES = {("channels", "blocks"): 16, ("texture", "blocks"): 16, ("bands", "whole"): 32}


class SpaceName(NamedTuple):
    family: str
    scope: Scope
    squared: bool = False


class Space(NamedTuple):
    """The vectors of one family and scope, as stored or as frequencies. Distances in it are in the family's scale."""

    family: GridFamily
    scope: Scope
    squared: bool = False

    @property
    def name(self) -> SpaceName:
        return SpaceName(self.family.name, self.scope, self.squared)

    @property
    def slots(self) -> int:
        return SLOT_COUNT[self.scope]

    @property
    def sketch_size(self) -> int:
        """0 if it is not sketched."""
        if self.squared:
            return FREQUENCY_SKETCH_SIZES.get((self.family.name, self.scope), 0)
        return self.family.sketch_size if self.scope in self.family.scopes else 0

    @property
    def has_windows(self) -> bool:
        return self.scope == "blocks" and not self.squared

    def values(self, stored: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        values = np.subtract(stored, self.family.zero, dtype=dtype)
        if self.squared:
            values *= values
            values /= self.family.scale
        return values


def sketch_kind(scope: Scope, squared: bool) -> str:
    """How the name of a space's sketch file ends."""
    return f"{scope}.squared.sketch" if squared else f"{scope}.sketch"
