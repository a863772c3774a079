"""Give an added image's bytes back."""

from regionseek.errors import InvalidOption, UnreadableImage
from regionseek.items.committing import stored_contents
from regionseek.store.keys import checked_key, name_of
from regionseek.store.snapshot import Snapshot


def read(snapshot: Snapshot, key: str) -> bytes:
    key, root = checked_key(key), snapshot.manifest.added_root
    entries = snapshot.files.entries_named(root.number, [name_of(key)])[0] if root else []
    if not entries:
        raise InvalidOption(f"no image has the key {key!r:.80}")
    row = snapshot.packs.intact(key)
    if row and row.content_id and row.data is not None:
        # If the newest pack is missing, the row is that of an image which the key had before.
        content = stored_contents(snapshot, [row.content_id]).get(row.content_id)
        if content and content.number in (entry.content_number for entry in entries):
            return row.data
    raise UnreadableImage(f"the bytes of {key!r:.80} are damaged or missing; run regionseek verify, or add it again")
