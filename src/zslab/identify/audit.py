"""What a library's owner should hear: twin species, doubtful names, and the accuracy to expect."""

from dataclasses import dataclass

import numpy as np

from zslab.data.library import FAMILY, GENUS, ORDER, SPECIES, Library
from zslab.embed.barcodes.index import Hiding, Neighbours
from zslab.evaluate.accuracy import mean_per_class
from zslab.models.hybrid.calibrator import posterior, tune_calibrator
from zslab.models.hybrid.engine import likeliest
from zslab.models.hybrid.episodes import KNOWN, Episodes
from zslab.models.hybrid.evidence import at
from zslab.models.hybrid.otus import Records
from zslab.models.hybrid.reference import ReadReference, Reference
from zslab.runtime.arrays import Array, Floats, Indices, Mask, chunks
from zslab.runtime.parallel import progress

_NEAR = 0.01
_CLEARLY_FURTHER = 0.03
_FAR_FROM_OWN = 0.08
_FAR_FROM_ALL = 0.15
_USUAL_GAP = 0.02
_LEAST_ASKED = 10  # species, for an accuracy to be worth telling
_CHUNK = 16_384


@dataclass(frozen=True)
class Audit:
    twins: Array  # (pairs, 2) species that share a barcode
    suspects: Array  # (records, 5) id, its name, the name it resembles, that one's record, and why


@dataclass(frozen=True)
class _Nearest:
    """For each reference, the nearest others."""

    own: Floats  # the distance to its species' nearest, or NaN if none overlaps it
    other: Floats  # the distance to the nearest of another OTU
    rival: Indices  # that reference


def audit(
    library: Library, records: Records, reference: ReadReference, furthest: float
) -> tuple[Audit, Mask]:
    """Compare each reference with the others. Also returns which ones look mislabelled."""
    taxa, parts, pairs = records.taxa[records.otu], [], []
    for rows in progress(chunks(len(taxa), _CHUNK), "checking"):
        own = np.arange(rows.start, rows.stop)
        hiding = Hiding(np.zeros(len(taxa), bool), np.full((len(own), 2), -1), own)
        found = reference.index.search(reference.index.references.part(rows), hiding)
        parts.append(_nearest(found, records.otu[rows], records.taxa))
        is_twin = found.is_exact & (2 * found.overlap >= found.length[:, None])
        read, lane = np.nonzero(is_twin)
        pairs.append(
            np.column_stack(
                [taxa[own[read], SPECIES], records.taxa[found.otu[read, lane], SPECIES]]
            )
        )
    twins = np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)
    twins = twins[(twins[:, 0] >= 0) & (twins[:, 0] != twins[:, 1])]

    nearest = _Nearest(*map(np.concatenate, zip(*parts, strict=True)))
    reasons = _reasons(nearest, records, furthest)
    why = np.select(list(reasons.values()), list(reasons), "")

    def name(row: int) -> str:
        rank = int((taxa[row] >= 0).argmax())
        return library.names[rank][taxa[row, rank]]

    suspects = [
        (library.ids[row], name(own), name(like), library.ids[records.rows[like]], str(why[own]))
        for row in np.flatnonzero(why[records.reference] != "")
        for own in [records.reference[row]]
        for like in [nearest.rival[own]]
    ]
    return Audit(
        library.names[SPECIES][twins], np.array(suspects, object).reshape(-1, 5)
    ), why != ""


def _nearest(found: Neighbours, otu: Indices, taxa: Indices) -> tuple[Floats, Floats, Indices]:
    is_own = found.otu == otu[:, None]
    # A fragment from elsewhere in the gene says nothing against a name.
    overlaps = is_own & (found.overlap >= np.minimum(found.length / 2, 150)[:, None])
    own = np.where(
        overlaps.any(axis=1) & (taxa[otu, SPECIES] >= 0),
        at(found.distance, overlaps.argmax(axis=1)),
        np.nan,
    )
    is_other = ~is_own & (found.otu >= 0)
    lane = is_other.argmax(axis=1)
    other = np.where(is_other.any(axis=1) & found.is_homologous, at(found.distance, lane), np.nan)
    return own, other, at(found.reference, lane)


