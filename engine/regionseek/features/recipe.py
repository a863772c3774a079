"""What an index computes beyond the standard families. The manifest keeps it, and workers are sent it."""

from dataclasses import dataclass

from regionseek.models import ModelSpec


@dataclass(frozen=True)
class Recipe:
    families: tuple[str, ...] = ()  # the optional families that are switched on
    models: tuple[ModelSpec, ...] = ()  # those that they run

    def find_model(self, name: str) -> ModelSpec | None:
        return next((spec for spec in self.models if spec.name == name), None)

    def model(self, name: str) -> ModelSpec:
        spec = self.find_model(name)
        if spec is None:
            raise KeyError(f"the recipe has no model {name}")
        return spec

    def with_family(self, name: str, model: ModelSpec | None = None) -> "Recipe":
        """`model` replaces any other spec of the same name."""
        specs = {spec.name: spec for spec in (*self.models, model) if spec is not None}
        return Recipe(tuple(dict.fromkeys((*self.families, name))), tuple(specs.values()))
