"""A composed config as checked objects. Hydra lets a misspelt `+key` through; this does not."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from omegaconf import OmegaConf
from pydantic import (
    Field,
    InstanceOf,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    field_validator,
)

from zslab.data.dataset import Source
from zslab.data.protocols import Protocol
from zslab.embed.base import Embedder, ViewEmbedder
from zslab.models.base import Model
from zslab.runtime.cache import Cache
from zslab.runtime.errors import UserError
from zslab.runtime.settings import ExistingFile, Settings
from zslab.runtime.storage import import_class
from zslab.training.options import Component, default_threads


class TrainerConfig(Settings, extra="allow"):
    """Any other key is an argument of Lightning's Trainer."""

    accelerator: Literal["cpu", "gpu", "auto"] = "cpu"
    devices: Literal[1] | tuple[NonNegativeInt] = 1
    threads: PositiveInt | None = Field(None, validate_default=True)
    checkpoints: Path | None = None
    checkpoints_gb: NonNegativeFloat = 2

    def checkpoint_store(self) -> Cache:
        return CacheConfig(dir=self.checkpoints, max_gb=self.checkpoints_gb).open()

    @field_validator("threads")
    @classmethod
    def _by_the_command_s_cores(cls, threads: int | None) -> int:
        """Settled before any launcher shares the cores out."""
        return threads or default_threads()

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


class SearchConfig(Settings):
    trials: PositiveInt = 80
    seed: int = Field(0, ge=0, lt=2**32)
    parallel: PositiveInt = 1  # fits that are asked for at a time
    batch: PositiveInt = 16  # trials that share a fit, where the model can


class JobConfig(Settings, coerce_numbers_to_str=True):
    dataset: Source
    protocol: Protocol
    embedder: Embedder
    side: ViewEmbedder | None = None  # describes classes by their mean embedding
    model: Model
    unrelated: ExistingFile | None = None
    trainer: TrainerConfig
    callbacks: dict[str, InstanceOf[Component] | None] | None = None
    seed: NonNegativeInt
    name: str | None
    export_scores: bool
    save_model: bool = True
    tracking: TrackingConfig
    cache: CacheConfig

    @property
    def transductive(self) -> bool:
        return self.model.transductive or (self.model.embedded and self.embedder.transductive)

    @property
    def embedder_trains(self) -> bool:
        embedders = [self.side, self.embedder if self.model.embedded else None]
        embedders.append(getattr(self.model, "embedder", None))  # The hybrid has its own.
        return any(isinstance(each, Embedder) and each.trains for each in embedders)

    @property
    def trains(self) -> bool:
        """Whether anything in the job is trained by gradients."""
        return self.model.trains or self.embedder_trains

    @property
    def trainer_options(self) -> dict[str, Any]:
        """The arguments of Lightning's Trainer that the config gives."""
        options = {k: v for k, v in (self.trainer.model_extra or {}).items() if v is not None}
        listed = options.pop("callbacks", [])
        callbacks = [*(listed if isinstance(listed, list) else [listed])]
        callbacks += filter(None, (self.callbacks or {}).values())
        if not all(isinstance(callback, Component) for callback in callbacks):
            raise UserError("Each of trainer.callbacks needs a _target_.")
        return options | ({"callbacks": callbacks} if callbacks else {})


_SECTIONS: dict[str, type[Settings]] = {
    "trainer": TrainerConfig,
    "tracking": TrackingConfig,
    "cache": CacheConfig,
}


def job_config(config: Mapping[str, Any]) -> JobConfig:
    if unknown := [key for key in config if key not in JobConfig.model_fields]:
        allowed = ", ".join([*JobConfig.model_fields, "experiment", "sweep", "search", "debug"])
        raise UserError(f"{unknown[0]} is not a setting. Allowed: {allowed}.")
    nodes = {
        k: _components(v, k) if k in ("trainer", "callbacks") else v for k, v in config.items()
    }
    return JobConfig.checked({k: build(v, k, _SECTIONS.get(k)) for k, v in nodes.items()})


def build(node: Any, place: str, kind: type[Settings] | None = None) -> Any:
    """Construct the settings that a node names by `_target_`, innermost first."""
    if not isinstance(node, Mapping):
        return node
    values = {k: build(v, f"{place}.{k}") for k, v in node.items() if k != "_target_"}
    kind = _settings_class(node["_target_"], place) if "_target_" in node else kind
    return kind.checked(values, place) if kind else values


def _components(node: Any, place: str) -> Any:
    """The node, with each `_target_` in it ready to be constructed for a Trainer."""
    if isinstance(node, list):
        return [_components(item, place) for item in node]
    if not isinstance(node, Mapping):
        return node
    values = {k: _components(v, f"{place}.{k}") for k, v in node.items() if k != "_target_"}
    return Component(_class(node["_target_"], place), values) if "_target_" in node else values


def _settings_class(name: str, place: str) -> type[Settings]:
    is_standard = str(name).partition(".")[0] in sys.stdlib_module_names
    if is_standard or not issubclass(kind := _class(name, place), Settings):
        raise UserError(f"{place}._target_={name} must be a Source, Protocol, Embedder or Model.")
    return kind


def _class(name: str, place: str) -> type:
    try:
        return import_class(str(name))
    except UserError as error:
        raise UserError(f"{place}._target_={error}") from None


def _default(name: str, _parent_: Any) -> Any:
    """${class_default:NAME}: that setting's default in the class that `_target_` names."""
    return _settings_class(_parent_._target_, "model").model_fields[name].default


def _usual_pca(_root_: Any) -> int | None:
    """${usual_pca:}: the number of principal components that the job's model asks for."""
    target = OmegaConf.select(_root_, "model._target_")
    return getattr(target and _settings_class(target, "model"), "usual_pca", None)


OmegaConf.register_new_resolver("class_default", _default, replace=True)
OmegaConf.register_new_resolver("usual_pca", _usual_pca, replace=True)
