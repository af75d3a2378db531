"""Which seen classes make up each unseen candidate's surrogate."""

import numpy as np

from zslab.data.task import Task
from zslab.runtime.arrays import Floats, Indices, rows_by_label


def by_genus(task: Task) -> list[Indices]:
    assert task.classes.genus is not None
    return rows_by_label(np.searchsorted(task.genera, task.classes.genus[task.seen]), 0)


def by_attributes(seen: Floats, unseen: Floats, neighbours: int) -> list[Indices]:
    """The K nearest seen classes (Badirli et al. 2021), with no two sets alike if that can be.

    A set that is taken swaps its last neighbour for the next nearest, until it is new.
    """
    seen, unseen = seen.astype(np.float64), unseen.astype(np.float64)
    taken: set[frozenset[int]] = set()
    members = []
    for distances in (seen**2).sum(axis=1) - 2 * unseen @ seen.T:
        order = np.argsort(distances, kind="stable").tolist()
        options = ([*order[: neighbours - 1], last] for last in order[neighbours - 1 :])
        chosen = next((o for o in options if frozenset(o) not in taken), order[:neighbours])
        taken.add(frozenset(chosen))
        members.append(np.array(chosen))
    return members
