"""Barcodes through a trained CNN. `zslab.training.cnn` trains it."""

from dataclasses import dataclass

from zslab.embed.barcodes.alignment import Window
from zslab.runtime.arrays import Array, Floats, Indices


@dataclass(frozen=True)
class CnnEncoder:
    window: Window
    weights: dict[str, Array]
    device: str = "cpu"

    def __call__(self, reads: Array) -> Floats:
        from zslab.embed.barcodes.network import embed  # loads torch

        return embed(self.weights, self.window.align(reads).sites, self.device)

    def classify(self, vectors: Floats) -> Indices:
        """The network's own choice among the species that it was trained on."""
        return (vectors @ self.weights["head.weight"].T + self.weights["head.bias"]).argmax(axis=1)
