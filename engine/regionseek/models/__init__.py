"""Neural models on ONNX Runtime. Importing this needs neither the extra `neural` nor any weights.

To add a model, write one file like `dinov2.py` and one line in `table.py`.
"""

from regionseek.models.base import Model, ModelSpec, Tokens, Weights
from regionseek.models.cache import is_prepared, prepare
from regionseek.models.dinov2 import DINOV2
from regionseek.models.runtime import run
from regionseek.models.siglip2 import SIGLIP2
from regionseek.models.table import MODELS, model_of

__all__ = [
    "DINOV2",
    "MODELS",
    "SIGLIP2",
    "Model",
    "ModelSpec",
    "Tokens",
    "Weights",
    "is_prepared",
    "model_of",
    "prepare",
    "run",
]
