"""How well `duplicates` finds copies that were added to the photo sets, beside perceptual hashes."""

import shutil
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image, ImageOps

from benchmarks.collection import DATA
from quality_report.markdown import compose, table
from quality_report.pages import A4, SCREEN, Saving, page
from regionseek import Index

COPIED = 200
# (photo set, seed). The thresholds were chosen on Wang, so the other sets are the fairer test.
TRIALS = (("wang", 0), ("wang", 1), ("caltech101", 0), ("camera", 0), ("scenes/images", 0))
HASHES = {"phash": imagehash.phash, "dhash": imagehash.dhash}
HASH_BITS = (0, 4, 8)

# (size, type size in pixels, contrast in grey levels)
PAGES = ((SCREEN, 16, 255), (SCREEN, 12, 120), (SCREEN, 11, 60), (A4, 42, 255), (A4, 25, 60))
DIGITS = "8635"
FULL_SIZE = (Saving("PNG"), Saving("JPEG", 90), Saving("JPEG", 60), Saving("WEBP", 80))
HALF_SIZE = (Saving("PNG", scale=0.5), Saving("JPEG", 75, 0.5), Saving("WEBP", 80, 0.5))

Pairs = set[frozenset[str]]

METHOD = f"""\
{COPIED} photos of each set, drawn with the seed (all, where a set has fewer), get three copies each: half size as JPEG,
full size as JPEG of quality 50, and PNG. A photo and its copies make six true pairs, and every other pair counts as
false, even where a set holds copies of its own. A cell is pair precision / pair recall. `duplicates` is scored on all
pairs within its groups. `imagehash` compares every pair of 64-bit hashes and accepts those that differ in at most the
given number of bits. The thresholds of `duplicates` were chosen on Wang and on made-up pages and dark frames."""

PAGE_METHOD = f"""\
Each made-up page comes in {len(DIGITS)} versions that differ in one digit, and each version is saved as
{", ".join(map(str, FULL_SIZE + HALF_SIZE))}. A cell gives the false pairs, and the recall of the true ones. In the last
column each version is there in one form only, so no pair is true."""


def add_copies(photos: list[Path], folder: Path, seed: int) -> list[list[str]]:
    """Writes three copies of some photos, and returns the true groups."""
    folder.mkdir(parents=True)
    groups = []
    for number in np.random.default_rng(seed).permutation(len(photos))[:COPIED]:
        with Image.open(photos[number]) as opened:
            image = ImageOps.exif_transpose(opened).convert("RGB")
        half, rough, lossless = (folder / f"{number}-{name}" for name in ("half.jpg", "q50.jpg", "full.png"))
        profile = image.info.get("icc_profile")
        image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS).save(half, icc_profile=profile)
        image.save(rough, quality=50, icc_profile=profile)
        image.save(lossless, compress_level=1)
        groups.append([str(path) for path in (photos[number], half, rough, lossless)])
    return groups


def pairs_within(groups: Iterable[Iterable[str]]) -> Pairs:
    return {frozenset(pair) for group in groups for pair in combinations(group, 2)}


def _hash_pairs(paths: list[Path]) -> dict[str, Pairs]:
    hashes: dict[str, list[int]] = {name: [] for name in HASHES}
    for path in paths:
        with Image.open(path) as opened:
            grey = ImageOps.exif_transpose(opened).convert("L")
        for name, function in HASHES.items():
            hashes[name].append(int(str(function(grey)), 16))
    found = {}
    for name, values in hashes.items():
        codes = np.array(values, np.uint64)
        differing = np.bitwise_count(codes[:, None] ^ codes)
        for bits in HASH_BITS:
            near = np.argwhere(np.triu(differing <= bits, 1))
            found[f"`imagehash` {name}, {bits} bits"] = pairs_within((str(paths[i]), str(paths[j])) for i, j in near)
    return found


def _trial(work: Path, name: str, seed: int) -> dict[str, str]:
    folder = work.resolve() / f"copies-{Path(name).parts[0]}-{seed}"
    shutil.rmtree(folder, ignore_errors=True)
    photos = sorted(path for path in (DATA / name).rglob("*") if path.suffix.lower() == ".jpg")
    true = pairs_within(add_copies(photos, folder / "copies", seed))
    index = Index(folder / "index")
    index.ingest(DATA / name, folder / "copies")
    found = {"`duplicates`": pairs_within(index.duplicates())}
    found |= _hash_pairs(photos + sorted((folder / "copies").iterdir()))
    return {
        finder: f"{len(pairs & true) / max(len(pairs), 1):.3f} / {len(pairs & true) / len(true):.3f}"
        for finder, pairs in found.items()
    }


def _page_groups(folder: Path, files: dict[str, bytes]) -> Pairs:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "images").mkdir(parents=True)
    for name, data in files.items():
        (folder / "images" / name).write_bytes(data)
    index = Index(folder / "index")
    index.ingest(folder / "images")
    return pairs_within([Path(path).name for path in group] for group in index.duplicates())


def _page_row(work: Path, size: tuple[int, int], type_size: int, contrast: int) -> list[str]:
    versions = {digit: page(size, digit, type_size, contrast) for digit in DIGITS}
    savings = FULL_SIZE + HALF_SIZE
    saved = {(digit, saving): saving.of(image) for digit, image in versions.items() for saving in savings}

    def cell(chosen: list[tuple[str, Saving]]) -> str:
        files = {f"{digit}-{saving.name}": saved[digit, saving] for digit, saving in chosen}
        true = pairs_within([name for name in files if name[0] == digit] for digit in DIGITS)
        found = _page_groups(work.resolve() / "pages", files)
        return f"{len(found - true)}" + (f" / {len(found & true) / len(true):.3f}" if true else "")

    mixes = (savings, FULL_SIZE[1:], savings[1:])
    cells = [cell([(digit, saving) for digit in DIGITS for saving in mix]) for mix in mixes]
    alone = cell(list(zip(DIGITS, (FULL_SIZE[1], FULL_SIZE[3], *HALF_SIZE[1:]), strict=True)))
    return [f"{size[0]}x{size[1]}, {type_size}-pixel type, contrast {contrast}", *cells, alone]


def pages_table(work: Path) -> str:
    header = ["page", "all forms", "lossy, full size", "all but the full-size PNG", "one form each"]
    return table(header, [_page_row(work, *kind) for kind in PAGES])


def section(work: Path) -> str:
    columns = {f"{Path(name).parts[0]}, seed {seed}": _trial(work, name, seed) for name, seed in TRIALS}
    finders = next(iter(columns.values()))
    rows = [[finder, *(column[finder] for column in columns.values())] for finder in finders]
    photos = table(["finder", *columns], rows)
    return compose("## Finding copies", photos, METHOD, "### One changed digit", pages_table(work), PAGE_METHOD)
