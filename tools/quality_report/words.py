"""Do words find the thing, is the box on it, and does the cut-off fall in the right place?"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.collection import DATA
from quality_report.markdown import compose, table
from quality_report.parts import PartQuery, Score, average_precision, part_index, part_set, score_of
from quality_report.photo_sets import NEURAL
from regionseek import Index, models
from regionseek.features.text.regions import turned
from regionseek.models import words
from regionseek.models.base import unit
from regionseek.search.words import GOOD_PROBABILITY
from regionseek.store.snapshot import Reader

FORMS = {"scenes": "{}", "logos": "{} logo"}
# Things that the rooms and streets are unlikely to hold.
ABSENT = (
    *("a giraffe", "a penguin", "a kangaroo", "a hedgehog", "an octopus", "a crocodile", "a panda", "a gorilla"),
    *("a submarine", "a space shuttle", "an astronaut", "a saxophone", "a chainsaw", "a unicycle", "a snowman"),
    *("sushi", "a hamburger", "a scuba diver", "a sumo wrestler", "a galaxy"),
)


def whole_image_rankings(index: Index, texts: Sequence[str]) -> list[list[str]]:
    """Paths, by the cosine of the whole image's vector alone, as other tools search."""
    snapshot, vectors, paths = Reader(index.path).snapshot(), [], []
    for segment in snapshot.segments:
        stored = segment.ragged(snapshot.families["text"], np.arange(segment.rows))
        for row, file in snapshot.files.files_of(segment.column("content_number")):
            vectors.append(stored.rows_of(row)["vector"][0])
            paths.append(file.path.decode())
    queries = turned(np.array([words.embed(models.SIGLIP2.spec(), text) for text in texts]))
    cosines = queries @ unit(np.array(vectors, np.float32)).T
    return [[paths[image] for image in np.argsort(-row)] for row in cosines]


def by_labels(work: Path, name: str) -> tuple[str, Score | None, list[object]]:
    """The whole image's mAP, our score, and what the cut-off keeps."""
    index, parts = part_index(work, name, text=True), part_set(name)
    queries = [PartQuery(Path(), label, None) for label in sorted({query.label for query in parts.queries})]
    texts = [FORMS[name].format(query.label) for query in queries]
    answers = [index.search(text=text, k=index.status().images).answers[0] for text in texts]
    whole = np.mean(
        [average_precision(*pair, parts) for pair in zip(whole_image_rankings(index, texts), queries, strict=True)]
    )

    pairs = list(zip(answers, queries, strict=True))
    kept = [hit.path in parts.truth[query.label] for answer, query in pairs for hit in answer.hits[: answer.good]]
    recall = sum(kept) / sum(len(parts.truth[query.label]) for query in queries)
    answered = f"{sum(bool(answer.good) for answer in answers)} of {len(answers)}"
    ours = score_of([(answer.hits, query, parts) for answer, query in pairs])
    return f"{whole:.3f}", ours, [name, f"{np.mean(kept):.2f}", f"{recall:.2f}", answered]


def by_captions(work: Path) -> tuple[float, float]:
    """R@1 of the whole image, and ours."""
    index = Index(work / "captions-text.index")
    index.ingest(DATA / "captions" / "images", text=True)
    with (DATA / "captions" / "captions.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    whole, ours = [], []
    for first in range(0, len(rows), words.REMEMBERED_TEXTS):  # so that each is embedded once
        texts = [row["caption"] for row in rows[first : first + words.REMEMBERED_TEXTS]]
        whole += [paths[0] for paths in whole_image_rankings(index, texts)]
        ours += [index.search(text=text, k=1)[0].path for text in texts]
    own = np.array([str(DATA / "captions" / row["image"]) for row in rows])
    return float(np.mean(own == whole)), float(np.mean(own == ours))


def section(work: Path) -> str:
    if not NEURAL:
        return compose("## Searching by words", "This is missing because the extra `neural` was not installed.")
    whole, ours, cut_offs = zip(*(by_labels(work, name) for name in FORMS), strict=True)
    whole_captions, our_captions = by_captions(work)
    scenes = part_index(work, "scenes", text=True)
    refused = sum(not scenes.search(text=text, good_only=True) for text in ABSENT)
    return compose(
        "## Searching by words",
        """The sets are those above, with each label as the words, and **captions**: 1,000 photos of Flickr8k, by Micah
        Hodosh, Peter Young and Julia Hockenmaier, each sought by its first caption. R@1 is the share whose own photo is
        first. The first row is how other tools search, with the same model.""",
        table(
            ["compared with", "scenes, mAP / boxes", '"LABEL logo", mAP / boxes', "captions, R@1"],
            [
                ["the whole image", *whole, whole_captions],
                [
                    "regions: `--text`",
                    *(f"{one.mean_average_precision:.3f} / {one.boxes:.2f}" for one in ours),
                    our_captions,
                ],
            ],
        ),
        f"""The good hits are those with a `probability` of {GOOD_PROBABILITY} or more. Over all labels together:""",
        table(["set", "precision", "recall", "labels with a good hit"], cut_offs),
        f"""Of {len(ABSENT)} things that scenes should not hold, such as "{ABSENT[0]}", {refused} got no good hit; one
        photo does show a gorilla. The regions, the boxes and the cut-off were chosen on these sets.""",
    )
