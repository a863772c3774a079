"""Things of the same kind: the regions of the family `objects`."""

import numpy as np

from regionseek import models
from regionseek.catalog.corpus import Corpus
from regionseek.features.objects.parts import QUERY_CONTEXT, context_box, part_vector
from regionseek.features.objects.regions import subject
from regionseek.search.matchers.regions import RegionMatcher
from regionseek.search.methods import Term
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage


class ObjectMatcher(RegionMatcher):
    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        super().__init__(corpus, terms, options)
        self._spec = corpus.snapshots[0].manifest.recipe.model(models.DINOV2.name)

    def vector_of_pixels(self, image: QueryImage) -> np.ndarray:
        if image.box is None:
            return subject(models.run(self._spec, image.picture().pixels))
        context = context_box(image.box, image.size, QUERY_CONTEXT)
        return part_vector(models.run(self._spec, image.part(context).pixels), image.box, context)
