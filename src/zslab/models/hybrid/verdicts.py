"""From probabilities to the one answer that is given."""

from dataclasses import dataclass

import numpy as np

from zslab.data.library import FAMILY, GENUS, ORDER, SPECIES
from zslab.models.hybrid.judge import Posterior
from zslab.models.hybrid.reference import Evidence
from zslab.models.hybrid.units import Units
from zslab.runtime.arrays import Floats, Indices, Mask

_SUPPORTED = 0.8  # the probability from which a new genus is given a family or order


@dataclass(frozen=True)
class Verdicts:
    taxa: Indices  # (queries, 4), as deep as the answer goes
    confidence: Floats
    likeliest_genus: Indices
    hit: Indices  # the column of the evidence's likeliest unit
    of_unnamed: Mask  # it is of a unit, but one that names no species


def decide(evidence: Evidence, posterior: Posterior, units: Units) -> Verdicts:
    p, queries = posterior, np.arange(len(posterior.known))
    hit = p.of_units.argmax(axis=1)
    unit = evidence.unit[queries, hit]
    group_taxa = units.group_taxa
    top = evidence.group[queries, p.of_groups.argmax(axis=1)]
    is_known = p.known > 0.5
    taxa = np.where(is_known[:, None], units.taxa[unit], group_taxa[top])
    taxa[~is_known, SPECIES] = -1
    taxa[~is_known & (p.known_genus < 0.5), GENUS] = -1

    def chance(rank: int, if_new_genus: Floats | float) -> Floats:
        """That the answer is right down to `rank`, where it tells no species."""
        told = taxa[:, rank, None]
        # A unit or group that stops short of the ranks below is all that an answer can claim.
        by_unit = (units.taxa[evidence.unit, rank] == told) & (
            units.taxa[evidence.unit, rank - 1] < 0
        )
        by_group = group_taxa[evidence.group, rank] == told
        if rank > GENUS:
            by_group &= group_taxa[evidence.group, GENUS] < 0
        if_novel = (
            p.known_genus * (p.of_groups * by_group).sum(axis=1)
            + (1 - p.known_genus) * if_new_genus
        )
        return p.known * (p.of_units * by_unit).sum(axis=1) + (1 - p.known) * if_novel

    is_new_genus = ~is_known & (p.known_genus < 0.5)
    taxa[is_new_genus & (p.family < _SUPPORTED), FAMILY] = -1
    taxa[is_new_genus & (taxa[:, FAMILY] < 0) & (p.order < _SUPPORTED), ORDER] = -1
    confidence = np.select(
        (taxa >= 0).T.tolist(),
        [
            p.known * p.of_units[queries, hit],
            chance(GENUS, 0),
            chance(FAMILY, p.family),
            chance(ORDER, p.order),
        ],
        (1 - p.known) * (1 - p.known_genus),
    )
    genera = group_taxa[evidence.group, GENUS]
    named = genera[
        queries, np.where((genera >= 0) & (evidence.group >= 0), p.of_groups, -1).argmax(axis=1)
    ]
    likeliest = np.where(taxa[:, GENUS] >= 0, taxa[:, GENUS], named)
    return Verdicts(taxa, confidence, likeliest, hit, is_known & (taxa[:, SPECIES] < 0))
