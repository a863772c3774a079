"""The text family: an image and its regions as vectors that compare with words."""

from regionseek.features.text.regions import family

__all__ = ["family"]
