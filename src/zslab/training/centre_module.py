"""The LightningModule of the VCL family."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from zslab.data.task import Task, Trial
from zslab.models.calibration import merit
from zslab.models.centres.clustering import related
from zslab.models.centres.network import CentreNetwork, centre_loss
from zslab.models.centres.space import NearestCentre, Problem
from zslab.runtime.arrays import Floats, class_means, unit_rows
from zslab.runtime.context import Context, Observer
from zslab.runtime.errors import UserError
from zslab.training.centres import UNTUNED_STEPS, CentreModel
from zslab.training.trainer import Progress, loader, seeded, trainer_for

_CHECK_EVERY = 10  # steps between looks at an inner trial
_SMOOTHING = 5  # looks that are averaged, since one is noisy
_WATCH_WORK = 2e8  # multiplications a step that diagnostics may cost


class CentreModule(LightningModule):
    """Given an inner `trial` of which `task` is the task, it finds the step to stop at."""

    def __init__(
        self, model: CentreModel, task: Task, context: Context, trial: Trial | None = None
    ) -> None:
        super().__init__()
        self.model, self.context, self.trial = model, context, trial
        self.problem = problem = Problem.of(task, model.whiten)
        queries = problem.space(task.queries)
        context.observer.inspect(0, {"queries": queries})
        clusters = self._clusters(task, queries) if model.structure else problem.centres[:0]

        # Unless it is rectified, the best output lies in the span of its targets: work there.
        targets = np.concatenate([problem.centres, clusters])
        self.basis = None
        if not model.rectified and len(targets) < targets.shape[1]:
            self.basis = np.linalg.qr(targets.T)[0]
            context.observer.inspect(0, {"basis": self.basis})
        self.queries = self._coordinates(queries)
        self.targets = torch.tensor(
            self._coordinates(problem.train if model.image_batch else problem.centres)
        )
        self.clusters = torch.tensor(self._coordinates(clusters))
        unseen = problem.candidate_attributes[~problem.is_seen]
        self.attributes = torch.tensor(np.concatenate([problem.seen_attributes, unseen]))
        seen_rows = np.arange(problem.is_seen.sum())
        self.candidate_rows = np.empty(len(problem.is_seen), int)
        self.candidate_rows[problem.is_seen] = seen_rows
        self.candidate_rows[~problem.is_seen] = len(problem.centres) + np.arange(len(unseen))

        with seeded(context.seed):
            sizes = (self.attributes.shape[1], model.hidden, self.targets.shape[1])
            self.network = CentreNetwork(*sizes, model.rectified)
        self._random = np.random.default_rng(context.seed)
        self._watch_every = int(self.queries.size * len(self.candidate_rows) // _WATCH_WORK) + 1
        self._looks: list[tuple[int, float, float]] = []  # step, merit, penalty

    def learn(self, steps: int) -> NearestCentre:
        options = {"max_epochs": 1, "callbacks": [Progress("training")]}
        with trainer_for(self.context, **options) as trainer:
            trainer.fit(self, loader(range(steps)))
        with torch.no_grad():
            centres = self.network(self.attributes.cpu()).numpy()[self.candidate_rows]
        if not np.isfinite(centres).all():
            raise UserError(
                f"Training diverged. Lower model.learning_rate from {self.model.learning_rate}."
            )
        if self.trial and (self.model.steps or not self._looks):
            self._looks = [self._look(steps, centres)]
        self.context.observer.inspect(steps, {"centres": centres})
        centres = centres if self.basis is None else centres @ self.basis.T
        return NearestCentre(self.problem.space, centres, {"steps": steps})

    @property
    def best(self) -> tuple[int, float]:
        """The step at which the inner trial went best, and its penalty on seen classes."""
        merits = [look[1] for look in self._looks]
        window = min(_SMOOTHING, len(merits))
        start = int(np.convolve(merits, np.ones(window), "valid").argmax())
        step, _, penalty = self._looks[start + window // 2]
        return step, penalty

    def configure_optimizers(self) -> torch.optim.Optimizer:
        rate, decay = self.model.learning_rate, self.model.weight_decay
        return torch.optim.Adam(self.parameters(), rate, weight_decay=decay, fused=True)

    def on_train_start(self) -> None:
        self.attributes, self.targets, self.clusters = (
            tensor.to(self.device) for tensor in (self.attributes, self.targets, self.clusters)
        )

    def training_step(self, step: int) -> Tensor:
        model, labels = self.model, self.problem.labels
        if step == model.decay_from:
            self.trainer.optimizers[0].param_groups[0]["lr"] /= 10
        predicted = self.network(self.attributes)
        if model.image_batch:
            images = self._random.integers(len(labels), size=model.image_batch)
            loss = centre_loss(predicted[labels[images]], self.targets[images])
        else:
            loss = centre_loss(predicted[: len(self.targets)], self.targets)
        candidates = predicted[self.candidate_rows]
        if model.structure and loss.isfinite():
            cost = 2 - 2 * candidates @ self.clusters.T
            plan = model.structure.plan(cost.detach().cpu().numpy())
            loss = loss + model.beta * (cost * cost.new_tensor(plan)).sum()
        self._observe(step, loss, candidates)
        return loss

    def _observe(self, step: int, loss: Tensor, candidates: Tensor) -> None:
        self.context.observer.log(step, {"loss": loss.item()})
        if step % self._watch_every == 0:
            self.context.observer.inspect(step, {"centres": candidates.detach().cpu().numpy()})
        if self.trial and not self.model.steps and step and step % _CHECK_EVERY == 0:
            self._looks.append(self._look(step, candidates.detach().cpu().numpy()))
            if step - self.best[0] > self.model.patience:
                self.trainer.should_stop = True

    def _look(self, step: int, centres: Floats) -> tuple[int, float, float]:
        assert self.trial
        return step, *merit(lambda rows: self.queries[rows] @ centres.T, self.trial)

    def _coordinates(self, vectors: Floats) -> Floats:
        return vectors if self.basis is None else vectors @ self.basis

    def _clusters(self, task: Task, queries: Floats) -> Floats:
        """One cluster for each candidate."""
        model, count = self.model, len(task.candidates)
        kept: Any = np.ones(len(queries), bool)
        if model.filter:
            plain = model.model_copy(update={"structure": None})
            quiet = replace(self.context, observer=Observer())
            predicted = CentreModule(plain, task, quiet).learn(model.steps or UNTUNED_STEPS).centres
            kept = related(queries, predicted, self.problem, model.filter)
            if kept.sum() < count and not self.trial:
                raise UserError(
                    f"model.filter={model.filter} leaves {kept.sum()} queries for {count} clusters. Raise it."
                )
            kept |= kept.sum() < count
        membership = np.full(len(queries), -1)
        count = min(count, kept.sum())
        found = model.clustering.membership(queries[kept], count, self.context)
        membership[kept] = np.unique(found, return_inverse=True)[1]  # a cluster may be empty
        clusters = unit_rows(class_means(queries[kept], membership[kept])).astype(np.float32)
        self.context.observer.inspect(0, {"membership": membership, "clusters": clusters})
        return clusters
