"""Barcodes through a trained CNN. `zslab.training.cnn` trains it."""

from dataclasses import dataclass

import numpy as np

from zslab.embed.base import Encoder
from zslab.runtime.arrays import Array, Floats, Indices, chunks


@dataclass(frozen=True)
class CnnEncoder(Encoder):
    weights: dict[str, Array]
    device: str = "cpu"

    def __call__(self, sites: Indices) -> Floats:
        from zslab.embed.barcodes.network import embed  # loads torch

        return embed(self.weights, sites, self.device)

    def classify(self, vectors: Floats) -> Indices:
        """The network's own choice among the species that it was trained on."""
        weight, bias = self.weights["head.weight"], self.weights["head.bias"]
        parts = chunks(len(vectors), 4096)
        return np.concatenate([(vectors[rows] @ weight.T + bias).argmax(axis=1) for rows in parts])
