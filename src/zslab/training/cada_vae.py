"""CADA-VAE: aligned variational autoencoders of features and of attributes."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from zslab.training.baseline import TrainedBaseline
from zslab.training.model import TaskOutline

if TYPE_CHECKING:
    from pytorch_lightning import LightningModule


class CadaVae(TrainedBaseline):
    """Schönfeld et al. 2019, "Generalized zero- and few-shot learning via aligned VAEs".

    One VAE encodes a row x, and another its class's attributes a, as diagonal Gaussians (μ, σ) in
    one latent space. With samples zₓ and zₐ of those, and decoders Dₓ and Dₐ, they minimise

        ‖x − Dₓ(zₓ)‖₁ + ‖a − Dₐ(zₐ)‖₁  +  β · (KLₓ + KLₐ)
          +  γ · (‖x − Dₓ(zₐ)‖₁ + ‖a − Dₐ(zₓ)‖₁)  +  δ · √(‖μₓ − μₐ‖² + ‖σₓ − σₐ‖²),

    where each KL is from the standard normal, and β, γ and δ rise from zero during training. A
    softmax then learns the candidates from latent samples: of its rows for a seen class, and of
    its attributes for an unseen one. It scores a query's μₓ.

    Parameters
    ----------
    hidden, latent : int
        The width of each encoder's and decoder's hidden layer, and of the latent space.
    beta, gamma, delta : float
        The final weights of the KL divergence, the cross-reconstruction and the Wasserstein term.
    learning_rate : float
        Adam's.
    centred, epochs, batch_size, seen_penalty
        See `zslab.training.baseline.TrainedBaseline`.
    """

    usual_pca: ClassVar[int | None] = 256

    hidden: PositiveInt = 1536
    latent: PositiveInt = 128
    beta: NonNegativeFloat = 0.25
    gamma: NonNegativeFloat = 2.4
    delta: NonNegativeFloat = 2.0
    learning_rate: PositiveFloat = 0.0003
    epochs: PositiveInt = 10

    def module(self, outline: TaskOutline) -> LightningModule:
        from zslab.training.cada_vae_module import CadaVaeModule  # Lightning is slow to import.

        return CadaVaeModule(
            outline.width,
            self.unit_attributes(outline),
            outline.seen_columns,
            (self.hidden, self.latent),
            (self.beta, self.gamma, self.delta),
            self.learning_rate,
        )
