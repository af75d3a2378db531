"""A library's reference and its calibrator, which together weigh any query."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zslab.data.library import GENUS, SPECIES
from zslab.models.hybrid.calibrator import (
    Calibrator,
    Conditionals,
    Posterior,
    posterior,
    tune_calibrator,
)
from zslab.models.hybrid.episodes import Episodes, run_episodes
from zslab.models.hybrid.evidence import Evidence, at
from zslab.models.hybrid.reference import Builder, Reference
from zslab.runtime.arrays import Array, Indices


@dataclass(frozen=True)
class Engine:
    reference: Reference
    calibrator: Calibrator

    @classmethod
    def fit(cls, builder: Builder) -> tuple[Self, Episodes | None]:
        """Tune on records that are held out, then build the reference from them all."""
        episodes, reference = run_episodes(builder), builder.build(builder.records.copies)
        return cls(
            reference, tune_calibrator(episodes, reference.taxa, reference.has_reads)
        ), episodes

    def conditionals(self, evidence: Evidence) -> Conditionals:
        return self.calibrator.conditionals(evidence, self.reference.taxa, self.reference.has_reads)

    def weigh(self, items: Array, novel_share: float) -> tuple[Evidence, Posterior]:
        evidence = self.reference.evidence(items)
        return evidence, posterior(
            self.conditionals(evidence), evidence, self.reference.taxa, novel_share
        )


def likeliest(p: Posterior, evidence: Evidence, taxa: Indices) -> tuple[Indices, Indices]:
    """Each query's likeliest species, or −1 if a new one is likelier; and its likeliest genus."""
    slot, species, genera = p.likeliest_species, p.candidates[SPECIES], p.candidates[GENUS]
    own = taxa[at(evidence.neighbours.otu, at(species.lane, slot))]
    of_new = at(genera.taxon, p.if_new.argmax(axis=1))
    return np.where(slot >= 0, own[:, SPECIES], -1), np.where(slot >= 0, own[:, GENUS], of_new)
