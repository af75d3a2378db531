"""CADA-VAE's two autoencoders, and the softmax on their shared latent space."""

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional as F

from zslab.runtime.arrays import Floats, Indices

# The shares of training between which the weights β, γ and δ rise from zero.
_WARM_UPS = ((0.0, 0.9), (0.2, 0.75), (0.05, 0.2))
_SOFTMAX_STEPS, _SOFTMAX_BATCH, _SOFTMAX_RATE = 400, 512, 0.002
_ATTRIBUTES_LENGTH = 4  # At 1 their posterior collapses, and at a row's length it overfits.


class Autoencoder(nn.Module):
    """A VAE with one hidden layer each way, and a diagonal Gaussian posterior."""

    def __init__(self, width: int, hidden: int, latent: int) -> None:
        super().__init__()
        self.encoder = _perceptron(width, hidden, 2 * latent)
        self.decoder = _perceptron(latent, hidden, width)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The posterior's mean and standard deviation."""
        mean, log_variance = self.encoder(rows).chunk(2, dim=1)
        return mean, (log_variance / 2).exp()


class CadaVaeModule(LightningModule):
    """`zslab.training.cada_vae.CadaVae` has the objective. `loss_weights` are its β, γ and δ."""

    seen: Tensor
    candidates: Tensor
    seen_columns: Tensor

    def __init__(
        self,
        width: int,
        attributes: tuple[Floats, Floats],
        seen_columns: Indices,
        sizes: tuple[int, int],
        loss_weights: tuple[float, float, float],
        learning_rate: float,
    ) -> None:
        super().__init__()
        seen, candidates = (torch.tensor(each) * _ATTRIBUTES_LENGTH for each in attributes)
        self.register_buffer("seen", seen, persistent=False)
        self.register_buffer("candidates", candidates, persistent=False)
        self.register_buffer("seen_columns", torch.tensor(seen_columns), persistent=False)
        self.of_rows = Autoencoder(width, *sizes)
        self.of_attributes = Autoencoder(seen.shape[1], *sizes)
        self.softmax = nn.Linear(sizes[1], len(candidates))
        self.loss_weights, self.learning_rate = loss_weights, learning_rate

    def forward(self, rows: Tensor) -> Tensor:
        return self.softmax(self.of_rows(_scaled(rows))[0])

    def terms(self, rows: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """The objective's four terms, each a mean over the batch."""
        x, a = _scaled(rows), self.seen[labels]
        posteriors = (mean_x, sd_x), (mean_a, sd_a) = self.of_rows(x), self.of_attributes(a)
        z_x, z_a = (_sample(*posterior) for posterior in posteriors)

        def error(for_x: Tensor, for_a: Tensor) -> Tensor:
            decoded = self.of_rows.decoder(for_x), self.of_attributes.decoder(for_a)
            return (decoded[0] - x).abs().sum(1) + (decoded[1] - a).abs().sum(1)

        kl = [(mean**2 + sd**2 - 1 - 2 * sd.log()).sum(1) / 2 for mean, sd in posteriors]
        terms = {
            "reconstruction": error(z_x, z_a),
            "kl": kl[0] + kl[1],
            "cross_reconstruction": error(z_a, z_x),
            "wasserstein": torch.cat([mean_x - mean_a, sd_x - sd_a], 1).norm(dim=1),
        }
        return {name: term.mean() for name, term in terms.items()}

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        done = (self.global_step + 1) / self.trainer.estimated_stepping_batches
        terms = self.terms(*batch)
        loss, *others = terms.values()
        for term, weight, (start, end) in zip(others, self.loss_weights, _WARM_UPS, strict=True):
            loss = loss + term * weight * min(max((done - start) / (end - start), 0), 1)
        self.log_dict({"train_loss": loss, **terms})
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate)

    def on_train_end(self) -> None:
        """Train the softmax on latent samples, with every candidate drawn equally often."""
        mean, sd, columns = self._posteriors()
        chances = 1 / columns.bincount()[columns]
        optimizer = torch.optim.Adam(self.softmax.parameters(), _SOFTMAX_RATE)
        for _ in range(_SOFTMAX_STEPS):
            drawn = torch.multinomial(chances, _SOFTMAX_BATCH, replacement=True)
            optimizer.zero_grad()
            F.cross_entropy(
                self.softmax(_sample(mean[drawn], sd[drawn])), columns[drawn]
            ).backward()
            optimizer.step()

    @torch.no_grad()
    def _posteriors(self) -> list[Tensor]:
        """Means, deviations and columns: of seen candidates' rows, and the others' attributes."""
        columns = torch.arange(len(self.candidates), device=self.device)
        unseen = columns[~torch.isin(columns, self.seen_columns)]
        parts = [(*self.of_attributes(self.candidates[unseen]), unseen)]
        for rows, labels in self.trainer.train_dataloader or ():
            own = self.seen_columns[labels.to(self.device)]
            rows = _scaled(rows.to(self.seen))[own >= 0]
            parts.append((*self.of_rows(rows), own[own >= 0]))
        return [torch.cat(each) for each in zip(*parts, strict=True)]


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def _scaled(rows: Tensor) -> Tensor:
    """Rows whose entries have a mean square of 1."""
    return F.normalize(rows) * rows.shape[1] ** 0.5


def _sample(mean: Tensor, sd: Tensor) -> Tensor:
    return mean + sd * torch.randn_like(sd)
