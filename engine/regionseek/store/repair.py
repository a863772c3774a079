"""Find damaged files, and take them out of the manifest so that they are made again."""

from dataclasses import dataclass, replace

import numpy as np

from regionseek.features.family import Family, GridFamily
from regionseek.store import manifest_files
from regionseek.store.building import with_derived_files, write_delta, write_feature
from regionseek.store.column_merging import rescued_columns
from regionseek.store.file_table import deletions
from regionseek.store.journal import DAMAGED, Journal
from regionseek.store.manifest import MANIFEST, RECHECK, SegmentEntry, StoredFile
from regionseek.store.rescuing import rescued_pack
from regionseek.store.segment import Segment, derived_role
from regionseek.store.segment_data import IMAGES
from regionseek.store.snapshot import Snapshot
from regionseek.store.writer import Writer, request_recheck


@dataclass(frozen=True)
class Verification:
    ok: bool
    files: int
    damaged: list[str]  # Parquet files or the manifest; the next ingest repairs them
    damaged_derived: list[str]  # FAISS indexes and the like; `rebuild` repairs them from Parquet
    unaccounted: list[str]  # Parquet files that are no part of the index, and that no writer will delete


def verify(snapshot: Snapshot) -> Verification:
    folder, files = snapshot.folder, list(snapshot.mapped_files())
    bad = [file.path for file in files if not file.matches_checksum()]
    if bad:
        request_recheck(folder)
    damaged = [str(path) for path in bad if path.suffix == ".parquet"]
    damaged_derived = [str(path) for path in bad if path.suffix != ".parquet"]
    strays = Journal(folder).unaccounted(snapshot.manifest)
    unaccounted = [str(folder / name) for name in strays if name.endswith((".parquet", DAMAGED))]
    loaded = manifest_files.load(folder)
    if loaded is None or loaded.manifest != snapshot.manifest:  # a writer has gone on, and the new files are its own
        unaccounted = []
    elif loaded.from_copy:
        damaged.insert(0, str(folder / MANIFEST))
    return Verification(not damaged and not damaged_derived, len(files), damaged, damaged_derived, unaccounted)


def drop_damaged(writer: Writer) -> list[str]:
    """Before an ingest. Only files that look changed are read, unless a check has asked for more."""
    recheck = writer.folder / RECHECK
    thorough = recheck.exists()
    sound = _sound_files(writer.snapshot, thorough)
    dropped = [file.name for file in writer.manifest.parquet_files() if file.name not in sound]
    segments = [_sound_part(writer, segment, sound) for segment in writer.snapshot.segments]
    roots, deltas = writer.manifest.roots, [sound[f.name] for f in writer.manifest.file_table if f.name in sound]
    if len(deltas) < len(writer.manifest.file_table):
        roots = tuple(replace(root, unaccounted=True) for root in roots)
        deltas += _cancel_forgotten_roots(writer, deltas)
    packs = []
    for file in writer.manifest.items:
        packs += [sound[file.name]] if file.name in sound else rescued_pack(writer, file.name)
    writer.commit(
        segments=tuple(filter(None, segments)),
        file_table=tuple(deltas),
        roots=roots,
        columns=rescued_columns(writer, sound),
        items=tuple(packs),
    )
    if thorough:
        recheck.unlink()
    return [*writer.repaired, *dropped]


def _sound_part(writer: Writer, segment: Segment, sound: dict[str, StoredFile]) -> SegmentEntry | None:
    """The segment without its damaged files, or None if its list of images is one of them."""
    entry = segment.entry
    parquet = _still_sound(entry.parquet, sound)
    if IMAGES not in parquet:
        return None
    for family in segment.families.values():
        if family.name not in parquet and (copy := _copy_in_faiss_files(segment, family)) is not None:
            parquet[family.name] = write_feature(writer, family, [copy])
    derived = {role: file for role, file in entry.derived.items() if role.partition(".")[0] in parquet}
    versions = {name: version for name, version in entry.versions.items() if name in parquet}
    sound_entry = replace(entry, versions=versions, parquet=parquet, derived=_still_sound(derived, sound))
    return with_derived_files(writer, sound_entry)


def _copy_in_faiss_files(segment: Segment, family: Family) -> np.ndarray | None:
    """Flat indexes that pass their checksums stand in for the images, which may be offline."""
    if not isinstance(family, GridFamily):
        return None
    roles = [derived_role(family, scope, "faiss") for scope in family.scopes]
    if not all(segment.is_current(role) and segment.derived[role].matches_checksum() for role in roles):
        return None
    return np.hstack([segment.vectors(family, scope) for scope in family.scopes])


def rebuild(writer: Writer, everything: bool) -> int:
    """Make the derived files that are missing or damaged, or all of them; returns how many were made."""
    made = 0
    for position in range(len(writer.manifest.segments)):
        segments, segment = list(writer.manifest.segments), writer.snapshot.segments[position]
        sound = {
            role: replace(file.stored, mtime_ns=file.mtime_ns)
            for role, file in segment.derived.items()
            if not everything and file.matches_checksum()
        }
        segments[position] = with_derived_files(writer, replace(segment.entry, derived=sound))
        made += len(segments[position].derived.items() - sound.items())
        writer.commit(segments=tuple(segments))
    return made


def _sound_files(snapshot: Snapshot, thorough: bool) -> dict[str, StoredFile]:
    """By name, with today's modification times: a copied index is then checksummed only once."""
    return {
        file.stored.name: replace(file.stored, mtime_ns=file.mtime_ns)
        for file in snapshot.mapped_files()
        if (file.matches_checksum() if thorough else file.trusted)
    }


def _still_sound(files: dict[str, StoredFile], sound: dict[str, StoredFile]) -> dict[str, StoredFile]:
    return {role: sound[file.name] for role, file in files.items() if file.name in sound}


def _cancel_forgotten_roots(writer: Writer, deltas: list[StoredFile]) -> list[StoredFile]:
    """A lost delta takes its deletions with it. A walk repeats them, except in roots that are gone."""
    names, roots = {file.name for file in deltas}, [root.number for root in writer.manifest.roots]
    orphans = [np.empty(0, np.int64)]
    for delta in writer.snapshot.files.deltas:
        if delta.file.stored.name in names:
            table = delta.file.read(["entry", "root"]).drop_null()
            orphans.append(table["entry"].to_numpy()[~np.isin(table["root"].to_numpy(), roots)])
    entries = np.concatenate(orphans)
    return [write_delta(writer, deletions(entries))] if len(entries) else []
