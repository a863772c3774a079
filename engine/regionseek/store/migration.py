"""Read the manifest of an older format as today's. No other file of an older index needs to change."""

from dataclasses import asdict
from typing import Any

from regionseek.models import ModelSpec


def from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one optional family, whose version named only its graph and size."""
    content = dict(content)
    neural = content.pop("neural")
    model = neural and ModelSpec(neural["model"], neural["sha256"], 1, neural["size"])
    content["recipe"] = {"families": ["neural"] if model else [], "models": [asdict(model)] if model else []}
    for segment in content["segments"]:
        if model and segment["versions"].get("neural") == f"1.{model.size}":
            segment["versions"]["neural"] = model.version
        segment["derived_versions"] = dict.fromkeys(segment["derived"], "1")
    return content
