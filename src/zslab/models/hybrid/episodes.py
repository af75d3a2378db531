"""Episodes: specimens, species and higher taxa held out of a library, and asked about."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from zslab.data.library import GENUS, RANKS, SPECIES
from zslab.embed.barcodes import errors
from zslab.embed.barcodes.index import Hiding
from zslab.models.hybrid.evidence import Evidence
from zslab.models.hybrid.otus import Records
from zslab.models.hybrid.reference import Builder
from zslab.runtime.arrays import Array, Floats, Indices, Mask, texts
from zslab.runtime.parallel import progress

KNOWN = -1  # Any other kind of episode is the highest rank at which the query's taxon is new.
# Among novel queries, the share that is expected of each kind, from species to kingdom.
# Orders get more than families: a sample often holds groups that its library was not made for.
NOVEL_KINDS = (0.75, 0.13, 0.04, 0.07, 0.005, 0.003, 0.002)

_FOLDS = 5
_LEAST_OTUS = 15
_ASKED = (900, 900, 300, 120, 120, 30, 30, 30)  # in a fold: known, then of each novel kind
_PER_OTU = 3
_OF_PAIRS = 0.3
_MANY_SPECIMENS = 6
# How a read may come, beside whole; how often each way is drawn; and its share of real queries.
_DAMAGES = (errors.cropped, errors.with_primers, errors.with_poor_ends, errors.with_indels)
_DRAWN = (0.5, 0.26, 0.1, 0.14)
_EXPECTED = (0.2, 0.08, 0.03, 0.04)


@dataclass(frozen=True)
class Episodes:
    evidence: Evidence
    kind: Indices
    otu: Indices  # the query's own
    is_whole: Mask  # the record as it is, not cut short or damaged
    weight: Floats  # by its damage, and so that each OTU counts alike
    lone: float  # the share of specimens that are alone in their OTU, and so never asked as known

    def take(self, rows: Mask) -> Episodes:
        own = {name: getattr(self, name)[rows] for name in ("kind", "otu", "is_whole", "weight")}
        return replace(self, evidence=self.evidence.take(rows), **own)


def run_episodes(builder: Builder) -> Episodes | None:
    """Ask about records that each of five folds holds out. None if the library is too small.

    A fold's reference is built without its specimens and species. A query of a new genus, or of a
    new higher taxon, is a record from which the search hides that taxon.
    """
    records, random = builder.records, np.random.default_rng(builder.context.seed)
    # A cluster of unnamed records may be any species, so it is asked only for want of named ones.
    askable = records.taxa[:, SPECIES] >= 0
    askable = askable if askable.sum() >= _LEAST_OTUS else records.taxa.max(axis=1) >= 0
    if askable.sum() < _LEAST_OTUS:
        return None
    parts, labels = [], []
    folds = _folds(records, askable, random)
    for copies, asked, kind in progress(folds, "tuning", _FOLDS):
        if not len(asked):
            continue
        reference, otu = builder.build(copies), records.otu[asked]
        hidden_taxa = np.column_stack(
            [np.maximum(kind, 0), np.where(kind > 0, records.taxa[otu, kind], -1)]
        )
        hiding = Hiding(copies == 0, hidden_taxa, np.full(len(asked), -1))
        for items, is_whole, weight in _variants(records.items[asked], reference.has_reads, random):
            parts.append(reference.evidence(items, hiding))
            labels.append(np.broadcast_arrays(kind, otu, is_whole, weight))
    if not parts:
        return None
    kind, otu, is_whole_of, weight = map(np.concatenate, zip(*labels, strict=True))
    alike = distinct_count(np.column_stack([kind, otu]))
    of_kinds = [_share_if_known(records)[otu], _share_if_new(records.taxa)[otu]]
    weight *= np.select([kind == KNOWN, kind == SPECIES], of_kinds, 1) / np.sqrt(alike)
    lone = (np.bincount(records.otu, records.copies) == 1).sum() / len(records.reference)
    episodes = Episodes(Evidence.join(parts), kind, otu, is_whole_of, weight, float(lone))
    return episodes.take(episodes.evidence.neighbours.is_homologous)


def _share_if_known(records: Records) -> Floats:
    """What each OTU counts for as a known species.

    Asking about a specimen leaves its species with one fewer, so those of n specimens stand in for
    those of n − 1, which are commoner. They are weighted by the root of that ratio.
    """
    specimens = np.minimum(np.bincount(records.otu, records.copies).astype(int), _MANY_SPECIMENS)
    species = np.bincount(specimens[records.taxa[:, SPECIES] >= 0], minlength=_MANY_SPECIMENS) + 1
    ratios = np.r_[1, species[: _MANY_SPECIMENS - 1] / species[1:_MANY_SPECIMENS], 1]
    return np.sqrt(ratios[specimens])


def _share_if_new(taxa: Indices) -> Floats:
    """What each OTU counts for as a new species.

    Accuracy on new species is a mean over genera, so a large genus counts as the root of its size.
    A pair counts little, since the open-set protocol holds out of genera of three or more.
    """
    size = np.where(taxa[:, GENUS] >= 0, np.bincount(taxa[:, GENUS] + 1)[taxa[:, GENUS] + 1], 1)
    return np.where(size < 3, _OF_PAIRS, 1) / np.sqrt(size)


def distinct_count(rows: Indices) -> Indices:
    """For each row, how many are equal to it."""
    _, inverse, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    return counts[inverse]


def _folds(
    records: Records, askable: Mask, random: np.random.Generator
) -> Iterator[tuple[Indices, Indices, Indices]]:
    """For each fold: each reference's copies that stay, the references asked, and their kinds."""
    taxa, otu_of_specimen = records.taxa, records.otu[records.reference]
    turn_of_specimen, place = _turns(otu_of_specimen, random)
    genus = np.where(
        taxa[:, GENUS] >= 0, taxa[:, GENUS], taxa[:, GENUS].max() + 1 + np.arange(len(taxa))
    )
    turn_of_otu, is_named = _turns(genus, random)[0], taxa[:, SPECIES] >= 0

    def sample(rows: Indices, most: int) -> Indices:
        return random.permutation(rows)[:most]

    for fold in range(_FOLDS):
        # Species are drawn first, so that one with many specimens is no likelier.
        new = sample(np.flatnonzero(askable & (turn_of_otu == fold)), _ASKED[1])
        is_new = np.isin(otu_of_specimen, new)
        is_spare = (askable & is_named)[otu_of_specimen] & (turn_of_specimen == fold) & ~is_new
        known = _few_of_each(np.flatnonzero(is_spare), place, _ASKED[0], random)
        asked = [known, _few_of_each(np.flatnonzero(is_new), place, _ASKED[1], random)]
        for rank in range(GENUS, len(RANKS)):
            has_rivals = len(np.unique(taxa[taxa[:, rank] >= 0, rank])) > 1
            otus = np.flatnonzero(askable & (taxa[:, rank] >= 0) & has_rivals)
            # Small taxa are the likelier to be missing from a library.
            sizes = np.bincount(taxa[otus, rank])[taxa[otus, rank]]
            otus = otus[np.argsort(random.exponential(size=len(otus)) * np.sqrt(sizes))]
            chosen = otus[: min(_ASKED[rank + 1], -(-len(otus) // 2))]
            asked.append(np.flatnonzero(np.isin(otu_of_specimen, chosen) & (place == 0)))
        is_out = is_new.copy()
        is_out[known] = True
        copies = np.bincount(records.reference, ~is_out, len(records.otu)).astype(int)
        kinds = np.repeat(np.arange(KNOWN, len(RANKS)), [*map(len, asked)])
        yield copies, records.reference[np.concatenate(asked)], kinds


def _turns(group: Indices, random: np.random.Generator) -> tuple[Indices, Indices]:
    """Each item's fold, or −1 if it is alone in its group; and its place in a shuffle of that."""
    order = np.lexsort((random.random(len(group)), group))
    sizes = np.bincount(group)
    place = np.empty(len(group), int)
    place[order] = np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group[order]]
    turn = (place + random.integers(_FOLDS, size=len(sizes))[group]) % _FOLDS
    return np.where(sizes[group] > 1, turn, -1), place


def _few_of_each(
    specimens: Indices, place: Indices, most: int, random: np.random.Generator
) -> Indices:
    """Up to `most` specimens: each OTU's first before any one's second."""
    specimens = specimens[place[specimens] < _PER_OTU * _FOLDS]
    return specimens[np.argsort(place[specimens] + random.random(len(specimens)))][:most]


def _variants(
    items: Array, are_reads: bool, random: np.random.Generator
) -> Iterator[tuple[Array, bool, Floats]]:
    """The queries whole, and reads damaged too; whether they are whole; and each one's weight."""
    yield items, True, np.full(len(items), 1 - sum(_EXPECTED))
    if are_reads:
        ways = random.choice(len(_DAMAGES), len(items), p=_DRAWN)
        reads = texts(_DAMAGES[way](read, random) for way, read in zip(ways, items, strict=True))
        yield reads, False, np.divide(_EXPECTED, _DRAWN)[ways]
