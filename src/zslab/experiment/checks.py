"""Before any job starts: refuse settings that do not suit the data, or that would be ignored."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from zslab.data.sources.described import DescribedSource
from zslab.data.task import MissingView, Task
from zslab.embed.base import Embedder
from zslab.embed.images import Backbone
from zslab.embed.side import with_attributes, withheld_views
from zslab.experiment.config.overrides import keys_set_by
from zslab.experiment.config.plan import Job, Plan
from zslab.experiment.tracking.naming import UNUSED, data_name
from zslab.experiment.workspace import Workspace, data_order, width
from zslab.models.bayesian.model import Bayesian
from zslab.runtime.code import is_ours
from zslab.runtime.errors import UserError
from zslab.training.bzsl import LightningBayesian
from zslab.training.centres import CentreModel
from zslab.training.options import limits_training, needs_validation

_LENGTHS = (
    "model.steps",
    "model.most_steps",
    "model.patience",
    "model.epochs",
    "embedder.epochs",
    "side.epochs",
)


def check_plan(plan: Plan, workspace: Workspace) -> None:
    """Raise `UserError` for a job that cannot run. One bad dataset of several fails alone."""
    errors = []
    remarks: dict[str, None] = {}
    for job in sorted(plan.jobs, key=data_order):
        if error := workspace.data_error(job):
            errors.append(error)
            continue
        for each in (job, *(plan.search.ends(job) if plan.search else ())):
            for stage in {job.stage, "test"}:
                check_job(each, stage, workspace)
        remarks |= dict.fromkeys(f"{data_name(job)}: {r}" for r in workspace.dataset(job).remarks)
    if len(errors) == len(plan.jobs):
        raise errors[0]
    if plan.launcher == "basic":
        plan.jobs[0].config.trainer.device()
    for remark in remarks:
        print(remark)


def check_job(job: Job, stage: str, workspace: Workspace) -> None:
    config, task = job.config, workspace.trial(job, stage).task
    if config.side:
        config.side.check(task)
        withheld = withheld_views(config.side, task)
        if config.model.embedded and withheld & {p.view for p in config.embedder.parts(task)}:
            raise UserError(
                "side= and embedder= must read different views, and not both the specimens' DNA. "
                "Classify the other view, as with embedder=features."
            )
        task = with_attributes(task, np.zeros((len(task.classes), 1)), withheld)
    config.model.check(task)
    workspace.unrelated(job, task)
    if config.trainer_options:
        from zslab.training.trainer import check_options  # Lightning is slow to import.

        check_options(config.trainer_options)
    if config.model.embedded:
        workspace.check_embedder(job, stage, task)
        try:
            config.model.check_width(config.embedder.pca or 10**9)
        except UserError:  # The vectors may yet be narrow enough.
            embedded = workspace.embed(job, stage, workspace.context(job))[1]
            config.model.check_width(width(embedded))


def refuse_idle(jobs: Sequence[Job], workspace: Workspace, keys: Collection[str]) -> None:
    """Raise `UserError` if one of these keys is overridden, and none of the jobs acts on it."""
    reasons: dict[str, str] = {}
    used: set[str] = set()
    for job in sorted(jobs, key=data_order):
        if doubtful := {key for key in _overridden(job) if key in keys} - used:
            idle = _idle_overrides(job, workspace)
            reasons |= {key: reason for key, reason in idle.items() if key in doubtful}
            used |= doubtful - set(idle)
    if ignored := [key for key in reasons if key not in used]:
        raise UserError(f"{ignored[0]} would have no effect: {reasons[ignored[0]]}. Leave it out.")


def without_idle_settings(plan: Plan, workspace: Workspace) -> Plan:
    """Refuse an override that no job would act on, and drop the jobs that it only repeats."""
    refuse_idle(plan.jobs, workspace, {key for job in plan.jobs for key in _overridden(job)})
    jobs: dict[object, Job] = {}
    for job in sorted(plan.jobs, key=data_order):
        idle = _idle_overrides(job, workspace)
        varied = {key: UNUSED if key in idle else text for key, text in job.varied.items()}
        identity = tuple(varied.items()) if varied != job.varied else job.number
        jobs.setdefault(identity, replace(job, varied=varied))
    if repeats := len(plan.jobs) - len(jobs):
        print(
            f"Left out {repeats} jobs that differ from another only in a setting they do not use."
        )
    return replace(plan, jobs=sorted(jobs.values(), key=lambda job: job.number))


def _overridden(job: Job) -> list[str]:
    """The keys that the command sets. Setting one to null asks for nothing."""
    lines = (line for line in job.overrides if not line.endswith("=null") and line[0] != "~")
    return [key for line in lines for key in keys_set_by(line)]


def _idle_overrides(job: Job, workspace: Workspace) -> dict[str, str]:
    if workspace.data_error(job):
        return {}
    try:
        unused = _unused(job, workspace.trial(job, job.stage).task)
    except MissingView as error:  # `zslab reproduce` leaves such a job's row blank.
        unused = dict.fromkeys(("model", "embedder"), f"the data has no {error.view} view")
    if reason := workspace.protocol(job).idle_query_share(workspace.dataset(job)):
        unused["protocol.query_share"] = reason
    return {
        key: reason
        for key in _overridden(job)
        for name, reason in unused.items()
        if key == name or key.startswith((f"{name}.", f"{name}@"))
    }


def _unused(job: Job, task: Task) -> dict[str, str]:
    """The keys that have no effect on a job, each with the reason."""
    config, model, options = job.config, job.config.model, job.config.trainer_options
    unused = {f"model.{name}": reason for name, reason in model.unused(task).items()}
    if model.embedded:
        unused |= {f"embedder.{name}": why for name, why in config.embedder.unused(task).items()}
    else:
        unused["embedder"] = f"{job.method} uses no embedder"
    if isinstance(source := config.dataset, DescribedSource):
        unused |= {f"dataset.{k}": why for k, why in source.unused(bool(len(task.genera))).items()}
    if config.side:
        unused["dataset.attributes"] = "side= describes the classes"
        unused |= {f"side.{name}": why for name, why in config.side.unused(task).items()}
    if not model.shares_fit(task):
        unused["search.batch"] = "no trials share a fit"
    if not config.transductive:
        unused["unrelated"] = f"{job.method} does not learn from the queries"
    if limits_training(options):
        unused |= dict.fromkeys(_LENGTHS, "the Trainer's own limit is given")
    unused |= _unused_hardware(job, task)
    trainer_keys = ["callbacks", "debug", *(f"trainer.{name}" for name in options)]
    if not (config.trains or isinstance(model, LightningBayesian)):
        unused |= dict.fromkeys(trainer_keys, f"{job.method} runs no Trainer")
    elif needs_validation(options) and not config.embedder_trains:
        is_fixed = isinstance(model, CentreModel) and (model.steps or limits_training(options))
        if is_fixed or not model.trains:
            unused["callbacks"] = f"{job.method} has no validation loop to monitor here"
    return unused


def _unused_hardware(job: Job, task: Task) -> dict[str, str]:
    """A user's own class may read the context's device and threads, so it leaves none unused."""
    config, model = job.config, job.config.model
    own = config.embedder if model.embedded else getattr(model, "embedder", None)
    embedders = [each for each in (config.side, own) if isinstance(each, Embedder)]
    parts = [model, *embedders, *(part for each in embedders for part in each.parts(task))]
    if config.trains or not all(is_ours(type(part).__module__) for part in parts):
        return {}
    unused = {"trainer.threads": f"{job.method} trains no network"}
    if not any(isinstance(part, Bayesian | Backbone) for part in parts):
        keys = ("trainer.accelerator", "trainer.devices")
        unused |= dict.fromkeys(keys, f"{job.method} runs only on the CPU")
    return unused
