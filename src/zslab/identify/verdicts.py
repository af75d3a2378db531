"""From a query's probabilities to the one answer that is given."""

from dataclasses import dataclass

import numpy as np

from zslab.data.library import FAMILY, GENUS, ORDER, RANKS, SPECIES
from zslab.identify.answers import VERDICTS
from zslab.models.hybrid.calibrator import Posterior
from zslab.models.hybrid.evidence import Evidence, at
from zslab.runtime.arrays import Floats, Indices, Mask

KNOWN, UNRESOLVED, NEW_SPECIES, NEW_GENUS, OUTSIDE, NO_MATCH = range(len(VERDICTS))

_UNSUPPORTED = 0.3  # the most confidence in a name that a chimera or a doubtful record alone gives
_CORROBORATING = 0.02  # how much further a sound record may be, to support a doubtful one's name
_LIKE_UNNAMED = 0.02


@dataclass(frozen=True)
class Verdicts:
    """A row for each query."""

    verdict: Indices  # into VERDICTS
    confidence: Floats  # that the answer as given is right
    taxa: Indices  # (queries, ranks) the named ones, or −1
    of_ranks: Floats  # (queries, ranks) each one's confidence, or NaN where there is no candidate
    is_doubtful: Mask  # it rests on a record that looks mislabelled
    is_like_unnamed: Mask  # it matches a record that names no species


def decide(
    evidence: Evidence, p: Posterior, taxa: Indices, is_suspect: Mask, furthest: float, least: float
) -> Verdicts:
    """`is_suspect` is per reference, and `least` is the confidence from which a rank is named."""
    n, ranks = evidence.neighbours, np.arange(len(RANKS))
    lanes = np.column_stack(
        [at(own.lane, p.slots[:, rank]) for rank, own in enumerate(p.candidates)]
    )
    has_name, of_lanes = p.slots >= 0, taxa[n.otu]  # (queries, lanes, ranks)
    likeliest = np.where(has_name, taxa[at(n.otu, lanes), ranks], -1)

    is_chimera, parents = n.parents[:, 0] >= 0, taxa[n.parents]
    is_split = is_chimera[:, None] & ((parents[:, 0] != parents[:, 1]) | (ranks == SPECIES))
    is_sound = (
        ~is_suspect[n.reference] & (n.otu >= 0) & (n.distance <= n.distance[:, :1] + _CORROBORATING)
    )
    is_doubtful = is_suspect[n.reference[:, 0]]
    is_alone = is_doubtful[:, None] & ~((of_lanes == likeliest[:, None]) & is_sound[..., None]).any(
        axis=1
    )
    confidence = np.where(is_split | is_alone, np.minimum(p.confidence, _UNSUPPORTED), p.confidence)
    confidence = np.minimum.accumulate(np.where(has_name, confidence, 1)[:, ::-1], axis=1)[
        :, ::-1
    ].round(3)

    is_named = has_name & (confidence >= least)
    deepest = is_named.argmax(axis=1)
    named = np.where(
        (ranks >= deepest[:, None]) & is_named.any(axis=1, keepdims=True),
        taxa[at(n.otu, at(lanes, deepest))],
        -1,
    )
    as_named = np.where(is_named.any(axis=1), at(confidence, deepest), 0)

    in_library = np.column_stack([np.minimum(own.sum(axis=1), 1) for own in p.probabilities])
    of_new_species = (1 - p.known) * at(p.if_new, p.slots[:, GENUS])
    is_like_unnamed = (
        (of_lanes[..., SPECIES] < 0) & (n.otu >= 0) & (n.distance <= _LIKE_UNNAMED)
    ).any(axis=1)
    # A read that a reference may be, or that is not one organism's, is never called new.
    may_be_new = ~(n.is_exact.any(axis=1) | is_like_unnamed | is_chimera | is_alone[:, GENUS])
    may_be_new &= (p.known < 0.5) & ~is_named[:, SPECIES]
    lacks_genus = may_be_new & ~is_named[:, GENUS] & (in_library[:, GENUS] < 0.5)
    above_genus = np.where(
        has_name[:, FAMILY : ORDER + 1].any(axis=1),
        in_library[:, FAMILY : ORDER + 1].max(axis=1),
        n.distance[:, 0] <= furthest,
    )
    is_outside = lacks_genus & (above_genus < 0.5) & ~is_named[:, : ORDER + 1].any(axis=1)
    cases = {
        KNOWN: (is_named[:, SPECIES], as_named),
        NEW_SPECIES: (
            may_be_new & is_named[:, GENUS] & (of_new_species >= in_library[:, GENUS] / 2),
            np.minimum(of_new_species, as_named),
        ),
        OUTSIDE: (is_outside, 1 - np.maximum(above_genus, in_library[:, GENUS])),
        NEW_GENUS: (
            lacks_genus,
            np.where(is_named.any(axis=1), as_named, 1)
            - in_library[:, GENUS] * np.where(is_named.any(axis=1), as_named, 1),
        ),
    }
    conditions, confidences = zip(*cases.values(), strict=True)
    return Verdicts(
        np.select(conditions, list(cases), UNRESOLVED),
        np.select(conditions, confidences, as_named).round(3),
        named,
        np.where(has_name, confidence, np.nan),
        is_alone.any(axis=1, where=has_name),
        is_like_unnamed & ~is_named[:, SPECIES],
    )
