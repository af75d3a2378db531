"""What the network of the VCL family is trained towards."""

from dataclasses import dataclass

import numpy as np

from zslab.data.task import Task
from zslab.models.centres.space import Problem, Space
from zslab.runtime.arrays import Floats, Indices


@dataclass(frozen=True)
class Targets:
    """Vectors are given as coordinates in `basis`, where there is one."""

    space: Space
    attributes: Floats  # of the seen classes, then the unseen
    candidate_rows: Indices  # each candidate's row of `attributes`
    seen: Floats  # the seen classes' real centres, or for DEM the training images
    labels: Indices  # the row of `attributes` of each of those
    clusters: Floats  # the centres of the queries' clusters
    queries: Floats
    basis: Floats | None  # (dimensions, coordinates), orthonormal

    @classmethod
    def of(
        cls,
        task: Task,
        problem: Problem,
        queries: Floats,
        clusters: Floats,
        of_images: bool,
        in_span: bool,
    ) -> Targets:
        """`in_span` works in the span of the centres, where a linear last layer's optimum lies."""
        spanning = np.concatenate([problem.centres, clusters])
        is_narrower = in_span and len(spanning) < spanning.shape[1]
        basis = np.linalg.qr(spanning.T)[0] if is_narrower else None
        seen, clusters, queries = (
            vectors if basis is None else vectors @ basis
            for vectors in (problem.train if of_images else problem.centres, clusters, queries)
        )
        unseen = problem.candidate_attributes[~problem.is_seen]
        attributes = np.concatenate([problem.seen_attributes, unseen])
        row_of = {label: row for row, label in enumerate([*task.seen, *task.unseen])}
        rows = np.array([row_of[label] for label in task.candidates])
        labels = problem.labels if of_images else np.arange(len(seen))
        return cls(problem.space, attributes, rows, seen, labels, clusters, queries, basis)
