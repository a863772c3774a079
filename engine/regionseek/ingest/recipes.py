"""The recipe that an ingest's options ask for, and the models that it needs."""

from pathlib import Path

from regionseek import models
from regionseek.features.families import OPTIONAL_FAMILIES, models_run_by, optional_family
from regionseek.features.recipe import Recipe
from regionseek.ingest.options import IngestOptions


def requested_families(options: IngestOptions) -> list[str]:
    switched = [name for name, family in OPTIONAL_FAMILIES.items() if family.switch in options.switches]
    return [*switched, *options.family]


def wanted_recipe(recipe: Recipe, options: IngestOptions) -> Recipe:
    """The index's recipe with the families that the options add. Nothing is ever switched off."""
    for name in requested_families(options):
        model = optional_family(name).model
        recipe = recipe.with_family(name, _spec(model, recipe, options) if model else None)
    return recipe


def _spec(model: models.Model, recipe: Recipe, options: IngestOptions) -> models.ModelSpec:
    """Today's weights and graph, at the size that is asked for, or else at the one that the index has."""
    if model is models.DINOV2 and options.neural_size:
        return model.spec(options.neural_size)
    stored = recipe.find_model(model.name)
    return model.spec(stored.size if stored else None)


def prepare_requested_models(recipe: Recipe, options: IngestOptions) -> None:
    folder = Path(options.model).expanduser() if options.model else None
    for spec in models_run_by(recipe, requested_families(options)):
        models.prepare(spec, folder, options.download_progress)
