"""Wan et al.'s models: VCL, and with a structure loss CDVSc, BMVSc and WDVSc. Also DEM."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from threadpoolctl import threadpool_limits

from zslab.data.dataset import count_rows
from zslab.data.task import Task, Trial, attributes
from zslab.models.base import Classifier, Model, Tuning, Validation
from zslab.models.centres.clustering import Clustering, from_least_values, related
from zslab.models.centres.sinkhorn import SinkhornWarning
from zslab.models.centres.space import NearestCentre, Problem
from zslab.models.centres.structure import Structure
from zslab.models.centres.targets import Targets
from zslab.runtime.arrays import Floats, Mask, class_means, unit_rows
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError
from zslab.runtime.seeding import seeded
from zslab.training.options import limits_training

if TYPE_CHECKING:
    from zslab.training.centre_module import CentreData, CentreModule

_TUNING_MARGIN = 2.0  # points by which another β must beat the first, since training is noisy
_UNTUNED_STEPS = 300  # where the training rows are too few to cut an inner task from


@contextmanager
def _on_one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently on each number of threads, and training would amplify that."""
    with threadpool_limits(1, "blas"):
        yield


class CentreModel(Model):
    """A network f from a class's attributes to its centre. A query goes to the nearest centre.

    From Wan et al., "Transductive Zero-Shot Learning with Visual Structure Constraint". With S
    seen classes of attributes aᵢ and real centres cᵢ, all of unit length, the objective is

        L = Σᵢ ‖f(aᵢ) − cᵢ‖² / (2S)  +  β · Σⱼₖ Pⱼₖ ‖f(aⱼ) − c̃ₖ‖²,

    where j runs over the candidates and c̃ₖ are the centres of the queries' clusters. The first
    term alone is VCL. `structure` gives the plan P: nearest neighbours (CDVSc), a one-to-one
    matching (BMVSc), or entropic transport (WDVSc). It is found anew at each step or, from 2,000
    candidates on, at every few: at every 26th for 10,000.

    Parameters
    ----------
    structure : Structure or None
        The structure loss, which makes the model transductive.
    beta : float or None
        Its weight β. None takes the best of `betas` on an inner task.
    betas : tuple of float
        The values of β to choose from, the usual one first.
    clustering : Clustering
        How the queries are clustered.
    filter : float or None
        Leave queries that are far from every predicted centre out of the clusters. The paper
        has 0.5; see `zslab.models.centres.clustering.related`.
    image_batch : int or None
        Regress on this many training images a step, in place of the centres (DEM).
    whiten : float or None
        Whiten features by the seen classes' covariance, with this shrinkage.
    centred : bool
        Measure features and attributes from the seen classes' mean.
    noise : float
        The length of the noise that is added to the unit attribute vectors in training.
    hidden : int
        The width of the two hidden layers.
    rectified : bool
        End the network in a LeakyReLU, as released. That suits only non-negative features.
    learning_rate, weight_decay : float
        Adam's.
    decay_from : int or None
        The step from which the rate is a tenth.
    steps : int or None
        How long to train. None takes the best step on an inner task.
    most_steps, patience : int
        That inner training ends at `most_steps`, or once its score has risen by less than a
        quarter of a point in `patience` steps. A later β of `betas` is also given up once it trails
        the first by 2 points, after that many steps.
    seen_penalty : float or None
        See `zslab.models.base.Model`.
    """

    trains: ClassVar[bool] = True

    structure: Structure | None = None
    beta: NonNegativeFloat | None = 0.0
    betas: tuple[NonNegativeFloat, ...] = Field((), min_length=1)
    clustering: Clustering = Clustering()
    filter: PositiveFloat | None = None
    image_batch: PositiveInt | None = None
    whiten: PositiveFloat | None = None
    centred: bool = True
    noise: NonNegativeFloat = 0.8
    hidden: PositiveInt = 256
    rectified: bool = False
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 1e-4
    decay_from: PositiveInt | None = None
    steps: PositiveInt | None = None
    most_steps: PositiveInt = 2000
    patience: PositiveInt = 100

    @model_validator(mode="after")
    def _has_a_beta(self) -> Self:
        if self.beta is None and not self.betas:
            raise ValueError(
                "beta=null chooses among `betas`, and this model lists none. "
                "Give beta a number, or add the values, as in +model.betas=[0.0005,0.00005]"
            )
        return self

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

    def unused(self, task: Task) -> dict[str, str]:
        unused = super().unused(task)
        if self.steps:
            unused |= dict.fromkeys(("most_steps", "patience", "betas"), "model.steps is given")
        if self.beta is not None:
            unused["betas"] = "it needs model.beta=null"
        if not self.structure:
            reason = "it needs a structure loss: model=cdvsc, bmvsc or wdvsc"
            unused |= dict.fromkeys(("beta", "betas", "clustering", "filter"), reason)
        return unused

    def tuning(self, task: Task, context: Context) -> Tuning:
        betas = self.betas if self.beta is None else (self.beta,)
        options = [self.model_copy(update={"beta": beta}) for beta in betas]
        return Tuning(() if self.steps else options, _TUNING_MARGIN)

    @_on_one_blas_thread()
    def fit(self, task: Task, context: Context) -> Classifier:
        from zslab.training.centre_module import ShowCentres  # Lightning is slow to import.
        from zslab.training.trainer import trainer_for

        targets = self._targets(task, context)
        module, data = self._module_and_data(targets, None, context)
        callbacks = [] if context.is_tuning else [ShowCentres(context.observer, targets)]
        options = {"max_steps": self.steps or _UNTUNED_STEPS, "log_every_n_steps": 1}
        with trainer_for(context, "centres", callbacks, False, **options) as trainer:
            trainer.fit(module, datamodule=data)
            centres = module.centres()
        centres = centres if targets.basis is None else centres @ targets.basis.T
        learnt = {"steps": trainer.global_step} | ({"beta": module.beta} if self.structure else {})
        return NearestCentre(targets.space, centres, learnt)

    @_on_one_blas_thread()
    def validate_options(
        self, options: Sequence[Self], trial: Trial, context: Context
    ) -> list[Validation]:
        """Train on the inner task, and also settle each option's number of steps."""
        from zslab.training.centre_module import BestStep
        from zslab.training.trainer import trainer_for

        targets = self._targets(trial.task, context)
        stops_early = not (self.steps or limits_training(context.trainer))
        schedule = {"max_steps": self.steps or self.most_steps}
        schedule |= {} if stops_early else {"check_val_every_n_epoch": 10**9}

        def validated(option: Self, tracker: BestStep) -> Validation:
            module, data = option._module_and_data(targets, trial, context)
            with trainer_for(context, "tuning", [tracker], True, **schedule) as trainer:
                trainer.fit(module, datamodule=data)
                point = tracker.best if tracker.points else data.point(module, trainer.global_step)
            data.release()
            return Validation(option.model_copy(update={"steps": point.step}), *point[1:])

        # Python repeats a warning for each Trainer, so only the final fit's is shown.
        with warnings.catch_warnings(action="ignore", category=SinkhornWarning):
            first = BestStep(self.patience)
            others = (BestStep(self.patience, first, _TUNING_MARGIN) for _ in options[1:])
            return list(map(validated, options, [first, *others], strict=True))

    def _module_and_data(
        self, targets: Targets, trial: Trial | None, context: Context
    ) -> tuple[CentreModule, CentreData]:
        from zslab.models.centres.network import CentreNetwork
        from zslab.training.centre_module import CentreData, CentreModule

        with seeded(context.seed):
            sizes = (targets.attributes.shape[1], self.hidden, targets.seen.shape[1])
            network = CentreNetwork(*sizes, self.rectified)
        beta = self.betas[0] if self.beta is None else self.beta
        schedule = (self.learning_rate, self.weight_decay, self.decay_from)
        module = CentreModule(network, targets, self.structure, beta, *schedule)
        return module, CentreData(targets, trial, self.noise, self.image_batch, context.seed)

    def _targets(self, task: Task, context: Context) -> Targets:
        problem = Problem.of(task, self.whiten, self.centred, context.cache)
        queries = problem.space(task.pool)
        context.observer.inspect(0, {"queries": queries})
        clusters = self._clusters(task, queries, context) if self.structure else queries[:0]
        targets = Targets.of(
            task, problem, queries, clusters, bool(self.image_batch), not self.rectified
        )
        if targets.basis is not None:
            context.observer.inspect(0, {"basis": targets.basis})
        return targets

    def _clusters(self, task: Task, queries: Floats, context: Context) -> Floats:
        """The centres of the queries' clusters, of which there is one for each candidate."""
        kept = self._related(task, context) if self.filter else np.ones(len(queries), bool)
        found = self.clustering.membership(
            queries[kept], min(len(task.candidates), int(kept.sum())), context
        )
        membership = np.full(len(queries), -1)
        membership[kept] = np.unique(found, return_inverse=True)[1]  # A cluster may be empty.
        clusters = unit_rows(class_means(queries[kept], found)).astype(np.float32)
        context.observer.inspect(0, {"membership": membership, "clusters": clusters})
        return clusters

    def _related(self, task: Task, context: Context) -> Mask:
        """The paper's filter, by the centres of a VCL on features that are not centred."""
        assert self.filter
        task = from_least_values(task)
        plain = self.model_copy(update={"structure": None, "whiten": None, "centred": False})
        vcl, problem = plain.fit(task, context.for_tuning()), Problem.of(task, None)
        assert isinstance(vcl, NearestCentre)
        kept = related(problem.space(task.pool), vcl.centres, problem, self.filter)
        if kept.all() and not context.is_tuning:
            warnings.warn(f"model.filter={self.filter} leaves out nothing. Lower it.", stacklevel=2)
        if kept.sum() >= len(task.candidates):
            return kept
        if context.is_tuning:
            return np.ones_like(kept)
        raise UserError(
            f"model.filter={self.filter} leaves {kept.sum()} queries for "
            f"{len(task.candidates)} clusters. Raise it."
        )
