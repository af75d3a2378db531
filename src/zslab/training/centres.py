"""Wan et al.'s models: VCL, and with a structure loss CDVSc, BMVSc and WDVSc. Also DEM."""

from dataclasses import replace

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from zslab.data.dataset import count_rows
from zslab.data.task import Task, attributes
from zslab.models.base import Classifier, Model
from zslab.models.calibration import inner_trial, is_generalized, penalised
from zslab.models.centres.clustering import Clustering
from zslab.models.centres.structure import Structure
from zslab.runtime.context import Context, Observer
from zslab.runtime.errors import UserError

UNTUNED_STEPS = 300


class CentreModel(Model):
    lightning = "own"

    structure: Structure | None = None
    beta: NonNegativeFloat = 0.0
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

        steps, penalty = self.steps, self.seen_penalty
        wanted = steps is None or (penalty is None and is_generalized(task))
        if wanted and (inner := inner_trial(task)):
            rehearsal = CentreModule(self, inner.task, replace(context, observer=Observer()), inner)
            del inner
            steps, tuned_penalty = rehearsal.rehearse(steps or self.most_steps)
            penalty = tuned_penalty if penalty is None else penalty
        module = CentreModule(self, task, context)
        return penalised(module.learn(steps or UNTUNED_STEPS), task, penalty)
