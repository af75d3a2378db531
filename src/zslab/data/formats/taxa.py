"""One tree from a library's lineages, which may disagree."""

import re
from collections.abc import Sequence

import numpy as np

from zslab.data.formats.names import FAMILY, GENUS, KINGDOM, ORDER, RANKS, SPECIES, spelling
from zslab.runtime.arrays import Array, Indices, Mask, texts

# Such a name is unique only within its parent.
_LOCAL_NAME = re.compile(r"(family|clade|subgroup|group|lineage) [ivx]+$")


def number_taxa(
    lineages: Sequence[Sequence[str]], counts: Indices
) -> tuple[Indices, tuple[Array, ...], Mask]:
    """Number the taxa. Spellings that differ only in case are one taxon.

    A taxon has one parent, its records' commonest; but a genus name in two families is two.

    Parameters
    ----------
    lineages : sequence of sequence of str
        A name, or "", at each of RANKS.
    counts : ndarray of shape (lineages,)
        How many records have each.

    Returns
    -------
    taxa : ndarray of shape (lineages, 7)
        At each rank an index into its `names`, or −1.
    names : tuple of ndarray
        Each rank's names, sorted.
    outvoted : ndarray of shape (lineages, 7)
        Where a lineage's own name was replaced.
    """
    coded = [_code([line[rank] for line in lineages], counts) for rank in range(len(RANKS))]
    given = np.column_stack([codes for codes, _ in coded])
    keys = given.copy()

    def settle(child: Indices, parent: int, overrule: Mask | bool) -> None:
        chosen = _commonest(child, keys[:, parent], counts)[child]
        rows = (child >= 0) & (overrule | (keys[:, parent] < 0))
        keys[rows, parent] = chosen[rows]

    settle(keys[:, SPECIES], FAMILY, True)
    settle(keys[:, SPECIES], GENUS, True)
    settle(keys[:, GENUS], FAMILY, False)
    genera = _pairs(keys[:, GENUS], keys[:, FAMILY])
    is_local = np.array([bool(_LOCAL_NAME.match(spelling(n))) for n in [*coded[FAMILY][1], ""]])
    families = np.where(is_local[keys[:, FAMILY]], _pairs(*keys[:, FAMILY:].T[:2]), -1)
    families = _pairs(keys[:, FAMILY], families)
    for parent in range(ORDER, KINGDOM + 1):
        for child in (*keys.T[parent - 1 : FAMILY : -1], families, genera):
            settle(child, parent, True)

    taxa, names = np.empty_like(keys), []
    above = np.zeros(len(keys), int)
    for rank in reversed(range(len(RANKS))):
        taxa[:, rank] = _pairs(keys[:, rank], above)
        above = _pairs(keys[:, rank] + 1, above)
        numbers, first = np.unique(taxa[:, rank], return_index=True)
        names.append(coded[rank][1][keys[first[numbers >= 0], rank]])
    return taxa, tuple(reversed(names)), (given >= 0) & (given != keys)


def _code(cells: list[str], counts: Indices) -> tuple[Indices, Array]:
    """Each cell's place among the sorted names, or −1; and each name's commonest spelling."""
    written = sorted(set(cells) - {""})
    keys = [spelling(name) for name in written]
    key_places = {key: place for place, key in enumerate(sorted(set(keys)))}
    places = {name: place for place, name in enumerate(written)}
    forms = np.array([places.get(cell, -1) for cell in cells], int)
    codes = np.array([*(key_places[key] for key in keys), -1])[forms]
    return codes, texts(written)[_commonest(codes, forms, counts)[:-1]]


def _pairs(first: Indices, second: Indices) -> Indices:
    """Number the distinct pairs in order. A pair is −1 where its first is."""
    numbers, rows = np.full(len(first), -1), first >= 0
    joined = first[rows] * (second.max() + 2) + second[rows] + 1
    numbers[rows] = np.unique(joined, return_inverse=True)[1]
    return numbers


def _commonest(groups: Indices, values: Indices, counts: Indices) -> Indices:
    """Each group's commonest value, the lowest of a tie, or −1; and a last −1, for no group."""
    rows = (groups >= 0) & (values >= 0)
    width = values.max() + 2
    pairs, inverse = np.unique(groups[rows] * width + values[rows], return_inverse=True)
    ranked = pairs[np.argsort(-np.bincount(inverse, counts[rows]), kind="stable")]
    voted, first = np.unique(ranked // width, return_index=True)
    chosen = np.full(groups.max() + 2, -1)
    chosen[voted] = ranked[first] % width
    return chosen
