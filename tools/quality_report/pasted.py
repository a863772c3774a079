"""Does --anywhere find a kind of object inside unrelated scenes?"""

from pathlib import Path

from quality_report.markdown import compose, table
from quality_report.pasting import CLASSES, SCENES_A_CLASS, paste_objects
from quality_report.photo_sets import NEURAL, indexed

SIDES = (0.3, 0.45)


def section(work: Path) -> str:
    folder, queries = paste_objects(work / "pasted-objects", SIDES, places=(0, 1))
    methods = ("regions", *NEURAL)
    in_place, anywhere = (
        indexed(work, folder).evaluate(method=methods, queries=queries, anywhere=mode).methods for mode in (False, True)
    )
    rows = [
        [f"`{name}`", in_place[name].overall.precision[10], anywhere[name].overall.precision[10]] for name in methods
    ]
    for name in ("objects", "combined") if NEURAL else ():
        result = indexed(work, folder).evaluate(method=name, queries=queries, anywhere=True).methods[name]
        rows.append([f"`{name}`", "", result.overall.precision[10]])
    return compose(
        "## Finding an object inside scenes",
        f"""caltech101 photos of {CLASSES} classes are pasted at random places into {SCENES_A_CLASS} Wang scenes a
        class. Each keeps its proportions and has the area of a box with {SIDES[0]:.0%} to {SIDES[1]:.0%} of the scene's
        sides. The queries are the {len(queries)} other photos of those classes, so none is in any scene. Chance is
        {1 / CLASSES:.2f}. A third of the queries served to choose how `objects` describes a whole image.""",
        table(["method", "P@10 in place", "P@10 with `--anywhere`"], rows),
    )
