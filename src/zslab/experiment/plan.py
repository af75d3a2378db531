"""From overrides to checked jobs, through Hydra."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra import version
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl, get_overrides_dirname
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.utils import create_config_search_path
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime, setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from zslab.experiment.locations import CONF
from zslab.experiment.overrides import (
    NO_SIDE,
    bare,
    normalised,
    parse,
    quoted,
    sets_a_scalar,
    without_nulls,
)
from zslab.experiment.schema import JobConfig, job_config
from zslab.runtime.errors import UserError
from zslab.runtime.secrets import conceal

_GROUPS = ("dataset", "protocol", "embedder", "side", "model", "experiment")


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

    @property
    def method(self) -> str:
        return self.choices.get("experiment") or self.choices.get("model", "model")


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    folder: Path
    is_sweep: bool
    master: DictConfig
    loader: ConfigLoader

    @property
    def in_process(self) -> bool:
        return not self.is_sweep or self.master.hydra.runtime.choices["hydra/launcher"] == "basic"

    def launch(self, leaders: Sequence[Job], work: Callable[[int], Any]) -> list[Any]:
        """Have Hydra's launcher call `work` with each leader's position."""
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(self.loader, Callbacks(self.master)),
            task_function=lambda _: work(HydraConfig.get().job.num),
            config=self.master,
        )
        # A worker composes again, and submitit saves that: it must not find a file's password.
        uri = self.jobs[0].config.tracking.uri
        overrides = [
            [
                *without_nulls(job.overrides),
                f"++tracking.uri={quoted(uri) if uri else 'null'}",
                f"hydra.sweep.subdir={quoted(job.folder.relative_to(self.folder))}",
            ]
            for job in leaders
        ]
        try:
            return [result.return_value for result in launcher.launch(overrides, 0)]
        except Exception as error:  # a worker died; `work` itself reports what it can
            reason = f"{type(error).__name__}: {str(error).strip()[:500]}"
            raise UserError(f"The launcher failed ({reason}). The same command resumes.") from None


def plan(arguments: Sequence[str], multirun: bool = False, config_dir: Path | None = None) -> Plan:
    """Compose and check every job. Nothing is read, run or written."""
    loader = config_loader(config_dir)
    with explained():
        lines = [normalised(conceal(argument), loader) for argument in arguments]
        master = loader.load_configuration("config", without_nulls(lines), RunMode.MULTIRUN)
        _make_current(master)
        if uri := OmegaConf.select(master, "tracking.uri"):
            master.tracking.uri = conceal(str(uri))
        is_sweep = multirun or master.hydra.mode == RunMode.MULTIRUN
        preset = [f"{key}={value}" for key, value in (master.hydra.sweeper.params or {}).items()]
        task = [*(normalised(line, loader) for line in preset), *master.hydra.overrides.task]
        parsed = OverridesParser.create(loader).parse_overrides(task)
        swept = [override for override in parsed if override.is_sweep_override()]
        if swept and not is_sweep:
            raise UserError(f"{bare(swept[0].input_line)} is a sweep: use `zslab run -m`.")
        if any(override.key_or_group == "sweep" for override in swept):
            raise UserError("Give one sweep= at a time.")
        [grid] = BasicSweeper.split_arguments(parsed, None)
        if not grid:
            raise UserError("A swept range is empty, so there are no jobs.")
        folder = Path(master.hydra.sweep.dir if is_sweep else master.hydra.run.dir).absolute()
        jobs = list(_jobs(grid, master, loader, folder, is_sweep))
    _make_current(master)  # submitit saves the current one, and only this is free of passwords
    planned = Plan(jobs, folder, is_sweep, master, loader)
    _check(planned)
    return planned


def _check(plan: Plan) -> None:
    """Refuse what Hydra allows, but one command's jobs cannot do."""
    if len({job.folder for job in plan.jobs}) < len(plan.jobs):
        raise UserError("hydra.sweep.subdir gives two jobs one folder. Put ${hydra.job.num} in it.")
    if not all(job.folder.is_relative_to(plan.folder) for job in plan.jobs):
        raise UserError("hydra.sweep.subdir must be a relative path. Set hydra.sweep.dir instead.")
    if len({job.config.tracking.uri for job in plan.jobs}) > 1:
        raise UserError("A sweep is logged to one store: give one tracking.uri.")


