"""Rehearsals: specimens, species and genera held out of a library, and asked about."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zslab.data.library import GENUS
from zslab.embed.barcodes.bases import MISSING
from zslab.models.hybrid.reference import Evidence, Reference
from zslab.models.hybrid.search import LEAST_SHARED
from zslab.models.hybrid.units import Units
from zslab.runtime.arrays import Array, Indices, Mask, rows_by_label
from zslab.runtime.parallel import progress

KNOWN, NEW_SPECIES, NEW_GENUS = range(3)

_FOLDS = 5
_LEAST_UNITS = 15
_ASKED_PER_UNIT = 2
_ENOUGH = 15_000  # queries, after which further folds add little


@dataclass(frozen=True)
class Episodes:
    evidence: Evidence
    kind: Indices
    unit: Indices  # the query's own
    fold: Indices
    is_whole: Mask  # the read as it is, not cut short

    def take(self, rows: Mask) -> "Episodes":
        own = (self.kind, self.unit, self.fold, self.is_whole)
        return Episodes(self.evidence.take(rows), *(array[rows] for array in own))  # type: ignore[arg-type]


def rehearse(
    items: Array, unit: Indices, units: Units, build: Callable[[Indices], Reference], seed: int
) -> Episodes | None:
    """Each fold holds out a tenth of the genera, and a fifth of the species and specimens."""
    # A cluster of unnamed records may be any species, so it is asked only for want of named ones.
    askable = units.is_named if units.is_named.any() else units.taxa[:, GENUS] >= 0
    if askable.sum() < _LEAST_UNITS:
        return None
    random = np.random.default_rng(seed)
    rows = np.flatnonzero(unit >= 0)
    members = [rows[random.permutation(own)] for own in rows_by_label(unit[rows], 0)]
    turn_of_group = random.permutation(units.group.max() + 1) % (2 * _FOLDS)
    turn_of_unit = np.empty(len(members), int)
    for own in rows_by_label(units.group, 0):
        turns = np.arange(len(own)) + random.integers(_FOLDS)
        turn_of_unit[random.permutation(own)] = turns % _FOLDS if len(own) > 1 else -1

    parts, labels = [], []
    for fold in progress(range(_FOLDS), "tuning"):
        kind = np.where(turn_of_unit == fold, NEW_SPECIES, KNOWN)
        if units.group.max() > 1:
            kind[turn_of_group[units.group] == fold] = NEW_GENUS
        train, asked = [], []
        for own, own_kind, may_ask in zip(members, kind, askable, strict=True):
            own = np.roll(own, fold * -(-len(own) // _FOLDS))
            held = (
                len(own)
                if own_kind != KNOWN
                else may_ask * min(-(-len(own) // _FOLDS), len(own) - 1)
            )
            train.append(own[held:])
            asked.append(own[: may_ask * min(held, _ASKED_PER_UNIT)])
        queries = np.concatenate(asked)
        if not len(queries):
            continue
        if len(queries) > _ENOUGH // 2:  # two folds are the least that can check each other
            queries = np.sort(random.choice(queries, _ENOUGH // 2, replace=False))
        shown = [items[queries]]
        if items.dtype == np.uint8:
            shown.append(_cropped(items[queries], random))
        parts.append(build(np.concatenate(train)).evidence(np.concatenate(shown)))
        for whole in (True, False)[: len(shown)]:
            labels.append(np.broadcast_arrays(kind[unit[queries]], unit[queries], fold, whole))
        if sum(len(part.coverage) for part in parts) >= 2 * _ENOUGH and len(parts) > 1:
            break
    if not parts:
        return None
    kinds, truth, folds, is_whole = (np.concatenate(column) for column in zip(*labels, strict=True))
    episodes = Episodes(Evidence.join(parts), kinds, truth, folds, is_whole)
    nearest = episodes.evidence.unit[:, 0]
    return episodes.take(
        (nearest >= 0) & (askable[nearest] | (episodes.evidence.distance[:, 0] > 0.03))
    )


def _cropped(sites: Indices, random: np.random.Generator) -> Indices:
    """A random stretch of each read, from two thirds of it down to a short one."""
    rank = np.cumsum(sites < MISSING, axis=1)
    known = rank[:, -1:]
    length = known * np.exp(random.uniform(np.log(1 / 8), np.log(2 / 3), known.shape))
    length = np.minimum(np.maximum(length, 2 * LEAST_SHARED), known)
    start = random.random(known.shape) * (known - length)
    return np.where((rank > start) & (rank <= start + length), sites, np.uint8(MISSING))
