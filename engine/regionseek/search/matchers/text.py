"""Words, images or both, against the regions of the family `text`."""

from collections.abc import Sequence

import numpy as np

from regionseek import models, warmup
from regionseek.catalog.corpus import Corpus, SegmentView
from regionseek.errors import InvalidOption
from regionseek.features.objects.parts import context_box, coverage
from regionseek.features.text.regions import REGIONS, likeliest_boxes, turned
from regionseek.models import words
from regionseek.models.base import unit
from regionseek.models.siglip2 import LOGIT_BIAS, LOGIT_SCALE
from regionseek.regions import BOX_FIELD
from regionseek.search.feedback import moved_vector
from regionseek.search.matchers.base import Match, PairMatch, Query
from regionseek.search.matchers.regions import RegionMatcher, RegionQuery
from regionseek.search.methods import Term
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage
from regionseek.search.region_ranking import nearest_squared
from regionseek.store.ragged import Ragged

QUERY_CONTEXT = 2.0
WHOLE_WEIGHT = 0.6
SURROUNDINGS_WEIGHT = 0.5
# Images differ among themselves several times more than in how they fit words, so words need a gain to have a say.
WORDS_GAIN = 3.0
AGAINST_WEIGHT = 0.5  # of what is not wanted
# The model's logit is for a caption of a whole image. These make it the chance that a named thing is in one.
EVEN_LOGIT = -5.0
LOGIT_SLOPE = 0.5


def probability_of(cosines: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-LOGIT_SLOPE * (LOGIT_SCALE * cosines + LOGIT_BIAS - EVEN_LOGIT)))


class TextMatcher(RegionMatcher):
    """The options' words are part of every query. A query with no image has the description None."""

    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        super().__init__(corpus, terms, options)
        if options.candidates:
            raise InvalidOption("the method text scores every image, so it has no candidates; leave out --candidates")
        self._spec = corpus.snapshots[0].manifest.recipe.model(models.SIGLIP2.name)
        warmup.expect_soon(corpus.count * (1 + REGIONS) * self.family.row.itemsize)
        self._wanted, self._unwanted = (
            [turned(words.embed(self._spec, text)) for text in group] for group in (options.text, options.not_text)
        )

    def notes(self) -> list[str]:
        ends = (words.tokenise(text).left_out.strip() for text in (*self.options.text, *self.options.not_text))
        return [f'the text is too long for the model, so its end was left out: "{end}"' for end in ends if end]

    def vector_of_pixels(self, image: QueryImage) -> np.ndarray:
        """A box is seen amid its surroundings. That view as a whole tells brands, and its patches kinds of thing."""
        if image.box is None:
            return turned(models.run(self._spec, image.picture().pixels).whole)
        context = context_box(image.box, image.size, QUERY_CONTEXT)
        tokens = models.run(self._spec, image.part(context).pixels)
        inside = coverage(image.box, context, tokens.side)
        # A thin rim of surroundings is mostly the thing itself.
        around = SURROUNDINGS_WEIGHT * min(1.0, 2 * (1 - inside.mean())) * unit((1 - inside) @ tokens.patches)
        return turned(WHOLE_WEIGHT * tokens.whole + unit(inside @ tokens.patches) - around)

    def remark(self, description: RegionQuery | None) -> str | None:
        return description.remark if description else None

    def vector(self, query: Query[RegionQuery]) -> np.ndarray:
        if not self.options.has_words:
            return super().vector(query)
        liked = [one.vector / self.family.scale for one in (query.first, *query.liked) if one is not None]
        unliked = [one.vector / self.family.scale for one in query.unliked]
        of_images = unit(moved_vector(liked, unliked)) if liked else -AGAINST_WEIGHT * _mean(unliked)
        return self.as_stored(of_images + WORDS_GAIN * (_mean(self._wanted) - AGAINST_WEIGHT * _mean(self._unwanted)))

    def match(self, vector: np.ndarray, view: SegmentView, rows: np.ndarray) -> list[Match]:
        """The probability is that of the wanted text that fits worst, whatever else the query has."""
        matches = super().match(vector, view, rows)
        if not self._wanted:
            return matches
        squared = [nearest_squared(view.segment, self.family, rows, self.as_stored(one)) for one in self._wanted]
        probabilities = probability_of(1 - np.max(squared, axis=0) / (2 * self.family.scale**2)).tolist()
        return [match._replace(probability=one) for match, one in zip(matches, probabilities, strict=True)]

    def edges(self, regions: Ragged, squared: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        """An image that is nearest as a whole to another image is boxed as a whole."""
        rows = regions.rows.reshape(regions.images, -1)
        edges = likeliest_boxes(rows, -squared.reshape(rows.shape))
        if not self._wanted:
            whole = nearest == regions.starts[:-1]
            edges[whole] = rows[BOX_FIELD][whole, 0]
        return edges

    def compare(self, description: RegionQuery, other: QueryImage) -> PairMatch:
        return super().compare(RegionQuery(self.vector(Query(description))), other)


def _mean(vectors: Sequence[np.ndarray]) -> np.ndarray:
    """Of length 1, or 0 if there are none."""
    return unit(np.sum(vectors, axis=0)) if len(vectors) else np.zeros(1)
