"""The network from a class's attributes to its centre."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F


class CentreNetwork(nn.Module):
    """Three layers with LeakyReLU(0.2), and an output of unit length.

    A `rectified` last layer is as released, and suits only non-negative features.
    """

    def __init__(self, attributes: int, hidden: int, outputs: int, rectified: bool) -> None:
        super().__init__()
        sizes = (attributes, hidden, hidden, outputs)
        self.layers = nn.Sequential()
        for inputs, width in pairwise(sizes):
            linear = nn.Linear(inputs, width)
            nn.init.xavier_uniform_(linear.weight)
            nn.init.zeros_(linear.bias)
            self.layers.extend([linear, nn.LeakyReLU(0.2)])
        if not rectified:
            del self.layers[-1]

    def forward(self, attributes: Tensor) -> Tensor:
        return F.normalize(self.layers(attributes))


def centre_loss(predicted: Tensor, targets: Tensor) -> Tensor:
    """VCL: Σ‖predicted − real‖² / (2 · classes)."""
    return (predicted - targets).square().sum() / (2 * len(targets))
