"""From overrides to checked jobs. This plays the part of Hydra's basic sweeper."""

import os
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from zslab.experiment.config.hydra_api import (
    Hydra,
    explained,
    make_current,
    number_job,
    parse,
    quoted,
    run_mode,
    typed_overrides,
)
from zslab.experiment.config.intervals import Interval, split_intervals, with_values
from zslab.experiment.config.overrides import (
    as_shown,
    bare,
    keys_set_by,
    normalised,
    sets_a_scalar,
    without_nulls,
)
from zslab.experiment.config.schema import JobConfig, SearchConfig, job_config
from zslab.runtime.digest import digest
from zslab.runtime.errors import UserError
from zslab.runtime.secrets import conceal, redact

_GROUPS = ("dataset", "protocol", "embedder", "side", "model", "experiment", "debug")
_OF_COMMANDS = ("hydra", "search")  # These keys are no part of a job's config.
# The parts of Hydra's own config that zslab does not act on: their usual value, and the reason.
_FIXED: dict[str, tuple[object, str]] = {
    "runtime.choices.hydra/sweeper": ("basic", "zslab sweeps itself; sweep=search uses Optuna"),
    "sweeper.max_batch_size": (None, "limit the launcher instead, as with hydra.launcher.n_jobs"),
    "job.chdir": (None, "jobs run in the current folder; hydra.run.dir names where results go"),
    "job.env_set": ({}, "set the variables in your shell, from which workers inherit them"),
    "job.env_copy": ([], "workers inherit the whole environment"),
    "callbacks": ({}, "use zslab.run from Python, or callbacks=… for Lightning's"),
    "output_subdir": (None, "each job's config is saved in .hydra/"),
    "verbose": (False, "zslab does not use Python's logging"),
    "runtime.choices.hydra/job_logging": ("none", "zslab does not use Python's logging"),
    "runtime.choices.hydra/hydra_logging": ("none", "zslab does not use Python's logging"),
}
_IDLE = tuple(
    f"hydra{name}"
    for name in (
        ".job_logging",
        ".hydra_logging",
        ".help",
        ".hydra_help",
        ".runtime",
        ".overrides",
        "/help",
        "/hydra_help",
    )
)


@dataclass(frozen=True)
class Job:
    number: int
    config: JobConfig
    resolved: dict[str, Any]  # the same, as plain values
    choices: dict[str, str]  # the option of each config group
    overrides: list[str]
    varied: dict[str, str]  # the overrides that the sweep varies
    folder: Path
    stage: str  # "val" or "test"
    intervals: dict[str, Interval] = field(default_factory=dict)  # that a search drew it from

    @property
    def label(self) -> str:
        """What tells the job's run from the others of its command.

        Once a failed trial has been retried, a search may give a number to other settings.
        """
        drawn = f" {digest(self.varied)}" if self.intervals else ""
        return f"{self.stage} {self.number}{drawn}"

    @property
    def method(self) -> str:
        """The experiment, or else the model. It is both if the command names both."""
        model, experiment = self.choices.get("model", "model"), self.choices.get("experiment")
        if "model._target_" in self.varied:
            model = type(self.config.model).__name__
        elif not any(line.startswith("model=") for line in self.overrides):
            return experiment or model
        return f"{model} ({experiment})" if experiment else model


@dataclass(frozen=True)
class Search:
    """What a command's intervals ask for. Its trials become jobs as they are proposed."""

    settings: SearchConfig
    intervals: dict[str, Interval]
    _make: JobMaker

    def job(self, template: Job, number: int, values: dict[str, str]) -> Job:
        """The template, with these values for searched keys."""
        with explained():
            lines = with_values(template.overrides, values)
            return self._make(number, lines, template.varied | values)

    def ends(self, template: Job) -> list[Job]:
        """The template with every interval at its low end, and then at its high end."""
        return [
            self.job(template, template.number, {k: i.at(end) for k, i in self.intervals.items()})
            for end in (0, 1)
        ]

    def defaults(self, template: Job) -> dict[str, float]:
        """The values that the searched keys would have if left alone, where they may be drawn."""
        lines = [
            line for line in template.overrides if parse(line).key_or_group not in self.intervals
        ]
        with explained():
            config = self._make.composed(lines)
            values = {
                key: OmegaConf.select(config, key, throw_on_resolution_failure=False)
                for key in self.intervals
            }
        numbers = {key: self.intervals[key].number(value) for key, value in values.items()}
        return {key: number for key, number in numbers.items() if number is not None}

    def sharing_a_fit(self, template: Job) -> set[str]:
        """The varied keys in which the trials of one batch may differ."""
        names = template.config.model.grid_settings
        return {f"model.{name}" for name in names} & set(template.varied)


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]  # In a search they are templates, at the middle of each interval.
    folder: Path
    is_sweep: bool
    config: DictConfig  # of the command as a whole
    hydra: Hydra
    command: str  # the shell's line that asks for it
    search: Search | None = None

    def as_winner(self, job: Job) -> Job:
        """The job as it is refitted and tested, if it wins."""
        return replace(job, stage="test", folder=self.folder / "winners" / str(job.number))

    @property
    def launcher(self) -> str:
        return self.config.hydra.runtime.choices["hydra/launcher"]


