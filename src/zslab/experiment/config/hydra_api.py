"""Every call into Hydra. Some reach its internals, which is why Hydra is held to 1.3."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra import version
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl, get_overrides_dirname
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime, setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import (
    InterpolationResolutionError,
    MissingMandatoryValue,
    OmegaConfBaseException,
)

from zslab.runtime.errors import UserError
from zslab.runtime.locations import CONF


class Hydra:
    """Composes and launches with zslab's configs, and those of the user's `config_dir` first."""

    def __init__(self, config_dir: Path | None = None) -> None:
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
            sys.path.append(str(Path.cwd()))  # A user's own `_target_` may live there.
        self._loader = ConfigLoaderImpl(search)

    def is_group(self, key: str) -> bool:
        return "." not in key and bool(self._loader.get_group_options(key))

    def compose_command(self, lines: Sequence[str]) -> DictConfig:
        """The config of the command as a whole, in which no swept key is set yet."""
        return self._loader.load_configuration("config", list(lines), RunMode.MULTIRUN)

    def compose_job(self, command: DictConfig, lines: Sequence[str]) -> DictConfig:
        return self._loader.load_sweep_config(command, list(lines))

    def grid(self, lines: Sequence[str]) -> list[list[str]]:
        """The overrides of each job, as Hydra's basic sweeper makes them."""
        parsed = OverridesParser.create(self._loader).parse_overrides(list(lines))
        [jobs] = BasicSweeper.split_arguments(parsed, None)
        return jobs

    def launch(
        self, command: DictConfig, jobs: Sequence[Sequence[str]], work: Callable[[int], Any]
    ) -> list[Any]:
        """Have the command's launcher call `work` with the position of each job."""
        make_current(command)  # submitit saves the current config, and this has no password.
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(self._loader, Callbacks(command)),
            task_function=lambda _: work(HydraConfig.get().job.num),
            config=command,
        )
        return [result.return_value for result in launcher.launch(jobs, 0)]


def run_mode(config: DictConfig) -> str | None:
    """ "RUN" or "MULTIRUN", where a config or an override says which."""
    return config.hydra.mode and config.hydra.mode.name


def typed_overrides(config: DictConfig, kind: str) -> list[str]:
    """The overrides of "hydra" or of the "task". Each job resolves their interpolations itself."""
    return [str(line) for line in OmegaConf.to_container(config.hydra.overrides[kind]) or ()]


def make_current(config: Any) -> None:
    """Set what ${hydra:…} reads. Hydra's own `set_config` would freeze a config that jobs share."""
    HydraConfig.instance().cfg = config


def number_job(config: DictConfig, number: int, lines: Sequence[str]) -> None:
    """Fill in what Hydra's launcher would, for ${hydra:job.…} and hydra.sweep.subdir to read."""
    job, naming = config.hydra.job, config.hydra.job.config.override_dirname
    job.id = job.num = number
    job.override_dirname = get_overrides_dirname(
        [parse(line) for line in lines], naming.exclude_keys, naming.item_sep, naming.kv_sep
    )
    make_current(config)


@cache
def parse(line: str) -> Override:
    return _parser().parse_override(line)


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def is_parsable(line: str) -> bool:
    try:
        parse(line)
    except HydraException:
        return False
    return True


def quoted(value: object) -> str:
    return QuotedString(str(value), Quote.single).with_quotes()


@contextmanager
def explained() -> Iterator[None]:
    """Turn Hydra's and OmegaConf's errors into short messages."""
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
    except InterpolationResolutionError as error:  # It may wrap one of our own, from a resolver.
        first_line = str(error).partition("\n")[0]
        raise UserError(
            first_line.removeprefix("UserError raised while resolving interpolation: ")
        ) from None
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        raise UserError(" ".join(str(error).split("\n\n")[0].splitlines()[:2])) from None
