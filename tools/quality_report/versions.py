"""How well `duplicates --similar` finds edited copies that have leaked from one folder to another."""

import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image, ImageDraw, ImageOps

from benchmarks.collection import DATA
from quality_report.copies import HASHES
from quality_report.markdown import compose, table
from regionseek import Index

TRAIN, TEST, EACH_EDIT = 700, 300, 20
SETS = ("scenes/images", "caltech101")
Pairs = set[tuple[str, str]]  # (in train, in test)


def cut(image: Image.Image, share: float, random: np.random.Generator) -> Image.Image:
    width, height = (round(side * share) for side in image.size)
    left, top = int(random.integers(image.width - width + 1)), int(random.integers(image.height - height + 1))
    return image.crop((left, top, left + width, top + height))


def turned(image: Image.Image, random: np.random.Generator) -> Image.Image:
    angle = random.choice([90, 180, 270, 5, -10, 15])
    return image.rotate(angle, Image.Resampling.BICUBIC, expand=angle % 90 == 0)


def captioned(image: Image.Image, random: np.random.Generator) -> Image.Image:
    image = image.copy()
    pen, size = ImageDraw.Draw(image), max(8, min(image.width // 12, image.height // 9))
    if random.random() < 0.5:
        pen.rectangle((0, 0.84 * image.height, *image.size), "black")
    place = image.width / 2, 0.92 * image.height
    pen.text(place, "SEEN ON MY TRAVELS", "white", anchor="mm", font_size=size, stroke_width=1, stroke_fill="black")
    return image


EDITS: dict[str, Callable[[Image.Image, np.random.Generator], Image.Image]] = {
    "cut to 90%": lambda image, random: cut(image, 0.9, random),
    "cut to 70%": lambda image, random: cut(image, 0.7, random),
    "mirrored": lambda image, _: ImageOps.mirror(image),
    "turned": turned,
    "captioned": captioned,
    "squeezed": lambda image, _: image.resize((224, 224)),
    "grey": lambda image, _: image.convert("L"),
}

METHOD = f"""\
{TRAIN} photos of a set are in one folder. Another holds {TEST} others, and {EACH_EDIT * len(EDITS)} edited copies of
photos in the first, {EACH_EDIT} of each kind: cut to 90% or 70% of a side, mirrored, turned, captioned, squeezed to
224x224, and grey. A cell is precision / recall of the pairs between the folders, and the number of errors. Every pair
that was not planted counts as false, even where a set holds copies of its own; in brackets, the errors without the
false pairs of two unedited photos, for which the others' thresholds are chosen again. `imagehash` (the better of phash
and dhash) and DINOv2 (the cosine of whole-image vectors, from `ingest --neural`) pair each image of the second folder
with its nearest in the first, at the threshold that gives them the fewest errors on that very set. The thresholds of
`duplicates` were chosen on Wang and scenes."""


def make_split(name: str, folder: Path, seed: int = 0) -> Pairs:
    """Writes the folders `train` and `test`, and returns the true pairs."""
    random = np.random.default_rng(seed)
    photos = sorted((DATA / name).rglob("*.jpg"))
    chosen = [photos[number] for number in random.permutation(len(photos))[: TRAIN + TEST]]
    for side in ("train", "test"):
        (folder / side).mkdir(parents=True)
    for number, photo in enumerate(chosen):
        shutil.copy(photo, folder / ("train" if number < TRAIN else "test") / f"{number}.jpg")
    true = set()
    for number, (kind, edit) in enumerate(list(EDITS.items()) * EACH_EDIT):
        with Image.open(chosen[number]) as image:
            edit(image.convert("RGB"), random).save(folder / "test" / f"{number} {kind}.jpg", quality=85)
        true.add((f"{number}.jpg", f"{number} {kind}.jpg"))
    return true


def leaks(index: Index, folder: Path) -> Pairs:
    found = set()
    for group in index.duplicates(similar=True, between=(folder / "train", folder / "test")):
        train, test = (
            [Path(path).name for path in group if Path(path).parent.name == side] for side in ("train", "test")
        )
        found |= {(one, other) for one in train for other in test}
    return found


def _errors(found: Pairs, true: Pairs) -> tuple[int, int]:
    """All of them, and those that involve an edited copy."""
    wrong = found ^ true
    return len(wrong), sum(" " in test for _, test in wrong)


def _cell(choices: list[Pairs], true: Pairs) -> str:
    """The best of the pairs that several thresholds give."""
    errors = [_errors(found, true) for found in choices]
    found = choices[errors.index(min(errors))]
    right = len(found & true)
    fewest = f"{min(errors)[0]} ({min(planted for _, planted in errors)})"
    return f"{right / max(len(found), 1):.3f} / {right / len(true):.3f}, {fewest}"


def _by_threshold(distances: np.ndarray, train: list[Path], test: list[Path]) -> list[Pairs]:
    """`distances` is (test, train)."""
    pairs = [(train[column].name, path.name) for column, path in zip(distances.argmin(axis=1), test, strict=True)]
    nearest = distances.min(axis=1)
    return [{pairs[row] for row in np.flatnonzero(nearest <= limit)} for limit in np.unique(nearest)]


def _hashed(train: list[Path], test: list[Path]) -> list[Pairs]:
    choices = []
    for function in HASHES.values():
        one, other = (np.array([function(Image.open(path)).hash.ravel() for path in side]) for side in (test, train))
        choices += _by_threshold((one[:, None] != other).sum(axis=2), train, test)
    return choices


def _embedded(index: Index, train: list[Path], test: list[Path]) -> list[Pairs]:
    exported = index.path.with_suffix(".parquet")
    index.export(exported, "path,neural")
    columns = pq.read_table(exported).to_pydict()
    vectors = dict(zip(columns["path"], columns["neural"], strict=True))
    one, other = (np.array([vectors[str(path)] for path in side]) for side in (test, train))
    one, other = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in (one, other))
    return _by_threshold(1 - one @ other.T, train, test)


def _trial(work: Path, name: str) -> dict[str, str]:
    folder = work.resolve() / f"versions-{Path(name).parts[0]}"
    for side in ("train", "test"):
        shutil.rmtree(folder / side, ignore_errors=True)
    true = make_split(name, folder)
    train, test = (sorted((folder / side).iterdir()) for side in ("train", "test"))
    neural = bool(find_spec("onnxruntime"))
    index = Index(folder / "index")
    index.ingest(folder / "train", folder / "test", points=True, neural=neural)
    choices = {"`duplicates --similar`": [leaks(index, folder)], "`imagehash`": _hashed(train, test)}
    if neural:
        choices["DINOv2"] = _embedded(index, train, test)
    return {finder: _cell(found, true) for finder, found in choices.items()}


def section(work: Path) -> str:
    columns = {Path(name).parts[0]: _trial(work, name) for name in SETS}
    rows = [[finder, *(column[finder] for column in columns.values())] for finder in columns["scenes"]]
    return compose("## Finding edited copies", table(["finder", *columns], rows), METHOD)
