"""Groups of copies, which are safe to delete from, and groups of versions and bursts, which are to review."""

from regionseek.duplicates.finding import DuplicatesKeywords, find_duplicates
from regionseek.duplicates.groups import Duplicates, Member

__all__ = ["Duplicates", "DuplicatesKeywords", "Member", "find_duplicates"]
