"""Groups of identical, resized and recompressed copies, found from the index alone."""

from regionseek.duplicates.groups import find_duplicates

__all__ = ["find_duplicates"]
