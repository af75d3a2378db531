"""Which seen classes make up each unseen candidate's surrogate."""

import numpy as np

from zslab.data.task import Task
from zslab.runtime.arrays import Floats, Indices, rows_by_label


def by_genus(task: Task) -> list[Indices]:
    """For each candidate genus, the positions of its species among the seen ones."""
    assert task.classes.genus is not None
    return rows_by_label(np.searchsorted(task.genera, task.classes.genus[task.seen]), 0)


def by_attributes(seen: Floats, unseen: Floats, neighbours: int) -> list[Indices]:
    """For each unseen class, the K seen classes of nearest attributes (Badirli et al. 2021).

    Two unseen classes with the same set could not be told apart, so the later one swaps its last
    neighbour for the next nearest, until its set is new or no neighbour is left.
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
