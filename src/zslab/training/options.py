"""The Trainer options that a config gives. Nothing here loads Lightning."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from zslab.runtime.parallel import cores

_MOST_THREADS = 4  # Every worker of a launcher runs this many.
_VALIDATION_OPTIONS = ("val_check_interval", "check_val_every_n_epoch", "limit_val_batches")


@dataclass(frozen=True)
class Component:
    """A callback, logger or profiler that a config names. Each Trainer gets a new instance."""

    kind: type
    arguments: dict[str, Any]


def default_threads() -> int:
    return min(cores(), _MOST_THREADS)


def instantiated(option: Any) -> Any:
    """An option's value, with each `Component` in it constructed."""
    if isinstance(option, Component):
        return option.kind(**instantiated(option.arguments))
    if isinstance(option, dict):
        return {name: instantiated(value) for name, value in option.items()}
    return [instantiated(item) for item in option] if isinstance(option, list) else option


def needs_validation(options: Mapping[str, Any]) -> bool:
    """Whether the options are about validation, as is a callback that monitors `val_loss`."""
    monitored = (callback.arguments.get("monitor") for callback in options.get("callbacks", ()))
    asked = any(options.get(name) for name in _VALIDATION_OPTIONS)
    return asked or any(str(metric).startswith("val") for metric in monitored)


def limits_training(options: Mapping[str, Any]) -> bool:
    """Whether the options say how long to train, in place of the model's own settings."""
    return any(options.get(name) not in (None, -1) for name in ("max_epochs", "max_steps"))


def writes_files(options: Mapping[str, Any]) -> bool:
    """Whether a fit may do more than compute weights, so that the cache cannot stand in for it."""
    callbacks = (callback.kind.__name__ for callback in options.get("callbacks", ()))
    return any(name != "EarlyStopping" for name in callbacks) or any(
        options.get(name) for name in ("logger", "profiler", "enable_checkpointing")
    )
