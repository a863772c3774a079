"""Read the manifest of an older format as today's. No other file of an older index needs to change."""

import re
from dataclasses import asdict
from typing import Any

from regionseek.models import DINOV2, ModelSpec

FORMAT_1_WEIGHTS = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"


def from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one optional family, whose version named only its graph and size."""
    content = dict(content)
    neural = content.pop("neural")
    model = neural and ModelSpec(neural["model"], neural["sha256"], 1, neural["size"])
    content["recipe"] = {"families": ["neural"] if model else [], "models": [asdict(model)] if model else []}
    content["roots"], content["removed"] = [_todays_root(root) for root in content["roots"]], []
    for segment in content["segments"]:
        segment["versions"] = {name: todays_version(name, version) for name, version in segment["versions"].items()}
        segment["derived_versions"] = dict.fromkeys(segment["derived"], "1")
    return content


def _todays_root(root: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had two kinds of root, and knew only the places of the mount points inside one."""
    root = dict(root)
    root["kind"] = "folder" if root.pop("walked") else "files"
    root["volumes"] = [{"place": place} for place in root.pop("mounts")]
    return root


def todays_version(feature: str, version: str) -> str:
    """The version that a Parquet file states, as a manifest of today would give it."""
    if feature == "neural" and (old := re.fullmatch(r"1\.(\d+)", version)):
        return ModelSpec(DINOV2.name, FORMAT_1_WEIGHTS, 1, int(old[1])).version
    return version
