"""DeViSE, SJE and ALE: one bilinear model under three ranking losses."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, PositiveFloat

from zslab.data.task import Task
from zslab.models.base import Tuning
from zslab.runtime.context import Context
from zslab.training.baseline import TrainedBaseline
from zslab.training.model import TaskOutline

if TYPE_CHECKING:
    from pytorch_lightning import LightningModule


class RankingModel(TrainedBaseline):
    """A row x scores xᵀWa for a class of attributes a, both of unit length.

    For a training row of class y, each other seen class c has the hinge

        ℓ(c) = max(0, 1 + xᵀWa_c − xᵀWa_y),

    and a subclass says how those make the row's loss. As in Xian et al. 2018, W has no penalty,
    and is regularised by stopping gradient descent early. Here the number of epochs is fixed, and
    the learning rate says how far the descent goes.

    Parameters
    ----------
    learning_rate : float or None
        SGD's first rate, which falls evenly to zero. None tunes it on an inner task.
    dropout : float in [0, 1)
        The share of the attributes that each training row ignores, drawn anew at each step. The
        papers have none.
    centred, epochs, batch_size, seen_penalty
        See `zslab.training.baseline.TrainedBaseline`.
    """

    loss: ClassVar[str]
    rates: ClassVar[tuple[float, ...]]  # the usual one first

    learning_rate: PositiveFloat | None = None
    dropout: float = Field(0.0, ge=0, lt=1)

    def tuning(self, task: Task, context: Context) -> Tuning:
        return Tuning.grid(self, learning_rate=self.rates)

    def learnt(self) -> dict[str, float]:
        return {"learning_rate": self._rate}

    def module(self, outline: TaskOutline) -> LightningModule:
        from zslab.training.ranking_module import RankingModule  # Lightning is slow to import.

        seen, candidates = self.unit_attributes(outline)
        return RankingModule(outline.width, seen, candidates, self.loss, self._rate, self.dropout)

    @property
    def _rate(self) -> float:
        return self.learning_rate or self.rates[0]


class DeViSE(RankingModel):
    """Frome et al. 2013: the loss is Σ ℓ(c). `RankingModel` has ℓ and the settings."""

    loss = "sum"
    rates = (0.3, 0.1, 1.0)


class SJE(RankingModel):
    """Akata et al. 2015: the loss is max ℓ(c). `RankingModel` has ℓ and the settings."""

    loss = "max"
    rates = (1.0, 0.3, 3.0)


class ALE(RankingModel):
    """Akata et al. 2016: the loss is H(r)/r · Σ ℓ(c). `RankingModel` has ℓ and the settings.

    Here r is the number of classes with ℓ(c) > 0, and H(r) = 1 + 1/2 + … + 1/r. By default half
    of the attributes are dropped in training, and `dropout=0` is the paper's loss.
    """

    loss = "weighted"
    rates = (1.0, 0.3, 3.0)

    dropout: float = Field(0.5, ge=0, lt=1)
