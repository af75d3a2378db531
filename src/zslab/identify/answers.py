"""An answer, in the words and columns of ANSWERS.tsv."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from zslab.data.library import GENUS, SPECIES
from zslab.models.hybrid.judge import Posterior, tied
from zslab.models.hybrid.reference import Evidence
from zslab.models.hybrid.units import Units
from zslab.models.hybrid.verdicts import decide
from zslab.runtime.arrays import Array

VERDICTS = ("known_species", "new_species", "new_genus", "no_match")

_WORTH_LISTING = 0.05


class Answer(NamedTuple):
    id: str
    verdict: str
    species: str = ""
    genus: str = ""
    family: str = ""
    order: str = ""
    confidence: float = 1.0  # `no_match` follows from a rule, not an estimate
    likeliest_genus: str = ""
    alternatives: str = ""
    nearest_id: str = ""
    identity: float | None = None  # per cent of the shared sites
    overlap: int | None = None  # shared sites
    note: str = ""


def phrase(
    evidence: Evidence, posterior: Posterior, units: Units, names: tuple[Array, ...], ids: Array
) -> Iterator[Answer]:
    """An answer for each query, as yet without its id."""
    e, p, verdicts = evidence, posterior, decide(evidence, posterior, units)
    names = tuple(np.append(of_rank, "") for of_rank in names)  # so that −1 reads as ""
    told = np.column_stack([names[rank][verdicts.taxa[:, rank]] for rank in range(4)])
    is_species = verdicts.taxa[:, SPECIES] >= 0
    is_twin = tied(e) & is_species[:, None]
    species = np.where(
        is_twin | (p.known[:, None] * p.of_units >= _WORTH_LISTING),
        names[SPECIES][units.taxa[e.unit, SPECIES]],
        "",
    )
    genera = np.where(
        ((1 - p.known) * p.known_genus * ~is_species)[:, None] * p.of_genera >= _WORTH_LISTING,
        names[GENUS][units.group_taxa[e.group, GENUS]],
        "",
    )
    # Of several equally near records, show one of the species that is told.
    hit = np.where(is_twin[np.arange(len(told)), verdicts.hit], verdicts.hit, 0)
    unnamed = "the library names no species" if not units.is_named.any() else ""

    for row, (name, genus, family, order) in enumerate(told.tolist()):
        if e.unit[row, 0] < 0:
            yield Answer("", "no_match", note="it shares too few sites with any reference")
            continue
        others = [n for n in (*species[row], *genera[row]) if n and n not in (name, genus)]
        shared, mismatches = int(e.shared[row, hit[row]]), int(e.mismatches[row, hit[row]])
        note = unnamed
        if verdicts.of_unnamed[row]:
            note = note or "it matches a record that is not named to species"
        elif is_twin[row].sum() > 1:
            note = "other species match equally well"
        yield Answer(
            "",
            VERDICTS[0 if name else 1 if genus else 2],
            *(name, genus, family, order),
            round(float(verdicts.confidence[row]), 3),
            names[GENUS][verdicts.likeliest_genus[row]],
            "; ".join(others),
            ids[e.row[row, hit[row]]],
            round(100 * (1 - mismatches / shared), 2) if shared else None,
            shared or None,
            note,
        )