def plan(
    arguments: Sequence[str],
    multirun: bool = False,
    config_dir: Path | None = None,
    most: int | None = None,
) -> Plan:
    """Compose and check every job, or the first `most`. No data is read, and nothing is written."""
    hydra = Hydra(config_dir)
    with explained():
        lines = [normalised(conceal(argument), hydra) for argument in arguments]
        _refuse_other_sweepers(lines)
        config = hydra.compose_command(without_nulls(lines))
        make_current(config)
        if uri := OmegaConf.select(config, "tracking.uri"):
            config.tracking.uri = conceal(str(uri))
        is_sweep = multirun or run_mode(config) == "MULTIRUN"
        _refuse_ignored_hydra_settings(config, is_sweep)
        grid, intervals = _grid(config, hydra, is_sweep)
        folder = _normal(config.hydra.sweep.dir if is_sweep else config.hydra.run.dir)
        make = JobMaker(config, hydra, folder, is_sweep)
        jobs = list(islice(_jobs(grid, intervals, make), most))
        search = _search(config, intervals, jobs, make)
    if len({job.folder for job in jobs}) < len(jobs):
        raise UserError("hydra.sweep.subdir gives two jobs one folder. Put ${hydra.job.num} in it.")
    if is_sweep and not all(folder in job.folder.parents for job in jobs):
        raise UserError("hydra.sweep.subdir must be a relative path. Set hydra.sweep.dir instead.")
    if is_sweep and any(job.folder.is_relative_to(folder / "winners") for job in jobs):
        raise UserError("hydra.sweep.subdir must not be winners/, where the winners are tested.")
    if len({(job.config.tracking.uri, job.config.tracking.experiment) for job in jobs}) > 1:
        raise UserError(
            "A sweep is logged to one place: give one tracking.uri and one tracking.experiment."
        )
    words = ["-m"] * multirun + (["--config-dir", str(config_dir)] if config_dir else [])
    command = shlex.join(["zslab", "run", *words, *map(redact, arguments)])
    return Plan(jobs, folder, is_sweep, config, hydra, command, search)


def _refuse_other_sweepers(lines: Sequence[str]) -> None:
    """Hydra would first say that the plugin is missing, and installing it would not help."""
    for line in lines:
        if line.startswith("hydra/sweeper=") and line != "hydra/sweeper=basic":
            raise UserError(
                f"{line} is not supported: {_FIXED['runtime.choices.hydra/sweeper'][1]}."
            )


def _refuse_ignored_hydra_settings(config: DictConfig, is_sweep: bool) -> None:
    for key, (usual, reason) in _FIXED.items():
        if (value := OmegaConf.select(config.hydra, key)) and value != usual:
            name = key.removeprefix("runtime.choices.") if "/" in key else f"hydra.{key}"
            raise UserError(f"{name} is not supported: {reason}.")
    given = {parse(line).key_or_group for line in typed_overrides(config, "hydra")}
    for key in sorted(given):
        if key.startswith(_IDLE):
            raise UserError(f"{key} would have no effect: zslab does not read it. Leave it out.")
    own, other = ("sweep", "run") if is_sweep else ("run", "sweep")
    if f"hydra.{other}.dir" in given and f"hydra.{own}.dir" not in given:
        kind = "A sweep's" if is_sweep else "Without -m, the"
        raise UserError(f"{kind} folder is set by hydra.{own}.dir, and not by hydra.{other}.dir.")
    if is_sweep and run_mode(config) == "RUN":
        raise UserError("-m and hydra.mode=RUN contradict each other. Leave one out.")
    is_basic = config.hydra.runtime.choices["hydra/launcher"] == "basic"
    if is_basic and any(key.startswith("hydra.launcher") for key in given):
        raise UserError("hydra.launcher.… needs a launcher, such as hydra/launcher=joblib.")
    if not (is_sweep or is_basic):
        raise UserError("hydra/launcher applies only to a sweep. Add -m, or leave it out.")
    if not is_sweep and "hydra.sweep.subdir" in given:
        raise UserError("hydra.sweep.subdir applies only to a sweep. Add -m, or leave it out.")