def _reasons(nearest: _Nearest, records: Records, furthest: float) -> dict[str, Mask]:
    """Each reason to doubt a name, and the references that it applies to."""
    taxa, copies, own, other = records.taxa[records.otu], records.copies, nearest.own, nearest.other
    specimens = np.bincount(records.otu, copies)
    rival = taxa[nearest.rival]
    is_named = (taxa[:, SPECIES] >= 0) & (rival[:, SPECIES] >= 0)
    in_other_genus = is_named & (rival[:, GENUS] != taxa[:, GENUS])
    is_minority = 2 * copies < specimens[records.otu]
    is_alone = copies == specimens[records.otu]
    is_outnumbered = copies < specimens[records.otu[nearest.rival]]

    def usual(distances: Floats, share: float) -> float:
        known = distances[~np.isnan(distances)]
        return float(np.quantile(known, share)) if len(known) else 0.0

    def has_relatives(rank: int) -> Mask:
        return (taxa[:, rank] >= 0) & (np.bincount(taxa[:, rank] + 1)[taxa[:, rank] + 1] > 1)

    closest = np.fmin(own, other)
    has_near_kin = has_relatives(GENUS) | has_relatives(FAMILY)
    isolation = max(_FAR_FROM_ALL, 1.5 * usual(other[has_near_kin], 0.9))
    has_far_kin = has_relatives(ORDER) | (taxa[:, ORDER] < 0)
    return {
        "it is nearly identical to another species": (other <= _NEAR)
        & (
            (is_named & (own > other + _CLEARLY_FURTHER))
            | (is_alone & in_other_genus & is_outnumbered)
        ),
        "it is far from the whole library": (
            closest > np.where(has_near_kin, isolation, max(isolation, 1.1 * furthest))
        )
        & (has_near_kin | has_far_kin)
        & (len(records.taxa) > _LEAST_ASKED),
        "it is far from its own species": (own > max(_FAR_FROM_OWN, 4 * usual(own, 0.75)))
        & (is_minority | (in_other_genus & (own > other) & (2 * copies == specimens[records.otu]))),
    }


def expected_accuracy(
    episodes: Episodes, reference: Reference, novel_share: float
) -> dict[str, float]:
    """Per cent right of each kind of whole query, by a calibrator that was tuned on other OTUs."""
    taxa, reads = reference.taxa, reference.has_reads
    is_checked = episodes.otu % 3 == 0
    asked = episodes.take(is_checked & episodes.is_whole)
    if not len(asked.otu):
        return {}
    calibrator = tune_calibrator(episodes.take(~is_checked), taxa, reads, most_rank=GENUS)
    p = posterior(
        calibrator.conditionals(asked.evidence, taxa, reads), asked.evidence, taxa, novel_share
    )
    (species, genus), truth = likeliest(p, asked.evidence, taxa), taxa[asked.otu]
    lacks_genus = p.probabilities[GENUS].sum(axis=1) < 0.5
    kinds = {
        "known species": (KNOWN, species == truth[:, SPECIES]),
        "new species": (SPECIES, (species < 0) & (genus == truth[:, GENUS])),
        "new genera": (GENUS, (species < 0) & lacks_genus),
    }
    return {
        name: mean_per_class(asked.otu[rows], right[rows])
        for name, (kind, right) in kinds.items()
        if len(set(asked.otu[rows := asked.kind == kind])) >= _LEAST_ASKED
    }


def barcode_gap(episodes: Episodes | None) -> float:
    """The distance that best parts a species' own reads from other species'."""
    if episodes is None:
        return _USUAL_GAP
    distance, kind = (
        episodes.evidence.neighbours.distance[episodes.is_whole, 0],
        episodes.kind[episodes.is_whole],
    )
    within, between = distance[kind == KNOWN], distance[kind == SPECIES]
    if min(len(within), len(between)) < 15:
        return _USUAL_GAP
    gaps = np.geomspace(0.002, 0.05, 40)[:, None]
    accuracy = (within <= gaps).mean(axis=1) + (between > gaps).mean(axis=1)
    return float(np.median(gaps[accuracy >= accuracy.max() - 0.005]))
