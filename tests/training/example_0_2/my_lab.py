"""A dataset and a model of one's own."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat

from zslab.data.dataset import Classes, Dataset, Source
from zslab.data.task import vectors
from zslab.models.base import Classifier, Model
from zslab.runtime.arrays import class_means, texts


class Blobs(Source):
    """Ten genera of five species, with twelve specimens each."""

    noise: PositiveFloat = 0.3

    @property
    def name(self):
        return "blobs"

    @property
    def simulated(self):
        return True

    def load(self, cache):
        random = np.random.default_rng(0)
        genus, labels = np.repeat(np.arange(10), 5), np.repeat(np.arange(50), 12)
        centres = random.normal(0, 3, (10, 16))[genus] + random.normal(size=(50, 16))
        features = random.normal(centres[labels], self.noise)
        classes = Classes(texts(f"s{i}" for i in range(50)), genus, texts("ABCDEFGHIJ"))
        return Dataset(texts(range(len(labels))), labels, classes, {"features": features})


class NearestMean(Model):
    """The nearest species' mean; or a new species of the nearest genus, if that is not too far."""

    margin: PositiveFloat = 2.0

    def fit(self, task, context):
        rows, labels = vectors(task.train.views), task.train.labels
        species, genera = class_means(rows, labels), class_means(rows, task.classes.genus[labels])
        scales = np.r_[np.full(len(species), self.margin), np.ones(len(genera))]
        return Means(np.vstack([species, genera]), scales)


@dataclass
class Means(Classifier):
    means: np.ndarray  # one for each of the task's candidates: the seen species, then the genera
    scales: np.ndarray

    def scores(self, queries):
        return -self.scales * np.linalg.norm(vectors(queries)[:, None] - self.means, axis=2)
