"""What a library's owner should hear: twin species, doubtful names, and the accuracy to expect."""

from dataclasses import dataclass

import numpy as np

from zslab.data.library import GENUS, SPECIES, Library
from zslab.evaluate.accuracy import mean_per_class
from zslab.models.hybrid.episodes import KNOWN, NEW_GENUS, NEW_SPECIES, Episodes
from zslab.models.hybrid.judge import tune_judge
from zslab.models.hybrid.model import Fitted
from zslab.models.hybrid.search import Hits, Index
from zslab.models.hybrid.units import Units
from zslab.models.hybrid.verdicts import decide
from zslab.runtime.arrays import Array, chunks, distinct_within
from zslab.runtime.parallel import thread_map

_NEAR = 0.01
_CLEARLY_FURTHER = 0.03
_USUAL_GAP = 0.02
_LEAST_ASKED = 10  # species, for an accuracy to be worth telling


@dataclass(frozen=True)
class Audit:
    twins: Array  # (pairs, 2) species that share a barcode
    suspects: Array  # (records, 4) id, its species, the species it resembles, that one's record


def audit(library: Library, sites: Array, fitted: Fitted) -> Audit:
    """Compare each distinct reference with all the others."""
    reference, index = fitted.reference, fitted.reference.index
    assert isinstance(index, Index)
    own = library.taxa[reference.rows]
    parts = [np.arange(part.start, part.stop) for part in chunks(len(own), 256)]
    found = thread_map(
        lambda rows: index.search(sites[reference.rows[rows]], rows), parts, "checking"
    )
    hits = Hits(
        *(np.concatenate(column) for column in zip(*(vars(h).values() for h in found), strict=True))
    )
    other = own[hits.row]
    is_own = (hits.unit >= 0) & (other[..., SPECIES] == own[:, None, SPECIES])
    is_rival = (
        (hits.unit >= 0) & ~is_own & (other[..., SPECIES] >= 0) & (own[:, None, SPECIES] >= 0)
    )
    is_rival &= 2 * hits.shared >= sites.shape[1]

    read, hit = np.nonzero(is_rival & (hits.mismatches == 0))
    twins = np.unique(np.sort([own[read, SPECIES], other[read, hit, SPECIES]], axis=0), axis=1).T

    reads, hit = np.arange(len(own)), is_rival.argmax(axis=1)
    gap, rival = hits.distance[reads, hit], hits.row[reads, hit]
    variety = np.bincount(own[:, SPECIES] + 1)[own[:, SPECIES] + 1]
    strays = (variety > 1) & (
        hits.distance.min(axis=1, where=is_own, initial=1) > gap + _CLEARLY_FURTHER
    )
    outnumbered = reference.copies < reference.specimens[hits.unit[reads, hit]]
    misfiled = (variety == 1) & (own[:, GENUS] != own[rival, GENUS]) & outnumbered
    doubtful = is_rival.any(axis=1) & (gap <= _NEAR) & (strays | misfiled)

    names, read_of = (
        library.names[SPECIES],
        distinct_within(sites, library.taxa)[1],
    )
    resembled = dict(
        zip(read_of[reference.rows[doubtful]], reference.rows[rival[doubtful]], strict=True)
    )
    suspects = [
        (library.ids[row], *names[library.taxa[[row, like], SPECIES]], library.ids[like])
        for row in np.flatnonzero(np.isin(read_of, list(resembled)))
        for like in [resembled[read_of[row]]]
    ]
    return Audit(names[twins], np.array(suspects, object).reshape(-1, 4))


def expected_accuracy(episodes: Episodes, units: Units, novel_share: float) -> dict[str, float]:
    """Per cent right of each kind of query, each fold judged by weights from the others."""
    right = np.zeros(len(episodes.kind), bool)
    for fold in np.unique(episodes.fold):
        rows = episodes.fold == fold
        judge = tune_judge(None if rows.all() else episodes.take(~rows), units)
        evidence, kind = episodes.evidence.take(rows), episodes.kind[rows]
        told = decide(evidence, judge(evidence, units, novel_share), units).taxa
        truth = units.taxa[episodes.unit[rows]]
        truth[kind != KNOWN, SPECIES] = truth[kind == NEW_GENUS, GENUS] = -1
        right[rows] = (told == truth)[:, [SPECIES, GENUS]].all(axis=1)
    known = "known species" if units.is_named.any() else "like a known record"
    return {
        name: mean_per_class(episodes.unit[rows], right[rows])
        for kind, name in ((KNOWN, known), (NEW_SPECIES, "new species"), (NEW_GENUS, "new genera"))
        if len(set(episodes.unit[rows := (episodes.kind == kind) & episodes.is_whole]))
        >= _LEAST_ASKED
    }


def barcode_gap(episodes: Episodes | None) -> float:
    """The distance that best parts a species' own reads from other species'."""
    if episodes is None:
        return _USUAL_GAP
    distance, kind = (
        episodes.evidence.distance[episodes.is_whole, 0],
        episodes.kind[episodes.is_whole],
    )
    within, between = distance[kind == KNOWN], distance[kind == NEW_SPECIES]
    if min(len(within), len(between)) < 15:
        return _USUAL_GAP
    gaps = np.geomspace(0.002, 0.05, 40)[:, None]
    merit = (within <= gaps).mean(axis=1) + (between > gaps).mean(axis=1)
    return float(np.median(gaps[merit >= merit.max() - 0.005]))
