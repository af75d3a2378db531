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
    """A unit that names no genus leaves the genus as open as it is for a new species."""
    p, queries = posterior, np.arange(len(posterior.known))
    hit, is_known = p.of_units.argmax(axis=1), p.case_for_known(evidence) > 0.5
    of_hits, of_groups = units.taxa[evidence.unit], units.group_taxa[evidence.group]
    unit, genus = of_hits[queries, hit], of_groups[queries, p.of_genera.argmax(axis=1)]
    genus[:, SPECIES] = -1
    clashes = is_known & ((unit >= 0) & (genus >= 0) & (unit != genus))[:, FAMILY:].any(axis=1)
    known_genus = p.known_genus * ((genus[:, GENUS] >= 0) & ~clashes)

    above = np.where(is_known[:, None], unit, of_groups[queries, p.of_groups.argmax(axis=1)])
    above[:, :FAMILY] = -1
    above[~is_known & (p.family < _SUPPORTED), FAMILY] = -1
    above[~is_known & (above[:, FAMILY] < 0) & (p.order < _SUPPORTED), ORDER] = -1
    cases = [is_known & (unit[:, GENUS] >= 0), known_genus >= 0.5]
    taxa = np.select([case[:, None] for case in cases], [unit, genus], above)

    def of_a_unit(rank: int, unnamed: int) -> Floats:
        """That the query is of a unit that agrees at `rank`, and has no name at `unnamed`."""
        agrees = (of_hits[..., rank] == taxa[:, rank, None]) & (of_hits[..., unnamed] < 0)
        return p.known * (p.of_units * agrees).sum(axis=1)

    genus_is_open = 1 - p.known * (p.of_units * (of_hits[..., GENUS] >= 0)).sum(axis=1)
    in_genus = (p.of_genera * (of_groups[..., GENUS] == taxa[:, GENUS, None])).sum(axis=1)
    by_depth = [
        p.known * p.of_units[queries, hit],
        of_a_unit(GENUS, SPECIES) + genus_is_open * known_genus * in_genus,
        (1 - known_genus) * (of_a_unit(FAMILY, GENUS) + (1 - p.known) * p.family),
        (1 - known_genus) * (of_a_unit(ORDER, GENUS) + (1 - p.known) * p.order),
    ]
    confidence = np.select(list((taxa >= 0).T), by_depth, (1 - known_genus) * genus_is_open)
    likeliest = np.where(taxa[:, GENUS] >= 0, taxa[:, GENUS], genus[:, GENUS])
    return Verdicts(taxa, confidence, likeliest, hit, is_known & (taxa[:, SPECIES] < 0))
