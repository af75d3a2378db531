"""What each sample is made of, at each rank: the data of the page's bars."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from zslab.identify.answers import LINEAGE, NOT_IN_QUERIES
from zslab.identify.taxa import TaxaTable, summed
from zslab.runtime.arrays import Floats

MOST_TAXA = 10  # that get a colour of their own

_OTHER, _UNNAMED, _NO_MATCH, _NO_QUERY = range(4)
_REST = ("other taxa", "not named at this rank", "no match", "not among the queries")


def composition(table: TaxaTable) -> dict[str, Any]:
    """The samples, and for each rank that has names: its parts, and their reads in each sample.

    The taxa with the greatest mean share of a sample come first, then the four parts of the rest.
    """
    totals = table.matrix.sum(axis=0)
    shares = table.matrix @ (1 / np.where(totals > 0, totals, 1))
    ranks = {
        rank: _at_rank([label[place] for label in table.labels], table, shares)
        for place, rank in enumerate(LINEAGE)
        if rank == "species" or any(label[place] for label in table.labels)
    }
    return {"samples": table.samples.tolist(), "ranks": ranks}


def _at_rank(names: Sequence[str], table: TaxaTable, shares: Floats) -> dict[str, Any]:
    share_of: Counter[str] = Counter()
    for name, share in zip(names, shares.tolist(), strict=True):
        if name and share:
            share_of[name] += share
    leaders = {name: place for place, (name, _) in enumerate(share_of.most_common(MOST_TAXA))}
    of_verdict = {"no_match": _NO_MATCH, NOT_IN_QUERIES: _NO_QUERY}
    parts = [
        leaders.get(name, len(leaders) + (_OTHER if name else of_verdict.get(label[-1], _UNNAMED)))
        for name, label in zip(names, table.labels, strict=True)
    ]
    reads = summed(table.matrix, parts, len(leaders) + len(_REST))
    return {"taxa": [*leaders], "rest": _REST, "reads": reads.T.toarray().tolist()}
