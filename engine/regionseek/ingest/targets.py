"""Turn the paths that an ingest is given into roots, and say which roots it looks at."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from regionseek import sources
from regionseek.errors import InvalidOption, RegionseekError
from regionseek.ingest.options import IngestOptions
from regionseek.paths import ancestors, composed, contains, is_url, resolve
from regionseek.sources import Found
from regionseek.sources.root_map import RootMap
from regionseek.sources.selection import Library, Selection
from regionseek.store.manifest import NAMED_FILES, Manifest, Root
from regionseek.store.manifest_files import has_packs


@dataclass(frozen=True)
class Targets:
    """What one ingest looks at."""

    roots: tuple[Root, ...]  # all of the index's, with today's settings
    removed: tuple[str, ...]  # as in the manifest
    next_root: int
    refreshed: frozenset[int]  # the roots that are listed in full
    named_files: dict[int, list[bytes]]  # by root
    changed: dict[int, list[bytes]] = field(default_factory=dict)  # by refreshed root, if only these need be listed


def look_at(manifest: Manifest, paths: Sequence[str], index_folder: str) -> dict[str, Found]:
    """What each path is. One that cannot be found is refused, unless it holds roots, which are then offline."""
    if not paths and not manifest.roots and not has_packs(Path(index_folder)):
        raise RegionseekError(f"the index at {index_folder} has no roots to refresh; run regionseek ingest FOLDER")
    roots = RootMap(manifest.roots)
    found = {path: sources.look(path) for path in paths}
    for path in paths:
        if (container := sources.container_of(path)) and not roots.within(path):
            container.check(path)
            owner = roots.owner(path)
            if found[path] is Found.IMAGE and (owner is None or owner.kind != sources.kind_of(path)):
                raise InvalidOption(f"{path} cannot be taken in on its own; ingest {os.path.dirname(path)}")
        if found[path] is Found.NOTHING and not roots.within(path):
            if is_url(path) and container is None:
                raise InvalidOption(f"cannot take in {path}: of addresses, only s3://, gs:// and az:// are read")
            raise RegionseekError(
                f"{path} does not exist or may not be read; check the name, its drive and permissions"
            )
        if contains(index_folder, path):
            raise InvalidOption(f"{path} is the index itself; give --index a folder of its own")
    return found


def choose_targets(manifest: Manifest, given: dict[str, Found], options: IngestOptions) -> Targets:
    """With nothing given, every root is refreshed and takes the options' settings."""
    names = set(map(composed, given))
    roots = [_readmit(root, names) for root in manifest.roots]
    removed = tuple(path for path in manifest.removed if names.isdisjoint(ancestors(composed(path))))

    collections = sorted(path for path, found in given.items() if found is Found.COLLECTION)
    new_roots = _new_roots(roots, collections, manifest.next_root)
    next_root = manifest.next_root + len(new_roots)
    roots = [_configured(root, options) if root.path in given or not given else root for root in roots + new_roots]

    # A folder may have given way to an archive of the same name, or the other way round.
    roots = [
        replace(root, kind=sources.kind_of(root.path))
        if root.walked and given.get(root.path) is Found.COLLECTION
        else root
        for root in roots
    ]

    # An image in an archive or bucket is listed with its root.
    images = [path for path, found in given.items() if found is Found.IMAGE]
    contained, known = set(filter(sources.container_of, images)), RootMap(roots)
    holders = {root.number for root in map(known.owner, contained) if root}
    owners = _owners(roots, [path for path in images if path not in contained])
    if homeless := [os.path.dirname(path) for path, root in owners.items() if root is None]:
        roots.append(Root(next_root, os.path.commonpath(homeless), NAMED_FILES))
        next_root += 1
    named_files = defaultdict(list)
    for path, root in owners.items():
        named_files[(root or roots[-1]).number].append(os.fsencode(path))

    refreshed = (root.number for root in roots if not given or not given.keys().isdisjoint(ancestors(root.path)))
    return Targets(tuple(roots), removed, next_root, frozenset({*refreshed, *holders}), dict(named_files))


def changed_targets(manifest: Manifest, places: Iterable[str]) -> Targets:
    """For files, folders and roots in which something has happened. No root is added, and no setting changes."""
    roots, changed, whole = RootMap(manifest.roots), defaultdict(list), set[int]()
    for place in places:
        whole.update(root.number for root in roots.within(place))
        if (owner := roots.owner(place)) and owner.path != place:
            changed[owner.number].append(os.fsencode(place))
    in_part = {number: paths for number, paths in changed.items() if number not in whole}
    return Targets(manifest.roots, manifest.removed, manifest.next_root, frozenset({*whole, *in_part}), {}, in_part)


def _readmit(root: Root, names: set[str]) -> Root:
    """What was removed comes back when it is ingested by name."""
    return replace(root, removed=tuple(path for path in root.removed if composed(root.place(path)) not in names))


def _new_roots(roots: Sequence[Root], paths: Sequence[str], first_number: int) -> list[Root]:
    """A root inside another starts with its setting for hidden files."""
    known, added = RootMap(roots), list[Root]()
    for path in paths:
        if known.walked_at(path) is None:
            enclosing = known.owner(path)
            hidden = enclosing is not None and enclosing.hidden
            added.append(Root(first_number + len(added), path, sources.kind_of(path), hidden=hidden))
            known.add(added[-1])
    return added


def _configured(root: Root, options: IngestOptions) -> Root:
    kept = () if options.clear_excludes else root.excludes
    hidden = root.hidden if options.hidden is None else options.hidden
    # A path as the shell completes it starts from the working folder, not from the root.
    root_path = composed(root.path)
    typed = [composed(resolve(glob)) for glob in options.exclude if os.sep in glob.rstrip(os.sep)]
    inside = [os.path.relpath(path, root_path) for path in typed if contains(root_path, os.path.dirname(path))]
    return replace(root, excludes=tuple(dict.fromkeys([*kept, *options.exclude, *inside])), hidden=hidden)


def _owners(roots: Sequence[Root], files: Sequence[str]) -> dict[str, Root | None]:
    """A named file goes to the root whose walk would find it. Any other is followed on its own."""
    library = Library(roots)
    selections: dict[int, Selection] = {}
    owners = {}
    for path in files:
        root = library.roots.owner(path)
        if root and root.number not in selections:
            selections[root.number] = Selection(root, library)
        raw = os.fsencode(path)
        is_walked = root and Selection.has_image_name(raw) and selections[root.number].reaches(raw)
        owners[path] = root if is_walked else library.roots.owner(path, walked=False)
    return owners
