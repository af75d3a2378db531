"""What runs are called, and the parameters and tags that describe them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from zslab.experiment.plan import Job
from zslab.experiment.workspace import Workspace
from zslab.runtime.digest import code_version

_NOT_PARAMETERS = ("name", "tracking", "cache", "export_scores", "_target_")


def data_name(job: Job) -> str:
    source = job.config.dataset
    marked = source.simulated and "simulated" not in source.name
    return f"{source.name} (simulated)" if marked else source.name


def experiment_name(jobs: Sequence[Job]) -> str:
    return jobs[0].config.tracking.experiment or _joined(map(data_name, jobs))


def setting_name(varied: Mapping[str, str]) -> str:
    return " ".join(f"{key.removeprefix('model.')}={value}" for key, value in varied.items())


def title(jobs: Sequence[Job]) -> str:
    """Such as "bzsl on insects"."""
    methods = (job.method + " (transductive)" * job.config.transductive for job in jobs)
    return f"{_joined(methods)} on {_joined(map(data_name, jobs))}"


def job_name(job: Job) -> str:
    if not job.varied:
        return job.config.name or f"{job.stage}: {title([job])}"
    return ("winner, tested: " if job.stage == "test" else "") + setting_name(job.varied)


def sweep_name(jobs: Sequence[Job]) -> str:
    return jobs[0].config.name or f"sweep of {len(jobs)}: {title(jobs)}"


def job_params(job: Job, workspace: Workspace) -> dict[str, object]:
    params = {**job.choices, **dict(_flattened(job.resolved))}
    params["protocol"] = workspace.protocol(job).name
    if job.config.model.embedded:
        return params
    return {key: value for key, value in params.items() if not key.startswith("embedder")}


def job_tags(job: Job, workspace: Workspace) -> dict[str, str]:
    return {
        "stage": job.stage,
        "job": str(job.number),
        "method": job.method,
        "data": data_name(job),
        "data_hash": workspace.data_hash(job),
        "code_version": code_version(),
        "simulated": str(job.config.dataset.simulated).lower(),
        "transductive": str(job.config.transductive).lower(),
        "folder": str(job.folder),
    }


def _flattened(node: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in node.items():
        if key in _NOT_PARAMETERS:
            continue
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _joined(names: Iterable[str]) -> str:
    return " + ".join(dict.fromkeys(names))
