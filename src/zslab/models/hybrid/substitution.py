"""How each site changes between species of one genus, as the library shows it.

A match at a site that never changes within a genus, in a base that is rare elsewhere, says far
more than a match at a saturated one. Every score is a sum over the sites that a query has.
"""

from dataclasses import dataclass

import numpy as np

from zslab.embed.barcodes.identity import base_counts, consensus
from zslab.runtime.arrays import Floats, Indices, chunks, rows_by_label, run_starts

_PRIOR_PAIRS = 5.0
_CROWD = 5  # foreign units whose scores say how generic a unit is
_CROWD_SAMPLE = 2000


@dataclass(frozen=True)
class Substitution:
    """Log-odds of a base in a congener, against the library at large."""

    of_units: Floats  # (units, sites · 4), group by group
    starts: Indices  # (groups,) where each group's units start
    of_groups: Floats  # (groups, sites · 4): each site drawn from any of the group's units
    crowding: Floats  # (groups,) how well other groups' units score

    @classmethod
    def of(cls, sites: Indices, unit: Indices, group: Indices) -> "Substitution":
        order = np.argsort(group, kind="stable")
        typical, group = consensus(sites, unit)[order], group[order]
        counts = base_counts(typical, group).astype(np.float32)
        depth = counts.sum(axis=2, keepdims=True)
        shares = counts / np.maximum(depth, 1)
        background = shares.sum(axis=0) + 0.5
        background /= background.sum(axis=1, keepdims=True)

        # Each unit counts once, paired with each of its congeners in turn.
        weighted = counts / np.maximum(depth - 1, 1)
        pairs = weighted.transpose(1, 2, 0) @ counts.transpose(1, 0, 2)
        pairs -= weighted.sum(axis=0)[..., None] * np.eye(4, dtype=np.float32)
        pairs += _PRIOR_PAIRS * (np.eye(4, dtype=np.float32) + background[:, None]) / 2
        change = pairs / pairs.sum(axis=2, keepdims=True)  # (sites, from, to)

        odds = np.pad(np.log(change / background[:, None]), ((0, 0), (0, 2), (0, 0)))
        of_units = odds[np.arange(len(odds)), typical].reshape(len(typical), -1)
        mixed = np.einsum("gsa,sab->gsb", shares, change, optimize=True) + (depth == 0) * background
        of_groups = np.log(mixed / background).reshape(len(counts), -1)
        starts = run_starts(group)
        return cls(of_units, starts, of_groups, _crowding(typical, group, of_units))

    def by_best_unit(self, sites: Indices) -> Floats:
        """(queries, groups)."""
        return np.maximum.reduceat(_one_hot(sites) @ self.of_units.T, self.starts, axis=1)

    def by_mixture(self, sites: Indices, groups: Indices) -> Floats:
        """(queries, n), for each query's n `groups`."""
        pairs = zip(groups, _one_hot(sites), strict=True)
        return np.array([self.of_groups[own] @ bases for own, bases in pairs])


def _one_hot(sites: Indices) -> Floats:
    return np.eye(6, 4, dtype=np.float32).take(sites, axis=0).reshape(len(sites), -1)


def _crowding(typical: Indices, group: Indices, of_units: Floats) -> Floats:
    sample = slice(None, None, -(-len(group) // _CROWD_SAMPLE))
    others, of_unit = _one_hot(typical[sample]), np.empty(len(group))
    for rows in chunks(len(group), 1024):
        scores = np.where(group[rows, None] == group[sample], -np.inf, of_units[rows] @ others.T)
        best = np.sort(scores)[:, -_CROWD:]
        found = np.isfinite(best)
        of_unit[rows] = best.sum(axis=1, where=found) / np.maximum(found.sum(axis=1), 1)
    return np.array([of_unit[rows].mean() for rows in rows_by_label(group, 0)])
