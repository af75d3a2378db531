"""A composed config as checked objects. Hydra lets a misspelt `+key` through; this does not."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator

from zslab.data.dataset import Source
from zslab.data.protocols import Protocol
from zslab.embed.base import Embedder, ViewEmbedder
from zslab.models.base import Model
from zslab.runtime.cache import Cache
from zslab.runtime.errors import UserError
from zslab.runtime.parallel import cores
from zslab.runtime.settings import ExistingFile, Settings

_MOST_THREADS = 4  # every worker of a launcher runs this many


class TrainerConfig(Settings):
    accelerator: Literal["cpu", "gpu", "auto"] = "cpu"
    devices: Literal[1] | tuple[NonNegativeInt] = 1
    checkpoints: Path | None = None
    threads: PositiveInt | None = Field(None, validate_default=True)

    @field_validator("threads")
    @classmethod
    def _by_the_command_s_cores(cls, threads: int | None) -> int:
        """Settled before any launcher shares the cores out."""
        return threads or min(cores(), _MOST_THREADS)

    def device(self) -> str:
        if self.accelerator == "cpu":
            return "cpu"
        import torch

        index = 0 if self.devices == 1 else self.devices[0]
        if torch.cuda.is_available() and index < torch.cuda.device_count():
            return f"cuda:{index}"
        if self.accelerator == "gpu":
            raise UserError(f"torch finds no CUDA device {index}. Use trainer.accelerator=cpu.")
        return "cpu"


class TrackingConfig(Settings, coerce_numbers_to_str=True):
    uri: str | None = None
    experiment: str | None = None


class CacheConfig(Settings):
    dir: Path | None = None
    max_gb: NonNegativeFloat = 4

    def open(self) -> Cache:
        return Cache(self.dir and self.dir.expanduser().absolute(), int(self.max_gb * 1e9))


class JobConfig(Settings, coerce_numbers_to_str=True):
    dataset: Source
    protocol: Protocol
    embedder: Embedder
    side: ViewEmbedder | None = None  # describes classes by their mean embedding
    model: Model
    unrelated: ExistingFile | None = None
    trainer: TrainerConfig
    seed: NonNegativeInt
    name: str | None
    export_scores: bool
    tracking: TrackingConfig
    cache: CacheConfig

    @property
    def transductive(self) -> bool:
        embedder = self.model.embedded and self.embedder.transductive
        return self.model.transductive or embedder or self.side is not None


_SECTIONS: dict[str, type[Settings]] = {
    "trainer": TrainerConfig,
    "tracking": TrackingConfig,
    "cache": CacheConfig,
}


def job_config(config: Mapping[str, Any]) -> JobConfig:
    if unknown := [key for key in config if key not in JobConfig.model_fields]:
        allowed = ", ".join([*JobConfig.model_fields, "experiment", "sweep"])
        raise UserError(f"{unknown[0]} is not a setting. Allowed: {allowed}.")
    return JobConfig.checked({k: build(v, k, _SECTIONS.get(k)) for k, v in config.items()})


def build(node: Any, place: str, kind: type[Settings] | None = None, only: str = "") -> Any:
    """Construct what a node names by `_target_`, innermost first. Names must start with `only`."""
    if not isinstance(node, Mapping):
        return node
    values = {k: build(v, f"{place}.{k}", only=only) for k, v in node.items() if k != "_target_"}
    if not str(node.get("_target_", only)).startswith(only):
        raise UserError(f"{place} is {node['_target_']}, which is not part of zslab.")
    kind = _target(node["_target_"], place) if "_target_" in node else kind
    return kind.checked(values, place) if kind else values


def _target(name: str, place: str) -> type[Settings]:
    try:
        kind = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"{place}._target_={name} cannot be imported ({error}). "
            "Its module must be installed, or in the current folder."
        ) from None
    if not (isinstance(kind, type) and issubclass(kind, Settings)):
        raise UserError(f"{place}._target_={name} must be a Source, Protocol, Embedder or Model.")
    return kind
