"""A slow, plain search that follows docs/format.md and docs/methods.md. It shares no code with the package."""

import json
import os
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

# method: {label: (family, scope, how two stored vectors are compared)}
TERMS = {
    "regions": {
        "color": ("color", "blocks", "roots"),
        "texture": ("texture", "blocks", "roots"),
        "shape": ("shape", "whole", "roots"),
    },
    "srob": {
        "color": ("channels", "blocks", "squares"),
        "texture": ("texture", "blocks", "squares"),
        "shape": ("moments", "whole", "roots"),
    },
    "3rcs": {"color": ("bands", "whole", "squares")},
    "3rcs-l1": {"color": ("bands", "whole", "l1")},
    "neural": {"neural": ("neural", "blocks", "roots"), "scene_neural": ("neural", "whole", "roots")},
}
TERMS["scene"] = TERMS["regions"] | {
    "scene_color": ("color", "whole", "roots"),
    "scene_texture": ("texture", "whole", "roots"),
}
SPANS = [(first, end) for first in range(3) for end in range(first + 1, 4)]
WINDOWS = [
    [row * 3 + column for row in range(*rows) for column in range(*columns)] for rows in SPANS for columns in SPANS
]


class Reference:
    def __init__(self, folder):
        folder = Path(folder)
        manifest = json.loads((folder / "manifest.json").read_text())
        contents = {}
        for segment in manifest["segments"]:
            tables = {name: pq.read_table(folder / file["name"]) for name, file in segment["parquet"].items()}
            numbers = tables.pop("images")["content_number"].to_pylist()
            contents.update({number: {} for number in numbers})
            for family, table in tables.items():
                about = {key.decode(): value.decode() for key, value in table.schema.metadata.items()}
                for scope in {"whole", "blocks"} & set(table.column_names):
                    for number, data in zip(numbers, table[scope].to_pylist(), strict=True):
                        stored = np.frombuffer(data, about["dtype"]).reshape(-1, int(about["dimensions"]))
                        contents[number][family, scope] = (stored.astype(float) - int(about["zero"])) / float(
                            about["scale"]
                        )
        rows = [row for file in manifest["file_table"] for row in pq.read_table(folder / file["name"]).to_pylist()]
        deleted = {row["entry"] for row in rows if row["deleted"]}
        roots = {root["number"]: root["path"] for root in manifest["roots"]}
        files = {
            os.path.join(roots[row["root"]], os.fsdecode(row["path"])): contents[row["content_number"]]
            for row in rows
            if row["entry"] not in deleted and row["error"] is None
        }
        self.paths = sorted(files, key=os.fsencode)
        self.vectors = {key: np.array([files[path][key] for path in self.paths]) for key in files[self.paths[0]]}

    def selected(self, path):
        chosen = np.flatnonzero(self.vectors["selection", "whole"][self.paths.index(str(path)), 0]) + 1
        return chosen.tolist() or range(1, 10)

    def distances(self, path, weights, method="regions", blocks=None):
        query = {key: vectors[self.paths.index(str(path))] for key, vectors in self.vectors.items()}
        return self._distances(query, blocks or self.selected(path), weights, method)

    def feedback_distances(self, liked, unliked, weights):
        query = {}
        for key, vectors in self.vectors.items():
            stored = np.rint(vectors * 255)
            moved = stored[[self.paths.index(str(path)) for path in liked]].mean(axis=0)
            if unliked:
                gap = moved - stored[[self.paths.index(str(path)) for path in unliked]].mean(axis=0)
                moved += 2.5 / (1 + 1 / len(liked) + 1 / len(unliked)) * gap
            query[key] = np.rint(moved).clip(0, 255) / 255
        return self._distances(query, {block for path in liked for block in self.selected(path)}, weights, "regions")

    def _distances(self, query, blocks, weights, method):
        total = np.zeros(len(self.paths))
        for label, (family, scope, how) in TERMS[method].items():
            slots = [block - 1 for block in blocks] if scope == "blocks" else [0]
            for slot in slots:
                power = 1 if how == "roots" else 2
                differences = self.vectors[family, scope][:, slot] ** power - query[family, scope][slot] ** power
                gaps = np.linalg.norm(differences, 1 if how == "l1" else 2, axis=1)
                total += weights[label] * gaps / len(slots)
        return total

    def window_distances(self, parts, weights):
        """`parts` holds one query vector for each family."""

        def unit(vectors):
            return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

        def to_window(window, family):
            sums = self.vectors[family, "blocks"][:, window].sum(axis=1)
            return np.linalg.norm(unit(sums) - unit(parts[family]), axis=1)

        return np.min([sum(weights[f] * to_window(window, f) for f in weights) for window in WINDOWS], axis=0)

    def top(self, distances, k, query=None):
        order = sorted(range(len(self.paths)), key=lambda i: (round(distances[i], 10), self.paths[i] != str(query)))
        return [(self.paths[i], distances[i]) for i in order[:k]]


def answer(results):
    return [(hit.path, hit.distance) for hit in results]


def assert_same(found, expected):
    assert [path for path, _ in found] == [path for path, _ in expected]
    np.testing.assert_allclose([d for _, d in found], [d for _, d in expected], atol=1e-7)
