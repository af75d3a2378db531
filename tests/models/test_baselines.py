from collections import Counter

import numpy as np
import pytest

from zslab.data.protocols import OpenSet
from zslab.embed.barcodes.window import find_window
from zslab.models.baselines import Consensus, TopHit
from zslab.runtime.context import Context


def p_distance(first, second):
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if max(a, b) < 4]
    return np.mean([a != b for a, b in pairs])


def commonest(column):
    tally = Counter(base for base in column if base < 4)
    return min(tally, key=lambda base: (-tally[base], base), default=4)


@pytest.mark.parametrize("kind", [TopHit, Consensus])
def test_answers_are_brute_force_s(kind, small):
    task = OpenSet().trial(small).task
    classifier = kind(cutoff=0.025).fit(task, Context())
    reads = task.queries["barcodes"][::8]
    window = find_window(task.train.views["barcodes"])
    sites = window.align(task.train.views["barcodes"]).sites
    of_species = [sites[task.train.labels == species] for species in task.seen]
    if kind is Consensus:
        of_species = [[[commonest(column) for column in own.T]] for own in of_species]

    predicted = task.candidates[classifier.scores({"barcodes": reads}).argmax(axis=1)]
    for query, answer in zip(window.align(reads).sites, predicted, strict=True):
        distances = np.array([min(p_distance(query, read) for read in own) for own in of_species])
        if kind is Consensus:
            distances = -3 / 4 * np.log(1 - 4 / 3 * distances)
        nearest = task.seen[np.isclose(distances, distances.min())]
        new = task.classes.new_species(task.classes.genus[nearest])
        assert answer in (nearest if distances.min() <= 0.025 else new)
