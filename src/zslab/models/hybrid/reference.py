"""A library made ready for queries, and the evidence that it gives on each."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from zslab.data.dataset import Classes, Dataset
from zslab.embed.barcodes.base import BarcodeEmbedder, Spelling
from zslab.embed.barcodes.bases import MISSING, as_reads
from zslab.embed.barcodes.identity import compare_pairs, pack
from zslab.embed.base import Embedding, ViewEmbedder
from zslab.models.bayesian.prior import Prior
from zslab.models.bayesian.scorer import Scorer
from zslab.models.bayesian.shortlist import Shortlist
from zslab.models.bayesian.statistics import Statistics, summarise
from zslab.models.hybrid.search import Index, VectorIndex, distance
from zslab.models.hybrid.substitution import Substitution
from zslab.runtime.arrays import (
    Array,
    Floats,
    Indices,
    Mask,
    distinct,
    distinct_within,
    rows_by_label,
)
from zslab.runtime.context import Context
from zslab.runtime.parallel import thread_map

GROUPS = 12  # kept for each query
USUAL_SPREAD = 0.004

_BLOCK = 256
_MANY_GROUPS = 500  # past which BZSL is quicker at a few columns for each query than at all
_MOST_READS = 10  # of a unit, for BZSL: more add time and no accuracy


@dataclass(frozen=True)
class Evidence:
    """A row per query. Units and groups are the whole library's; −1 pads."""

    coverage: Floats  # the share of the window that the query has
    # (queries, UNITS), nearest first
    unit: Indices
    row: Indices  # the nearest reference, as a row of the library
    distance: Floats
    mismatches: Indices
    shared: Indices
    copies: Indices  # specimens that have the nearest reference's read
    specimens: Indices  # of the unit
    spread: Floats  # of the unit: the usual distance from a read to the nearest other
    density: Floats  # BZSL's for the unit, over its best for any new species, per dimension
    # (queries, GROUPS)
    group: Indices
    group_distance: Floats
    group_size: Indices
    group_scores: Floats  # (…, 4): BZSL's density, then `Substitution`'s three

    def take(self, rows: Indices | Mask | slice) -> "Evidence":
        return Evidence(*(getattr(self, field.name)[rows] for field in fields(self)))

    @staticmethod
    def join(parts: list["Evidence"]) -> "Evidence":
        names = (field.name for field in fields(Evidence))
        return Evidence(
            *(np.concatenate([getattr(part, name) for part in parts]) for name in names)
        )


@dataclass(frozen=True)
class Reference:
    """Items are aligned sites, or vectors."""

    units: Indices  # those that it holds
    groups: Indices  # likewise
    group_of_unit: Indices  # into `groups`
    rows: Indices  # of the library: one for each distinct item of a unit
    copies: Indices  # per row
    specimens: Indices  # per unit
    spread: Floats  # per unit
    index: Index | VectorIndex
    substitution: Substitution | None
    embedding: Embedding
    statistics: Statistics
    prior: dict[str, float | str]

    def evidence(self, items: Array) -> Evidence:
        """Blocks are filled to one size, so that rounding never depends on the other queries."""
        first, inverse = distinct(items)
        filled = np.resize(first, len(first) + -len(first) % _BLOCK).reshape(-1, _BLOCK)
        self._scorer  # noqa: B018  (once, before the threads)
        return Evidence.join(thread_map(lambda rows: self._block(items[rows]), list(filled))).take(
            inverse
        )

    def _block(self, items: Array) -> Evidence:
        vectors = self.embedding(items)
        hits = self.index.search(items if self.substitution else vectors)
        found, query = hits.unit >= 0, np.arange(len(items))[:, None]

        nearest = np.ones((len(items), len(self.groups)))
        np.minimum.at(nearest, (query, self.group_of_unit[hits.unit]), hits.distance)
        furthest = hits.distance.max(axis=1, keepdims=True, where=found, initial=0.01)

        merit = self.substitution.by_best_unit(items) if self.substitution else None
        group, of_units, of_groups = self._weigh(
            vectors, hits.unit % len(self.units), merit, nearest
        )

        coverage, scores = np.ones(len(items)), np.zeros((*group.shape, 4), np.float32)
        scores[..., 0] = of_groups / self.statistics.width
        if self.substitution and merit is not None:
            coverage = (items < MISSING).mean(axis=1)
            scores[..., 1] = merit[query, group]
            scores[..., 2] = self.substitution.by_mixture(items, group)
            scores[..., 3] = self.substitution.crowding[group] * coverage[:, None]
            scores[..., 1:] /= items.shape[1]

        return Evidence(
            coverage,
            np.where(found, self.units[hits.unit], -1),
            self.rows[hits.row],
            hits.distance,
            hits.mismatches,
            hits.shared,
            self.copies[hits.row],
            self.specimens[hits.unit],
            self.spread[hits.unit],
            of_units / self.statistics.width,
            np.where(np.arange(GROUPS) < len(self.groups), self.groups[group], -1),
            np.minimum(nearest[query, group], furthest),
            np.bincount(self.group_of_unit)[group],
            scores,
        )

    def _weigh(
        self, vectors: Floats, unit: Indices, merit: Floats | None, nearest: Floats
    ) -> tuple[Indices, Floats, Floats]:
        """The groups of most `merit`, or else density; and BZSL's log odds of `unit` and them."""
        if isinstance(self._scorer, Shortlist):
            assert merit is not None
            group = _leading(merit, nearest)
            return group, *self._scorer.log_odds(vectors, unit, group)
        densities = self._scorer.log_density(vectors)
        of_units, of_groups = np.split(densities, [len(self.units)], axis=1)
        densities -= of_groups.max(axis=1, keepdims=True)
        group = _leading(of_groups if merit is None else merit, nearest)
        return group, np.take_along_axis(of_units, unit, 1), np.take_along_axis(of_groups, group, 1)

    @cached_property
    def _scorer(self) -> Scorer | Shortlist:
        prior = Prior.checked(self.prior)
        if self.substitution and len(self.groups) > _MANY_GROUPS:
            return Shortlist(self.statistics, prior)
        return Scorer(self.statistics, [prior])


