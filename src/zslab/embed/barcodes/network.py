"""Badirli et al.'s CNN (Supplementary Figure 4), and the contrastive loss of their section 4."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zslab.embed.barcodes.bases import MISSING
from zslab.runtime.arrays import Array, Floats, Indices, chunks
from zslab.runtime.parallel import progress

EMBEDDING = 500
LEAST_SITES = 27  # three poolings by 3

_SYMBOLS = 5  # A, C, G, T, other
_CODES = _SYMBOLS + 1  # and the zero padding beyond the ends
_TEMPERATURE = 0.1


def _block(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
    return nn.Sequential(convolution, nn.ReLU(), nn.BatchNorm2d(outputs), nn.MaxPool2d((3, 1)))


class BarcodeNetwork(nn.Module):
    """Aligned sites as a one-hot image of sites × 5, through three blocks, to 500 numbers."""

    def __init__(self, sites: int, species: int) -> None:
        super().__init__()
        self.first, self.second, self.third = _block(1, 64), _block(64, 32), _block(32, 16)
        flat = 16 * (sites // LEAST_SITES) * _SYMBOLS
        self.dense = nn.Sequential(
            nn.Flatten(), nn.BatchNorm1d(flat), nn.Linear(flat, EMBEDDING), nn.Tanh()
        )
        self.head = nn.Linear(EMBEDDING, species)
        self.third.to(memory_format=torch.channels_last)

    def forward(self, sites: Tensor) -> Tensor:
        """Codes (reads, sites) → embeddings: `dense(third(second(first(one_hot))))`, but faster.

        The input is one-hot, so the first block's output at a place depends only on the five
        codes around it. It is computed once for each such word in the batch, and the second
        convolution becomes a sum of three table rows.
        """
        codes = F.pad(sites.long().clamp(max=MISSING), (1, 1), value=_SYMBOLS)
        triples = (codes[:, :-2] * _CODES + codes[:, 1:-1]) * _CODES + codes[:, 2:]
        of_triple = self._first_before_pooling(triples)

        pooled = triples[:, : triples.shape[1] // 3 * 3].reshape(len(codes), -1, 3)
        places = torch.tensor([_CODES**6, _CODES**3, 1], device=codes.device)
        words, word = torch.unique((pooled * places).sum(2), return_inverse=True)
        candidates = F.embedding(words[:, None] // places % _CODES**3, of_triple)
        of_word = _pool(candidates.view(len(words), 3, _SYMBOLS, -1).permute(0, 3, 1, 2))
        return self.dense(self.third(self.second[1:](self._second_convolution(of_word, word))))

    def _first_before_pooling(self, triples: Tensor) -> Tensor:
        """(all triples, 5 · 64), normalised as the whole batch would have been."""
        convolution, _, norm, _ = self.first
        assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        assert norm.running_mean is not None and norm.running_var is not None and norm.momentum
        every = torch.cartesian_prod(*[torch.arange(_CODES, device=triples.device)] * 3)
        images = F.one_hot(every, _CODES)[:, None, :, :_SYMBOLS].to(convolution.weight.dtype)
        active = F.conv2d(images, convolution.weight, convolution.bias, padding=(0, 1)).relu()
        active = active[:, :, 0].transpose(1, 2)
        mean, variance = norm.running_mean, norm.running_var
        if self.training:
            count = triples.numel() * _SYMBOLS
            share = torch.bincount(triples.ravel(), minlength=len(every)).to(active.dtype) / count
            mean = share @ active.sum(1)
            variance = share @ (active - mean).square().sum(1)
            norm.running_mean.lerp_(mean.detach().to(norm.running_mean), norm.momentum)
            unbiased = variance.detach().to(norm.running_var) * count / (count - 1)
            norm.running_var.lerp_(unbiased, norm.momentum)
        return (
            (active - mean) * (norm.weight * (variance + norm.eps).rsqrt()) + norm.bias
        ).flatten(1)

    def _second_convolution(self, of_word: Tensor, word: Tensor) -> Tensor:
        """Words' activations (words, 64, 1, 5) at (reads, places) → (reads, 32, places, 5)."""
        convolution = self.second[0]
        assert isinstance(convolution, nn.Conv2d) and convolution.bias is not None
        by_row = convolution.weight.permute(2, 0, 1, 3).flatten(0, 1)[:, :, None]
        bias = F.pad(convolution.bias, (32, 32))  # once, with the middle row
        rows = F.conv2d(of_word, by_row, bias, padding=(0, 1))
        table = rows.view(-1, 3, 32, _SYMBOLS).transpose(2, 3).reshape(-1, _SYMBOLS * 32)
        table = F.pad(table, (0, 0, 0, 3))  # zeros for the word beyond the ends
        around = F.pad(word, (1, 1), value=len(of_word)).unfold(1, 3, 1)
        bags = 3 * around + torch.arange(3, device=word.device)
        summed = F.embedding_bag(bags.reshape(-1, 3), table, mode="sum")
        return summed.view(*word.shape, _SYMBOLS, 32).permute(0, 3, 1, 2)


def _pool(activations: Tensor) -> Tensor:
    return F.max_pool2d(activations, (3, 1))


def contrastive_loss(whole: Tensor, damaged: Tensor, labels: Tensor) -> Tensor:
    """InfoNCE: each copy must pick out its own barcode among those of other species."""
    similarity = F.normalize(damaged) @ F.normalize(whole).T / _TEMPERATURE
    own = torch.arange(len(labels), device=labels.device)
    same_species = (labels[:, None] == labels) & (own[:, None] != own)
    return F.cross_entropy(similarity.masked_fill(same_species, -torch.inf), own)


def embed(weights: Mapping[str, Array], sites: Indices, device: str) -> Floats:
    """Run a trained network."""
    network = BarcodeNetwork(sites.shape[1], len(weights["head.bias"]))
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    network.eval().to(device)
    with torch.inference_mode():
        batches = progress(chunks(len(sites), 128), "embedding")
        vectors = [network(torch.tensor(sites[rows], device=device)) for rows in batches]
    return torch.cat(vectors).cpu().numpy()
