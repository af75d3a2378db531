"""The module that DeViSE, SJE and ALE share, and their three losses."""

from collections.abc import Callable

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn import functional as F

from zslab.runtime.arrays import Floats


def _weighted_by_rank(hinges: Tensor) -> Tensor:
    ranks = torch.arange(1, hinges.shape[1] + 1, device=hinges.device)
    weights = (1 / ranks).cumsum(0) / ranks  # H(r)/r
    return hinges.sum(1) * weights[(hinges > 0).sum(1).clamp(min=1) - 1]


# (rows, seen classes) hinges, with 0 for the right class → each row's loss
LOSSES: dict[str, Callable[[Tensor], Tensor]] = {
    "sum": lambda hinges: hinges.sum(1),
    "max": lambda hinges: hinges.amax(1),
    "weighted": _weighted_by_rank,
}


class RankingModule(LightningModule):
    """Scores xᵀWa, and learns W from zero so that a row's own class leads by a margin of 1."""

    seen: Tensor
    candidates: Tensor

    def __init__(
        self,
        width: int,
        seen: Floats,
        candidates: Floats,
        loss: str,
        learning_rate: float,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.weights = torch.nn.Parameter(torch.zeros(width, seen.shape[1]))
        self.register_buffer("seen", torch.tensor(seen), persistent=False)
        self.register_buffer("candidates", torch.tensor(candidates), persistent=False)
        self.loss, self.learning_rate, self.dropout = loss, learning_rate, dropout

    def forward(self, rows: Tensor) -> Tensor:
        return F.normalize(rows) @ self.weights @ self.candidates.T

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        rows, labels = batch[0], batch[1][:, None]
        scores = F.dropout(F.normalize(rows) @ self.weights, self.dropout) @ self.seen.T
        hinges = F.relu(1 + scores - scores.gather(1, labels)).scatter(1, labels, 0)
        loss = LOSSES[self.loss](hinges).mean()
        self.log("train_loss", loss)
        return loss

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = torch.optim.SGD(self.parameters(), self.learning_rate, momentum=0.9)
        steps = self.trainer.estimated_stepping_batches
        falling = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": falling, "interval": "step"}}
