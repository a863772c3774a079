"""The objects family: a few dozen regions of an image that follow its things, each with a box and a vector."""

from regionseek.features.objects.regions import family

__all__ = ["family"]
