"""Where a paper is ambiguous, and what we implement."""

from pathlib import Path

from quality_report.markdown import compose, table

SROB = {
    "The blur and the edge threshold are not given.": "A 5x5 Gaussian; edges are above twice the RMS Sobel gradient.",
    "Four line dilations: in sequence or as one element?": "In sequence, which closes more gaps.",
    'Erosion by a "circle with size 3".': "A disk of radius 3.",
    "The elements are in pixels of a 384x256 image.": "Larger images are shrunk to 384 on the long side.",
    "The text asks for the average object area, and Eq. 3 for a fifth of the total.": "Eq. 3.",
    "Beta = 0.4 has no unit.": "Both sides of the image are scaled to 0..1.",
    "An image may have no relevant object.": "All blocks are compared, and the search says so.",
    "Eq. 10 (hue), 12 and 14 (moments) have misprints.": "Standard HSV and Hu's own seven moments.",
    "The histograms' bins are not given.": "16 each for H, S and V, each channel summing to 1.",
    "P and R of the LBP are not given.": "The 8 neighbours on the pixel grid, and all 256 patterns.",
    "Moments of what?": "Grey levels of 0 to 255 under the object mask, with no logarithm.",
    "Eq. 15 has no sum, and the terms have no common scale.": "Euclidean over all bins; terms are not rescaled.",
    "The queries are not named.": "Every image, counted among its own hits.",
}
THREE_REGIONS = {
    "The median filter's size is not given.": "3x3.",
    "The 256 colours are not given.": "One palette for all images: 16 hues x 4 saturations x 4 values.",
    "The heights of top, middle and bottom are not given.": "Equal thirds, each histogram summing to 1.",
    "The distance is called Euclidean, but is also written D = M - S.": "`3rcs` is Euclidean and `3rcs-l1` is L1.",
    "Is the query among its own hits?": "Yes: each query is said to have 100 relevant images.",
}


def section(work: Path) -> str:
    return compose(
        "## How we read the papers",
        table(["SROB leaves open", "our reading"], SROB.items()),
        table(["3RCS leaves open", "our reading"], THREE_REGIONS.items()),
    )
