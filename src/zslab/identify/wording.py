"""Verdicts as rows of names."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from zslab.data.library import GENUS, SPECIES
from zslab.identify.answers import VERDICTS, Answer
from zslab.identify.verdicts import KNOWN, UNRESOLVED, Verdicts
from zslab.models.hybrid.calibrator import Posterior
from zslab.models.hybrid.engine import likeliest
from zslab.models.hybrid.evidence import Evidence, at
from zslab.runtime.arrays import Array, Indices, Mask, texts

_WORTH_LISTING = 0.05


def answers(
    ids: Sequence[str],
    evidence: Evidence,
    p: Posterior,
    verdicts: Verdicts,
    notes: dict[str, Mask],
    taxa: Indices,
    names: tuple[Array, ...],
    reference_ids: Array,
) -> list[Answer]:
    """An answer for each query, with further `notes`. Each of `names` ends in "", for −1."""
    n, v = evidence.neighbours, verdicts
    named = [of_rank[v.taxa[:, rank]] for rank, of_rank in enumerate(names)]
    species_of = np.where(n.otu >= 0, taxa[n.otu, SPECIES], -1)
    may_be_known = np.isin(v.verdict, (KNOWN, UNRESOLVED)) & (p.known > _WORTH_LISTING)
    is_tied = (n.distance == n.distance[:, :1]) | n.is_exact & n.is_exact[:, :1]
    is_tied &= (species_of >= 0) & (may_be_known | n.is_exact[:, 0])[:, None]
    parents = np.where(n.parents >= 0, taxa[n.parents, SPECIES], -1)
    species, genera = (
        np.where(p.probabilities[rank] >= _WORTH_LISTING, p.candidates[rank].taxon, -1)
        for rank in (SPECIES, GENUS)
    )
    species = np.column_stack([parents, species, np.where(is_tied, species_of, -1)])
    # Of several equally near records, show one of the species that is named.
    lane = (is_tied & (species_of == v.taxa[:, :1])).argmax(axis=1)
    overlap = at(n.overlap, lane)
    of_species, of_genus = likeliest(p, evidence, taxa)
    own_notes = {
        "chimera": n.parents[:, 0] >= 0,
        "its nearest record looks mislabelled": v.is_doubtful,
        "the library names no species": np.full(len(lane), len(names[SPECIES]) == 1),
        "it matches a record that is not named to species": v.is_like_unnamed,
        "other species match equally well": is_tied.sum(axis=1) > 1,
    }
    columns = (
        texts(VERDICTS)[v.verdict],
        *named[:4],
        v.confidence,
        names[GENUS][of_genus],
        _alternatives(species, genera, v.taxa, names),
        reference_ids[at(n.reference, lane)],
        _or_none((100 * at(n.identity, lane).astype(float)).round(2), overlap > 0),
        _or_none(overlap, overlap > 0),
        _joined(own_notes | notes),
        *named[:3:-1],
        *_or_none(v.of_ranks, ~np.isnan(v.of_ranks)).T[::-1],
        names[SPECIES][np.where(n.parents[:, 0] < 0, of_species, -1)],
        names[SPECIES][at(species_of, lane)],
    )
    return [*map(Answer._make, zip(ids, *(column.tolist() for column in columns), strict=True))]


def _alternatives(
    species: Indices, genera: Indices, named: Indices, names: tuple[Array, ...]
) -> Array:
    """Each query's other species that fit, and its other genera if no species is named."""
    is_species = (species >= 0) & (species != named[:, [SPECIES]])
    is_genus = (genera >= 0) & (genera != named[:, [GENUS]]) & (named[:, [SPECIES]] < 0)
    listed: dict[int, dict[str, None]] = {}
    for rank, taxon, applies in ((SPECIES, species, is_species), (GENUS, genera, is_genus)):
        for row, name in zip(
            np.nonzero(applies)[0].tolist(), names[rank][taxon[applies]], strict=True
        ):
            listed.setdefault(row, {})[name] = None
    return texts("; ".join(listed.get(row, ())) for row in range(len(named)))


def _joined(notes: dict[str, Mask]) -> Array:
    """Each query's notes as one text, which is made once for each combination."""
    flags = np.column_stack([*notes.values()])
    codes = flags @ (1 << np.arange(len(notes)))
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return texts("; ".join(compress(notes, flags[row])) for row in first)[inverse]


def _or_none(values: Array, is_known: Mask) -> Array:
    return np.where(is_known, values, np.array(None))
