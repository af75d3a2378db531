"""What the baselines that train a module share."""

from typing import ClassVar

from zslab.data.task import Task, attributes
from zslab.models.bilinear.base import USUAL_PCA, unit_attributes
from zslab.runtime.arrays import Floats
from zslab.training.model import LightningModel, TaskOutline


class TrainedBaseline(LightningModel):
    """A `LightningModel` that names classes by their attributes.

    Parameters
    ----------
    centred : bool
        Measure attributes from the seen classes' mean.
    epochs, batch_size, seen_penalty
        See `zslab.LightningModel`.
    """

    usual_pca: ClassVar[int | None] = USUAL_PCA

    centred: bool = True

    def check(self, task: Task) -> None:
        attributes(task)

    def unit_attributes(self, outline: TaskOutline) -> tuple[Floats, Floats]:
        """Those of the seen classes, and of the candidates."""
        return unit_attributes(outline.seen_attributes, outline.candidate_attributes, self.centred)
