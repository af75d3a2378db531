"""Verdicts as rows of names."""

from collections.abc import Iterator

import numpy as np

from zslab.data.library import GENUS, SPECIES
from zslab.identify.answers import VERDICTS, Answer
from zslab.identify.verdicts import KNOWN, UNRESOLVED, Verdicts
from zslab.models.hybrid.calibrator import Posterior
from zslab.models.hybrid.engine import likeliest
from zslab.models.hybrid.evidence import Evidence, at
from zslab.runtime.arrays import Array, Indices

_WORTH_LISTING = 0.05


def answers(
    evidence: Evidence,
    p: Posterior,
    verdicts: Verdicts,
    taxa: Indices,
    names: tuple[Array, ...],
    ids: Array,
) -> Iterator[Answer]:
    """An answer for each query, as yet without its id. Each of `names` ends in "", for −1."""
    n, v = evidence.neighbours, verdicts
    named = np.column_stack([of_rank[v.taxa[:, rank]] for rank, of_rank in enumerate(names)])
    species_of = np.where(n.otu >= 0, taxa[n.otu, SPECIES], -1)
    is_tied = (n.distance == n.distance[:, :1]) | n.is_exact & n.is_exact[:, :1]
    is_tied &= (species_of >= 0) & (
        np.isin(v.verdict, (KNOWN, UNRESOLVED)) & (p.known > _WORTH_LISTING) | n.is_exact[:, 0]
    )[:, None]
    parents = np.where(n.parents >= 0, taxa[n.parents, SPECIES], -1)
    species, genera = (
        np.where(p.probabilities[rank] >= _WORTH_LISTING, p.candidates[rank].taxon, -1)
        for rank in (SPECIES, GENUS)
    )
    species = np.column_stack([parents, species, np.where(is_tied, species_of, -1)])
    others = np.column_stack(
        [names[SPECIES][species], names[GENUS][np.where(v.taxa[:, :1] < 0, genera, -1)]]
    )
    has_others = ((species >= 0) & (species != v.taxa[:, :1])).any(axis=1) | (
        v.taxa[:, SPECIES] < 0
    )
    # Of several equally near records, show one of the species that is named.
    lane = (is_tied & (species_of == v.taxa[:, :1])).argmax(axis=1)
    of_species, of_genus = likeliest(p, evidence, taxa)
    notes = {
        "chimera": n.parents[:, 0] >= 0,
        "its nearest record looks mislabelled": v.is_doubtful,
        "the library names no species": np.full(len(lane), len(names[SPECIES]) == 1),
        "it matches a record that is not named to species": v.is_like_unnamed,
        "other species match equally well": is_tied.sum(axis=1) > 1,
    }
    wordings = [*notes]
    rows = zip(
        v.verdict.tolist(),
        named.tolist(),
        v.confidence.tolist(),
        names[GENUS][of_genus],
        ids[at(n.reference, lane)],
        (100 * at(n.identity, lane).astype(float)).round(2).tolist(),
        at(n.overlap, lane).tolist(),
        np.column_stack([*notes.values()]).tolist(),
        np.where(np.isnan(v.of_ranks), None, v.of_ranks)[:, ::-1].tolist(),  # type: ignore[call-overload]
        names[SPECIES][np.where(n.parents[:, 0] < 0, of_species, -1)],
        names[SPECIES][at(species_of, lane)],
        strict=True,
    )
    for row, (
        verdict,
        lineage,
        confidence,
        genus,
        nearest,
        identity,
        overlap,
        flags,
        *rest,
    ) in enumerate(rows):
        listed = (name for name in dict.fromkeys(others[row]) if name and name not in lineage[:2])
        yield Answer._make(
            (
                *("", VERDICTS[verdict], *lineage[:4], confidence, genus),
                "; ".join(listed) if has_others[row] else "",
                *((nearest, identity, overlap) if overlap else (nearest, None, None)),
                "; ".join(text for text, applies in zip(wordings, flags, strict=True) if applies),
                *lineage[:3:-1],
                *rest[0],
                *rest[1:],
            )
        )
