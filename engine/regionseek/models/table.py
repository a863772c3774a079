"""The table of models."""

from regionseek.errors import IndexUnavailable
from regionseek.models.base import Model, ModelSpec
from regionseek.models.dinov2 import DINOV2
from regionseek.models.siglip2 import SIGLIP2

MODELS: dict[str, Model] = {model.name: model for model in (DINOV2, SIGLIP2)}


def model_of(spec: ModelSpec) -> Model:
    """The model that gives exactly what `spec` records. Vectors of any other could not be compared with the index's."""
    model = MODELS.get(spec.name)
    if model is None or (model.weights.sha256, model.graph_version) != (spec.sha256, spec.graph_version):
        raise IndexUnavailable(
            f"the index was made with a version of {spec.name} that this release does not have; "
            "upgrade regionseek, or compute the vectors again with: "
            f"regionseek ingest --{(model or Model).switch}"
        )
    return model
