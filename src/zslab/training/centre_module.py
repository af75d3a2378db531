"""The LightningModule of the VCL family."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from zslab.data.task import Task, Trial
from zslab.models.calibration import merit
from zslab.models.centres.clustering import related
from zslab.models.centres.network import CentreNetwork, centre_loss
from zslab.models.centres.space import NearestCentre, Problem
from zslab.runtime.arrays import Floats, Mask, class_means, unit_rows
from zslab.runtime.context import Context, Observer
from zslab.runtime.errors import UserError
from zslab.training.centres import UNTUNED_STEPS, CentreModel
from zslab.training.trainer import Progress, loader, seeded, threaded, trainer_for

_CHECK_EVERY = 10  # steps between looks at an inner trial
_SMOOTHING = 9  # looks that are averaged, since one is noisy
_WATCH_WORK = 2e8  # multiplications a step that diagnostics may cost


class Look(NamedTuple):
    """How an inner trial stood at a step, at its best penalty on seen classes."""

    step: int
    merit: float
    penalty: float


class CentreModule(LightningModule):
    """Given the inner `trial` that `task` belongs to, it also finds the step to stop at."""

    attributes: Tensor  # of the seen classes, then the unseen
    targets: Tensor
    clusters: Tensor

    def __init__(
        self, model: CentreModel, task: Task, context: Context, trial: Trial | None = None
    ) -> None:
        super().__init__()
        self.model, self.context, self.trial = model, context, trial
        self.problem = problem = Problem.of(task, model.whiten, model.centred)
        queries = problem.space(task.pool)
        context.observer.inspect(0, {"queries": queries})
        clusters = self._clusters(task, queries) if model.structure else problem.centres[:0]

        # Unless it is rectified, the best output lies in the span of its targets: work there.
        spanning = np.concatenate([problem.centres, clusters])
        self.basis = None
        if not model.rectified and len(spanning) < spanning.shape[1]:
            self.basis = np.linalg.qr(spanning.T)[0]
            context.observer.inspect(0, {"basis": self.basis})
        self.queries = self._coordinates(queries)
        unseen = problem.candidate_attributes[~problem.is_seen]
        for name, array in {
            "attributes": np.concatenate([problem.seen_attributes, unseen]),
            "targets": self._coordinates(problem.train if model.image_batch else problem.centres),
            "clusters": self._coordinates(clusters),
        }.items():
            self.register_buffer(name, torch.tensor(array))
        row_of = {c: row for row, c in enumerate([*task.seen, *task.unseen])}
        self.candidate_rows = np.array([row_of[c] for c in task.candidates])

        with seeded(context.seed):
            sizes = (self.attributes.shape[1], model.hidden, self.targets.shape[1])
            self.network = CentreNetwork(*sizes, model.rectified)
        self._random = np.random.default_rng(context.seed)
        self._watch_every = int(self.queries.size * len(task.candidates) // _WATCH_WORK) + 1
        self._looks: list[Look] = []

    def learn(self, steps: int) -> NearestCentre:
        options = {"max_epochs": 1, "callbacks": [Progress("training")]}
        with threaded(self.context), trainer_for(self.context, **options) as trainer:
            trainer.fit(self, loader(range(steps)))
            centres = self._centres()
        if self.trial and not self._looks:
            self._look(steps, centres)
        self.context.observer.inspect(steps, {"centres": centres})
        centres = centres if self.basis is None else centres @ self.basis.T
        chosen = {"beta": self.model.beta or 0.0} if self.model.structure else {}
        return NearestCentre(self.problem.space, centres, {"steps": steps, **chosen})

    def rehearse(self, steps: int) -> Look:
        """Where the inner trial went best."""
        self.learn(steps)
        del self.problem, self.queries, self.trial  # the Trainer's cycles would keep them
        return self._best

    @property
    def _best(self) -> Look:
        merits = [look.merit for look in self._looks]
        window = min(_SMOOTHING, len(merits))
        totals = np.convolve(merits, np.ones(window), "valid")
        return self._looks[totals.argmax() + window // 2]._replace(merit=totals.max() / window)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        rate, decay = self.model.learning_rate, self.model.weight_decay
        return torch.optim.Adam(self.parameters(), rate, weight_decay=decay, fused=True)

    def training_step(self, step: int) -> Tensor:
        model, labels, inputs = self.model, self.problem.labels, self.attributes
        if step == model.decay_from:
            self.trainer.optimizers[0].param_groups[0]["lr"] /= 10
        if model.noise:
            noise = self._random.standard_normal(inputs.shape, np.float32)
            inputs = inputs + inputs.new_tensor(noise) * (model.noise / inputs.shape[1] ** 0.5)
        predicted = self.network(inputs)
        if model.image_batch:
            images = self._random.integers(len(labels), size=model.image_batch)
            loss = centre_loss(predicted[labels[images]], self.targets[images])
        else:
            loss = centre_loss(predicted[: len(self.targets)], self.targets)
        if not loss.isfinite():
            raise UserError(f"Training diverged. Lower model.learning_rate={model.learning_rate}.")
        if model.structure:
            cost = 2 - 2 * predicted[self.candidate_rows] @ self.clusters.T
            plan = model.structure.plan(cost.detach().cpu().numpy())
            loss = loss + model.beta * (cost * cost.new_tensor(plan)).sum()
        self._observe(step, loss.item())
        return loss

    def _observe(self, step: int, loss: float) -> None:
        if self.trial is None:
            self.context.observer.log(step, {"loss": loss})
            if step % self._watch_every == 0:
                self.context.observer.inspect(step, {"centres": self._centres()})
        elif not self.model.steps and step and step % _CHECK_EVERY == 0:
            self._look(step, self._centres())
            self.trainer.should_stop = step - self._best.step > self.model.patience

    def _look(self, step: int, centres: Floats) -> None:
        assert self.trial
        self._looks.append(
            Look(step, *merit(lambda rows: self.queries[rows] @ centres.T, self.trial))
        )

    def _centres(self) -> Floats:
        with torch.no_grad():
            return self.network(self.attributes[self.candidate_rows]).cpu().numpy()

    def _coordinates(self, vectors: Floats) -> Floats:
        return vectors if self.basis is None else vectors @ self.basis

    def _clusters(self, task: Task, queries: Floats) -> Floats:
        """One cluster for each candidate."""
        kept = self._related(task) if self.model.filter else np.ones(len(queries), bool)
        count = min(len(task.candidates), kept.sum())
        found = self.model.clustering.membership(queries[kept], count, self.context)
        membership = np.full(len(queries), -1)
        membership[kept] = np.unique(found, return_inverse=True)[1]  # a cluster may be empty
        clusters = unit_rows(class_means(queries[kept], found)).astype(np.float32)
        self.context.observer.inspect(0, {"membership": membership, "clusters": clusters})
        return clusters

    def _related(self, task: Task) -> Mask:
        """The paper's filter, by the centres of a VCL on the features as they are."""
        assert self.model.filter
        plain = self.model.model_copy(update={"structure": None, "whiten": None, "centred": False})
        module = CentreModule(plain, task, replace(self.context, observer=Observer()))
        predicted = module.learn(plain.steps or UNTUNED_STEPS).centres
        kept = related(
            module.problem.space(task.pool), predicted, module.problem, self.model.filter
        )
        if kept.sum() >= len(task.candidates):
            return kept
        if self.trial:
            return np.ones_like(kept)
        raise UserError(
            f"model.filter={self.model.filter} leaves {kept.sum()} queries for "
            f"{len(task.candidates)} clusters. Raise it."
        )
