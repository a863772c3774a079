"""Is a boxed logo, a carton or a kind of thing found in other photos, and is the hit's box on it?"""

import csv
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.collection import DATA
from quality_report.markdown import compose, table
from quality_report.photo_sets import NEURAL, full_index, indexed
from regionseek import Hit, Index
from regionseek.boxes import Box

SETS = ("logos", "groceries", "scenes")
TOP = 10
LEAST_IOU = 0.5
SMALL_SIDE = 96


class PartQuery(NamedTuple):
    path: Path
    label: str
    box: Box | None


class PartSet(NamedTuple):
    images: Path
    queries: list[PartQuery]
    truth: dict[str, dict[str, list[Box]]]  # by label and path, the known boxes


class Score(NamedTuple):
    mean_average_precision: float
    boxes: float | None  # None where the set has no true boxes

    def __str__(self) -> str:
        return f"{self.mean_average_precision:.2f}" + ("" if self.boxes is None else f" / {self.boxes:.2f}")


class Scores(NamedTuple):
    all_things: Score | None
    small_things: Score | None


def _rows(path: Path) -> list[PartQuery]:
    with path.open(newline="", encoding="utf-8") as file:
        return [
            PartQuery(
                path.parent / row["image"], row["label"], tuple(int(row[key]) for key in "xywh") if row["x"] else None
            )
            for row in csv.DictReader(file)
        ]


@cache
def part_set(name: str) -> PartSet:
    truth = defaultdict(dict)
    for path, label, box in _rows(DATA / name / "truth.csv"):
        truth[label].setdefault(str(path), []).extend([box] if box else [])
    return PartSet(DATA / name / "images", _rows(DATA / name / "queries.csv"), truth)


def part_index(work: Path, name: str, neural: bool = False, text: bool = False) -> Index:
    """Always with points. With text it has every family."""
    if text:
        return full_index(work, part_set(name).images, name)
    return indexed(work, part_set(name).images, neural, f"{name}-neural" if neural else name)


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    (corner, size), (other_corner, other_size) = np.reshape([first, second], (2, 2, 2))
    shared = np.maximum(np.minimum(corner + size, other_corner + other_size) - np.maximum(corner, other_corner), 0)
    return shared.prod() / (size.prod() + other_size.prod() - shared.prod())


def average_precision(ranked_paths: list[str], query: PartQuery, parts: PartSet) -> float:
    """An image that is not in the ranking is a miss."""
    right = parts.truth[query.label].keys() - {str(query.path)}
    ranks = np.flatnonzero([path in right for path in ranked_paths if path != str(query.path)]) + 1
    return float(np.sum(np.arange(1, len(ranks) + 1) / ranks) / len(right))


def boxes_on_target(hits: list[Hit], query: PartQuery, parts: PartSet) -> list[bool]:
    """For each right hit that has true boxes."""
    known = ((hit, parts.truth[query.label].get(hit.path)) for hit in hits)
    return [bool(hit.box) and any(overlap(hit.box, box) >= LEAST_IOU for box in boxes) for hit, boxes in known if boxes]


def small_things(parts: PartSet, label: str) -> tuple[PartSet, set[str]]:
    """The truth about the images in which the label's things are all small, and the label's other images."""
    small = {
        path: boxes
        for path, boxes in parts.truth[label].items()
        if boxes and all(max(box[2:]) < SMALL_SIDE for box in boxes)
    }
    return parts._replace(truth={label: small}), parts.truth[label].keys() - small.keys()


def score_of(judged: list[tuple[list[Hit], PartQuery, PartSet]]) -> Score | None:
    precisions = [average_precision([hit.path for hit in hits], query, parts) for hits, query, parts in judged]
    on_target = [fits for hits, query, parts in judged for fits in boxes_on_target(hits[:TOP], query, parts)]
    return Score(float(np.mean(precisions)), float(np.mean(on_target)) if on_target else None) if judged else None


def score(index: Index, parts: PartSet, method: str | None = None, weights: str | None = None) -> Scores:
    images = [(query.path, query.box) for query in parts.queries]
    every = len(list(parts.images.iterdir()))
    answers = index.search(images, every, method=method, weights=weights, anywhere=True, exclude_self=True).answers
    whole, small = [], []
    for query, answer in zip(parts.queries, answers, strict=True):
        whole.append((answer.hits, query, parts))
        truth, left_out = small_things(parts, query.label)
        if truth.truth[query.label].keys() - {str(query.path)}:
            small.append(([hit for hit in answer.hits if hit.path not in left_out], query, truth))
    return Scores(score_of(whole), score_of(small))


def section(work: Path) -> str:
    runs = [
        ("nothing", "`regions`, the default", False, "regions", None),
        ("`--points`", "`points`", False, "points", None),
        ("`--points`", "`combined`, the default", False, None, None),
    ]
    if NEURAL:
        runs += [
            ("`--neural`", "`neural`", True, "neural", None),
            ("`--neural`", "`objects`", True, "objects", None),
            ("`--neural`", "`combined`, the default", True, None, "points=0"),
            ("`--neural --points`", "`combined`, the default", True, None, None),
            ("`--text`", "`text`", True, "text", None),
            ("`--full`", "`combined`, the default", True, None, None),
        ]
    rows = []
    for switches, title, neural, method, weights in runs:
        text = switches in ("`--text`", "`--full`")
        scores = [score(part_index(work, name, neural, text), part_set(name), method, weights) for name in SETS]
        small = [one.small_things for one in scores if one.small_things]
        rows.append([switches, title, *(one.all_things for one in scores), *small])
    logos, groceries, scenes = (len(part_set(name).queries) for name in SETS)
    return compose(
        "## Finding a part in other photos",
        f"""Each cell is mAP / boxes. The latter is, of the right hits in a top {TOP} that have true boxes, the share
        whose box overlaps one with an IoU of {LEAST_IOU} or more. The whole ranking is asked for, and the query's own
        photo is left out. The sets are subsets saved again as JPEG, so the figures do not compare with published ones.
        The last two columns are of things under {SMALL_SIDE} pixels a side: images that hold a larger one are left
        out of the ranking.""",
        table(["ingested with", "method", *SETS, "small logos", "small in scenes"], rows),
        f"""**logos**: {logos} boxes in photos from FlickrLogos-27, by Yannis Kalantidis, Lluis Garcia Pueyo, Michele
        Trevisiol, Roelof van Zwol and Yannis Avrithis. **groceries**: {groceries} catalogue shots of cartons, many
        nearly alike, against shop photos, by Marcus Klasson, Cheng Zhang and Hedvig Kjellström. **scenes**: {scenes}
        boxes on kinds of thing in rooms and streets of ADE20K, by Bolei Zhou and colleagues. The settings of the
        points, objects and text were chosen on these three, and the objects' whitening was fitted, without labels,
        on half of scenes and on Flickr8k.""",
    )