def config_loader(config_dir: Path | None = None) -> ConfigLoader:
    version.setbase("1.3")
    setup_globals()
    JobRuntime().set("name", "zslab")
    search = create_config_search_path(str(CONF))
    if config_dir is not None:
        if not config_dir.is_dir():
            raise UserError(f"--config-dir {config_dir}: there is no such folder.")
        # Hydra would put it last, where a file named like a built-in is ignored.
        search.prepend("user", f"file://{config_dir.absolute()}", SearchPathQuery("main"))
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # where a user's own `_target_` may live
    return ConfigLoaderImpl(search)


@contextmanager
def explained() -> Iterator[None]:
    """Hydra's and OmegaConf's errors as short messages."""
    try:
        yield
    except UserError:
        raise
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} is needed: add {error.full_key}=VALUE.") from None
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        options = ", ".join(error.options or ())
        extras = " joblib and submitit_* come with the extras joblib and slurm."
        hint = extras if group == "hydra/launcher" else ""
        raise UserError(f"There is no {group}={name}. Allowed: {options}.{hint}") from None
    except yaml.YAMLError as error:
        raise UserError(f"A config is not valid YAML: {' '.join(str(error).split())}") from None
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        raise UserError(" ".join(str(error).split("\n\n")[0].splitlines()[:2])) from None


def _jobs(
    grid: list[list[str]], master: DictConfig, loader: ConfigLoader, folder: Path, is_sweep: bool
) -> Iterator[Job]:
    """Composing takes a tenth of a second, so jobs that differ only in values share one."""
    compose = cache(lambda structure: loader.load_sweep_config(master, without_nulls(structure)))
    columns = [len(set(column)) > 1 for column in zip(*grid, strict=True)]
    for number, lines in enumerate(grid):
        overrides = [parse(line) for line in lines]
        structure = [line for line in lines if not sets_a_scalar(parse(line))]
        composed = compose(tuple(structure))
        for override in filter(sets_a_scalar, overrides):
            OmegaConf.update(composed, override.key_or_group, override.value(), force_add=True)
        naming = composed.hydra.job.config.override_dirname
        composed.hydra.job.id = composed.hydra.job.num = number
        composed.hydra.job.override_dirname = get_overrides_dirname(
            [parse(bare(line)) for line in lines],
            naming.exclude_keys,
            naming.item_sep,
            naming.kv_sep,
        )
        _make_current(composed)
        own_folder = folder / str(composed.hydra.sweep.subdir) if is_sweep else folder
        composed.hydra.runtime.output_dir = str(own_folder)
        resolved = {str(key): _plain(composed[key]) for key in composed if key != "hydra"}
        if isinstance(tracking := resolved.get("tracking"), dict) and tracking.get("uri"):
            tracking["uri"] = conceal(str(tracking["uri"]))
        chosen = dict(composed.hydra.runtime.choices)
        if NO_SIDE in lines:  # an experiment may have chosen one
            resolved.pop("side", None)
            chosen.pop("side", None)
        varied = [bare(line) for line, varies in zip(lines, columns, strict=True) if varies]
        yield Job(
            number,
            job_config(resolved),
            resolved,
            {group: chosen[group] for group in _GROUPS if chosen.get(group)},
            lines,
            dict(line.split("=", 1) for line in varied),
            own_folder,
            "val" if is_sweep else "test",
        )


def _make_current(config: Any) -> None:
    """What ${hydra:…} reads. Hydra's own `set_config` would freeze a config that jobs share."""
    HydraConfig.instance().cfg = config


def _plain(node: Any) -> Any:
    if OmegaConf.is_config(node):
        return OmegaConf.to_container(node, resolve=True, throw_on_missing=True)
    return node
