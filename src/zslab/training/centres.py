"""Wan et al.'s models: VCL, and with a structure loss CDVSc, BMVSc and WDVSc. Also DEM."""

from dataclasses import replace
from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from threadpoolctl import threadpool_limits

from zslab.data.dataset import count_rows
from zslab.data.task import Task, attributes
from zslab.models.base import Classifier, Model
from zslab.models.calibration import favourite, inner_trial, is_generalized, penalised
from zslab.models.centres.clustering import Clustering
from zslab.models.centres.structure import Structure
from zslab.runtime.context import Context, Observer
from zslab.runtime.errors import UserError

UNTUNED_STEPS = 300
_HEAD_START = 2.0  # points by which another β must beat the first, since training is noisy


class CentreModel(Model):
    lightning = "own"

    structure: Structure | None = None
    beta: NonNegativeFloat | None = 0.0  # None takes the best of `betas` on an inner task
    betas: tuple[NonNegativeFloat, ...] = Field((0.0,), min_length=1)
    clustering: Clustering = Clustering()
    filter: PositiveFloat | None = None  # see `clustering.related`; the paper's is 0.5
    image_batch: PositiveInt | None = None  # DEM: regress on this many images a step
    whiten: PositiveFloat | None = None
    centred: bool = True
    noise: NonNegativeFloat = 0.8  # added to the unit attribute vectors in training, in length
    hidden: PositiveInt = 512
    rectified: bool = False
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 1e-4
    decay_from: PositiveInt | None = None  # the step from which the rate is a tenth
    steps: PositiveInt | None = None  # None takes the best on an inner task
    most_steps: PositiveInt = 2000
    patience: PositiveInt = 200
    seen_penalty: float | None = None

    @property
    def transductive(self) -> bool:
        return self.structure is not None

    def check(self, task: Task) -> None:
        attributes(task)
        if self.structure and count_rows(task.queries) < len(task.candidates):
            raise UserError(
                f"{count_rows(task.queries)} queries cannot make {len(task.candidates)} clusters, "
                "one for each candidate class. Add queries, or use model=vcl or model=transport."
            )

    def fit(self, task: Task, context: Context) -> Classifier:
        from zslab.training.centre_module import CentreModule  # Lightning is slow to import

        # BLAS rounds differently on each number of threads, and training would amplify that.
        with threadpool_limits(1, "blas"):
            model, steps = self._settled(task, replace(context, observer=Observer()))
            classifier = CentreModule(model, task, context).learn(steps)
        return penalised(classifier, task, model.seen_penalty)

    def _settled(self, task: Task, context: Context) -> tuple[Self, int]:
        """This model with its β and penalty, and the steps to train, chosen on an inner task."""
        from zslab.training.centre_module import CentreModule

        betas = self.betas if self.beta is None else (self.beta,)
        options = [self.model_copy(update={"beta": b}) for b in betas[: 1 if self.steps else None]]
        wanted = self.steps is None or (self.seen_penalty is None and is_generalized(task))
        if not (wanted and (inner := inner_trial(task))):
            return options[0], self.steps or UNTUNED_STEPS
        steps = self.steps or self.most_steps
        looks = [CentreModule(o, inner.task, context, inner).rehearse(steps) for o in options]
        best = favourite([look.merit for look in looks], _HEAD_START)
        penalty = looks[best].penalty if self.seen_penalty is None else self.seen_penalty
        return options[best].model_copy(update={"seen_penalty": penalty}), looks[best].step
