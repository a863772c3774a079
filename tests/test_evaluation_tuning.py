import shutil

import numpy as np
import pytest
from PIL import Image

from regionseek import Index
from regionseek.evaluation import EvaluationOptions
from regionseek.evaluation.task import Task
from regionseek.evaluation.tuning import split_queries
from scenes import scene

POOR_WEIGHTS = "color=0.01,texture=1,shape=1"


@pytest.fixture(scope="module")
def tinted(tmp_path_factory):
    """Classes that only colour tells apart: the same scenes in red, green and blue."""
    root = tmp_path_factory.mktemp("tinted")
    for channel, name in enumerate(("red", "green", "blue")):
        (root / name).mkdir()
        for seed in range(12):
            tint = np.roll([1, 0.5, 0.5], channel)
            Image.fromarray((scene(seed)[..., :1] * tint).astype(np.uint8)).save(root / name / f"{seed}.png")
        shutil.copy(root / name / "0.png", root / name / "copy.png")
    index = Index(tmp_path_factory.mktemp("tinted-index"))
    index.ingest(root, workers=1)
    return index


def test_the_gain_is_that_of_the_printed_weights_on_queries_not_fitted_to(tinted):
    task = Task(tinted._corpus(), EvaluationOptions())
    fitted, held_out = split_queries(task, seed=0)
    content_of = dict(zip(task.gallery.paths, task.gallery.content_ids, strict=True))
    assert not {content_of[path] for path in fitted} & {content_of[path] for path in held_out}
    assert sorted(task.labels[path] for path in fitted) == sorted(["red", "green", "blue"] * 6)
    tuning = tinted.evaluate(tune=True, weights=POOR_WEIGHTS, exclude_self=True).tuning
    for weights, reported in ((POOR_WEIGHTS, tuning.before), (tuning.option, tuning.after)):
        assert tinted.evaluate(queries=held_out, weights=weights, exclude_self=True).map == reported.map
    assert tuning.after.map > 0.95 > tuning.before.map
    assert tuning.weights["color"] > 0.1


def test_the_command_prints_the_weights_to_use(cli, tinted):
    option = tinted.evaluate(tune=True, weights=POOR_WEIGHTS).tuning.option
    printed = cli("evaluate", "--index", tinted.path, "--tune", "--weights", POOR_WEIGHTS).stdout
    assert printed.endswith(f"To use them: --method regions --weights {option}\n")
