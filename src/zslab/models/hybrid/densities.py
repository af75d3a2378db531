"""BZSL's densities, as evidence on the OTUs and genera that a query's neighbours belong to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from zslab.embed.base import Embedding
from zslab.models.bayesian.prior import LibraryPrior, Prior
from zslab.models.bayesian.shortlist import Shortlist
from zslab.models.bayesian.statistics import Statistics, summarise
from zslab.runtime.arrays import Floats, Indices, rows_by_label


@dataclass(frozen=True)
class Densities:
    embedding: Embedding
    statistics: Statistics
    prior: dict[str, float | str]
    otus: Indices  # of the statistics' species, sorted
    genera: Indices  # of their surrogate classes, sorted

    @classmethod
    def of(
        cls,
        embedding: Embedding,
        vectors: Floats,
        otu: Indices,
        genus: Indices,
        prior: LibraryPrior,
    ) -> Self:
        """`otu` is that of each row of `vectors`, and `genus` that of each OTU, or −1."""
        otus, labels = np.unique(otu, return_inverse=True)
        genera, members = np.unique(genus[otus], return_inverse=True)
        surrogates = rows_by_label(members, 0)[int(genera[0] < 0) :]
        statistics = summarise(vectors, labels, surrogates, prior.shrinkage)
        own = {name: getattr(prior, name) for name in Prior.model_fields}
        return cls(embedding, statistics, own, otus, genera[genera >= 0])

    def log_odds(self, vectors: Floats, otus: Indices, genera: Indices) -> tuple[Floats, Floats]:
        """Each query's own OTUs and genera against the best of those genera, a dimension.

        Where either is −1, the value means nothing.
        """
        columns = (
            np.minimum(
                np.searchsorted(held, np.where(asked < 0, asked[:, :1], asked)), len(held) - 1
            )
            for held, asked in ((self.otus, otus), (self.genera, genera))
        )
        of_otus, of_genera = self.shortlist.log_densities(vectors, *columns)
        top, width = of_genera.max(axis=1, keepdims=True), self.statistics.width
        return (of_otus - top) / width, (of_genera - top) / width

    @cached_property
    def shortlist(self) -> Shortlist:
        return Shortlist(self.statistics, Prior.checked(self.prior))
