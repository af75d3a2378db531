"""What runs are called, and the parameters and tags that describe them."""

from collections.abc import Iterable, Mapping, Sequence

from zslab.experiment.config.overrides import flattened
from zslab.experiment.config.plan import Job, Plan
from zslab.experiment.workspace import Workspace
from zslab.runtime.code import code_version

UNUSED = "n/a"  # the value of a swept setting, in a job that does not use it

_NOT_PARAMETERS = ("name", "tracking", "cache", "export_scores", "save_model")


def data_name(job: Job) -> str:
    source = job.config.dataset
    marked = source.simulated and "simulated" not in source.name
    return f"{source.name} (simulated)" if marked else source.name


def data_names(jobs: Sequence[Job]) -> str:
    return _joined(map(data_name, jobs))


def setting_name(varied: Mapping[str, str]) -> str:
    used = (f"{key}={value}" for key, value in varied.items() if value != UNUSED)
    return " ".join(text.removeprefix("model.") for text in used)


def title(jobs: Sequence[Job]) -> str:
    """Such as "bzsl on insects"."""
    methods = (job.method + " (transductive)" * job.config.transductive for job in jobs)
    return f"{_joined(methods)} on {data_names(jobs)}"


def job_name(job: Job) -> str:
    if not job.varied:
        return job.config.name or f"{job.stage}: {title([job])}"
    return ("winner, tested: " if job.stage == "test" else "") + setting_name(job.varied)


def run_name(job: Job) -> str:
    """A list of runs may show only a name's start, so in a sweep the job's number comes first."""
    if not job.varied:
        return job_name(job)
    stage = "winner " * (job.stage == "test")
    return f"{stage}{job.number}: {setting_name(job.varied).removeprefix('model=')}"


def sweep_name(jobs: Sequence[Job], series: str) -> str:
    """The start of the series' id tells it from any other sweep of the same keys."""
    keys = [key.removeprefix("model.") for key in jobs[0].varied if key not in ("model", "dataset")]
    over = f", over {', '.join(keys)}" * bool(keys)
    return jobs[0].config.name or f"sweep {series[:5]}: {title(jobs)}{over}"


def job_params(job: Job, workspace: Workspace) -> dict[str, object]:
    params: dict[str, object] = dict(job.choices)
    for key, value in flattened("", job.resolved):
        if key.partition(".")[0] not in _NOT_PARAMETERS and not key.endswith("._target_"):
            params[key] = value
    if not workspace.data_error(job):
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


def sweep_tags(plan: Plan) -> dict[str, str]:
    return {
        "stage": "sweep",
        "data": data_names(plan.jobs),
        "simulated": str(any(job.config.dataset.simulated for job in plan.jobs)).lower(),
        "code_version": code_version(),
        "folder": str(plan.folder),
    }


def _joined(names: Iterable[str]) -> str:
    return " + ".join(dict.fromkeys(names))
