"""Imports of the packages in the extra `neural`, put off until they are needed."""

import os
from importlib import import_module
from types import ModuleType

from regionseek.errors import MissingExtra


def require(module: str) -> ModuleType:
    # Official builds of ONNX Runtime report usage to Microsoft unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtra("neural", "Running a neural model") from error