def _grid(
    config: DictConfig, hydra: Hydra, is_sweep: bool
) -> tuple[list[list[str]], dict[str, Interval]]:
    """Each job's overrides, and any intervals. The command line's win over a ready sweep's."""
    typed = typed_overrides(config, "task")
    taken = {key for line in typed for key in keys_set_by(line) if key != parse(line).key_or_group}
    params = config.hydra.sweeper.params or {}
    ready = [normalised(f"{key}={value}", hydra) for key, value in params.items()]
    lines = [*(line for line in ready if parse(line).key_or_group not in taken), *typed]
    swept = [bare(line) for line in lines if parse(line).is_sweep_override()]
    if swept and not is_sweep:
        key, _, value = swept[0].partition("=")
        one = f'If it is one value with a comma in it, quote it: "{key}={quoted(value)}".'
        hint = f" {one}" * ("'" not in value and bool(set(value) & set("./ ") - set("()")))
        raise UserError(f"{swept[0]} is a sweep: use `zslab run -m`.{hint}")
    if any(line.startswith("sweep=") for line in swept):
        raise UserError("Give one sweep= at a time.")
    lines, intervals = split_intervals(lines)
    if not (grid := hydra.grid(lines)):
        raise UserError("A swept range is empty, so there are no jobs.")
    return grid, intervals


class JobMaker:
    """Composing takes a tenth of a second, so jobs that differ only in values share one."""

    def __init__(self, command: DictConfig, hydra: Hydra, folder: Path, is_sweep: bool) -> None:
        self._command, self._hydra, self._folder, self._is_sweep = command, hydra, folder, is_sweep
        self._shared = cache(self.composed)

    def composed(self, lines: Sequence[str]) -> DictConfig:
        return self._hydra.compose_job(self._command, without_nulls(lines))

    def __call__(self, number: int, lines: list[str], varied: dict[str, str]) -> Job:
        # Values are set last, so one that a later dict or deletion undoes must be composed.
        last = max((i for i, line in enumerate(lines) if _undoes_values(line)), default=-1)
        scalars = [line for line in lines[last + 1 :] if sets_a_scalar(line)]
        composed = self._shared(tuple(line for line in lines if line not in scalars))
        for override in map(parse, scalars):
            OmegaConf.update(composed, override.key_or_group, override.value(), force_add=True)
        number_job(composed, number, [bare(line) for line in lines])
        folder = self._folder
        if self._is_sweep:
            folder = _normal(folder / str(composed.hydra.sweep.subdir))
        composed.hydra.runtime.output_dir = str(folder)
        resolved = {str(key): _plain(composed[key]) for key in composed if key not in _OF_COMMANDS}
        if isinstance(tracking := resolved.get("tracking"), dict) and tracking.get("uri"):
            tracking["uri"] = conceal(str(tracking["uri"]))
        chosen = dict(composed.hydra.runtime.choices)
        for group in ("side", "callbacks"):
            if f"{group}=null" in lines:  # An experiment may have chosen one.
                resolved.pop(group, None)
                chosen.pop(group, None)
        return Job(
            number,
            job_config(resolved),
            resolved,
            {group: chosen[group] for group in _GROUPS if chosen.get(group)},
            lines,
            varied,
            folder,
            "val" if self._is_sweep else "test",
        )


def _jobs(grid: list[list[str]], searched: Collection[str], make: JobMaker) -> Iterator[Job]:
    columns = [len(set(column)) > 1 for column in zip(*grid, strict=True)]
    for number, lines in enumerate(grid):
        varied = [
            line
            for line, varies in zip(lines, columns, strict=True)
            if varies or parse(line).key_or_group in searched
        ]
        yield make(number, lines, dict(map(as_shown, varied)))


def _search(
    config: DictConfig, intervals: dict[str, Interval], jobs: Sequence[Job], make: JobMaker
) -> Search | None:
    """The command's search, if it has one. Settings that it would ignore are refused."""
    given = {key for line in jobs[0].overrides for key in keys_set_by(line)}
    if swept := [key for key in jobs[0].varied if key.partition(".")[0] == "search"]:
        raise UserError(f"{swept[0]} cannot be swept. Give it one value.")
    if not isinstance(values := _plain(config.get("search", {})), dict):
        raise UserError("search takes settings, as in search.trials=60. Or use sweep=search.")
    settings = SearchConfig.checked(values, "search")
    given = {key for key in given if key.startswith("search.")}
    given |= {f"search.{name}" for name, _ in set(settings) - set(SearchConfig())}
    if not intervals:
        if given:
            raise UserError(
                f"{min(given)} would have no effect: nothing is searched. Add sweep=search, or "
                "an interval such as 'model.s=tag(log,interval(0.1,10))'."
            )
        return None
    search = Search(settings, intervals, make)
    if "search.batch" in given and not any(map(search.sharing_a_fit, jobs)):
        raise UserError("search.batch would have no effect: no trials share a fit. Leave it out.")
    if search.job(jobs[0], len(jobs), {}).folder == jobs[0].folder:
        raise UserError("In a search, hydra.sweep.subdir needs ${hydra.job.num} in it.")
    return search


def _undoes_values(line: str) -> bool:
    return parse(line).is_delete() or isinstance(parse(line).value(), dict)


def _normal(path: str | Path) -> Path:
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def _plain(node: Any) -> Any:
    if OmegaConf.is_config(node):
        return OmegaConf.to_container(node, resolve=True, throw_on_missing=True)
    return node
