"""The neural family: DINOv2-small on ONNX Runtime. Importing it needs neither the extra nor the model."""

from regionseek.features.neural.embedding import DEFAULT_SIZE, SCALE, SIZES, ZERO, check_size, embed, embed_part
from regionseek.features.neural.graph import DIMENSIONS
from regionseek.features.neural.model_files import MODEL, WEIGHTS_SHA256, prepare

__all__ = [
    "DEFAULT_SIZE",
    "DIMENSIONS",
    "MODEL",
    "SCALE",
    "SIZES",
    "WEIGHTS_SHA256",
    "ZERO",
    "check_size",
    "embed",
    "embed_part",
    "prepare",
]
