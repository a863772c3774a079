"""Does --same trace an edited copy to its original, and keep quiet about everything else?"""

from pathlib import Path

import numpy as np
from PIL import Image

from quality_report.edits import COPIES, JPEG_QUALITY, OVERLAYS, as_jpeg
from quality_report.markdown import compose, table
from quality_report.parts import part_index, part_set
from quality_report.photo_sets import SEED, indexed, photos_of
from regionseek import Index

COPIES_A_KIND = 50
ABSENT_PHOTOS = 300
PHOTOS_AN_OVERLAY = 15
OVERLAID_SIZE = (512, 384)


def _opened(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB")


def originals_first(index: Index, photos: list[Path], count: int = COPIES_A_KIND) -> dict[str, float]:
    random, shares = np.random.default_rng(SEED), {}
    for kind, edit in COPIES.items():
        originals = random.choice(photos, count, replace=False)
        answers = index.search([as_jpeg(edit(_opened(path), random)) for path in originals], 20, same=True).answers
        firsts = [answer.hits[0].path if answer.hits else None for answer in answers]
        shares[kind] = float(np.mean([first == str(path) for first, path in zip(firsts, originals, strict=True)]))
    return shares


def absent_unmatched(index: Index, count: int = ABSENT_PHOTOS) -> float:
    absent = np.random.default_rng(SEED).choice(photos_of("wang") + photos_of("caltech101"), count, replace=False)
    return float(np.mean([not answer.hits for answer in index.search(list(absent), 1, same=True).answers]))


def overlays_told_apart(work: Path, photos: list[Path]) -> dict[str, float]:
    """By overlay, the share of pairs of different photos that bear it and are not called the same."""
    folder, random = work / "overlaid", np.random.default_rng(SEED)
    for number, overlay in enumerate(OVERLAYS.values()):
        (folder / str(number)).mkdir(parents=True, exist_ok=True)
        for path in random.choice(photos, PHOTOS_AN_OVERLAY, replace=False):
            overlaid = overlay(_opened(path).resize(OVERLAID_SIZE), np.random.default_rng(number))
            (folder / str(number) / path.name).write_bytes(as_jpeg(overlaid))
    index, shares = indexed(work, folder, False), {}
    for number, kind in enumerate(OVERLAYS):
        own = folder / str(number)
        wrong = index.search(own, None, same=True, under=own, exclude_self=True)
        shares[kind] = 1 - len(wrong) / (PHOTOS_AN_OVERLAY * (PHOTOS_AN_OVERLAY - 1))
    return shares


def section(work: Path) -> str:
    index, photos = part_index(work, "scenes"), sorted(part_set("scenes").images.iterdir())
    return compose(
        "## Telling the very same picture",
        f"""{COPIES_A_KIND} copies of each kind, saved at JPEG quality {JPEG_QUALITY}, are searched with `--same` among
        the {len(photos):,} scenes. The screenshots are 1920x1080 and full of text.""",
        table(
            ["copy", "original first"],
            [[kind, f"{share:.0%}"] for kind, share in originals_first(index, photos).items()],
        ),
        f"""Of {ABSENT_PHOTOS} Wang and caltech101 photos, which that index does not hold,
        {absent_unmatched(index):.1%} get no match. Below, {PHOTOS_AN_OVERLAY} different scenes bear the very same
        overlay, and each is searched among the others.""",
        table(
            ["overlay", "pairs told apart"],
            [[kind, f"{share:.1%}"] for kind, share in overlays_told_apart(work, photos).items()],
        ),
    )