def _leading(merit: Floats, nearest: Floats) -> Indices:
    """(queries, GROUPS), which repeat if there are fewer. The nearest read's group always runs."""
    rank = -merit
    rank[np.arange(len(rank)), nearest.argmin(axis=1)] = -np.inf
    kept = min(GROUPS, rank.shape[1])
    return np.sort(np.argpartition(rank, kept - 1)[:, :kept])[:, np.arange(GROUPS) % kept]


def build_reference(
    items: Array,
    unit: Indices,
    group_of_unit: Indices,
    rows: Indices,
    embedder: ViewEmbedder,
    prior: Prior,
    shrinkage: float,
    context: Context,
) -> Reference:
    """From some `rows` of a library."""
    first, inverse = distinct_within(items[rows], unit[rows])
    rows, copies = rows[first], np.bincount(inverse)
    units, labels = np.unique(unit[rows], return_inverse=True)
    groups, group = np.unique(group_of_unit[units], return_inverse=True)
    items, is_sites = items[rows], items.dtype == np.uint8

    members = rows_by_label(labels, 0)
    most = _MOST_READS if is_sites else None
    common = np.concatenate(
        [own[np.argsort(-copies[own], kind="stable")[:most]] for own in members]
    )
    takes_text = is_sites and not isinstance(embedder, BarcodeEmbedder)
    view = as_reads(items[common]) if takes_text else items[common]
    train = Dataset(rows[common], labels[common], Classes(units), {embedder.view: view})
    embedding, kept, vectors = embedder.fit(train, context)
    if takes_text:
        embedding = replace(embedding, encoder=Spelling(embedding.encoder))
    statistics = summarise(vectors, train.labels[kept], rows_by_label(group, 0), shrinkage)

    index = Index.of(items, labels) if is_sites else VectorIndex.of(embedding(items), labels)
    specimens = np.bincount(labels, copies).astype(int)
    return Reference(
        units,
        groups,
        group,
        rows,
        copies,
        specimens,
        _spread(items, members, copies) if is_sites else np.full(len(units), USUAL_SPREAD),
        index,
        Substitution.of(items, labels, group) if is_sites else None,
        embedding,
        statistics,
        {name: getattr(prior, name) for name in Prior.model_fields},
    )


def _spread(sites: Indices, members: list[Indices], copies: Indices) -> Floats:
    """Shrunk towards the library's mean, which is all that a lone specimen has."""
    packed = pack(sites)
    totals, counts = np.zeros((2, len(members)))
    for unit, own in enumerate(members):
        if copies[own].sum() > 1:
            asked = own[:_MOST_READS]
            distances = distance(*compare_pairs(packed[:, asked, None], packed[:, None, own]))
            distances[(asked[:, None] == own) & (copies[own] == 1)] = 1
            totals[unit] = np.minimum(distances.min(axis=1), 0.05) @ copies[asked]
            counts[unit] = copies[asked].sum()
    usual = (totals[counts > 0] / counts[counts > 0]).mean() if counts.any() else USUAL_SPREAD
    return (totals + 2 * usual) / (counts + 2)
