"""A key is any text. In a path it is escaped into one plain ASCII name, so nothing can read it as a place."""

import os
from urllib.parse import quote, unquote

from regionseek.errors import InvalidOption

LONGEST_KEY = 4096


def checked_key(key: object) -> str:
    if not isinstance(key, str):
        raise InvalidOption(f"a key is text, not {key!r:.60}; convert it with str()")
    if not 0 < len(key) <= LONGEST_KEY:
        raise InvalidOption(f"a key has 1 to {LONGEST_KEY:,} characters, not {len(key):,}")
    try:
        key.encode()
    except UnicodeError:
        raise InvalidOption(f"the key {key!r:.60} is not valid Unicode") from None
    return str(key)


def name_of(key: str) -> bytes:
    name = quote(key, safe="")
    return (f"%2E{name[1:]}" if name.startswith(".") else name).encode()


def key_of(name: bytes | str) -> str:
    return unquote(os.fsdecode(name))
