"""The Trainer that every module gets: the job's device, options, logger and checkpoints."""

import logging
import os
import pickle
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from inspect import signature
from typing import Any

import torch
from filelock import FileLock
from pytorch_lightning import Callback, LightningDataModule, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint, ModelCheckpoint, ProgressBar
from pytorch_lightning.plugins.environments import LightningEnvironment

from zslab.runtime.context import Context
from zslab.runtime.errors import UserError
from zslab.training.callbacks import ObserverLogger, Progress, Resumable
from zslab.training.options import instantiated, limits_training

_CHATTY_LOGGERS = ("pytorch_lightning.utilities.rank_zero", "lightning_fabric.utilities.rank_zero")
_WRITING_OPTIONS = ("logger", "profiler", "enable_checkpointing")  # for the final fit alone


def train(
    module: LightningModule,
    data: LightningDataModule,
    context: Context,
    name: str,
    inputs: object,
    **defaults: Any,
) -> None:
    """Fit a module, going on from the last epoch of an unfinished fit to the same `inputs`."""
    dtype = module.dtype
    with ExitStack() as stack:
        path = None
        if context.checkpoints.folder:
            key = (type(module), inputs, context.training_key)
            path = context.checkpoints.entry(name, key) / "last.ckpt"
            stack.enter_context(FileLock(path.with_name("lock")))
            context.checkpoints.evict()
        callbacks = [Resumable(context.seed, path)]
        trainer = stack.enter_context(trainer_for(context, name, callbacks, **defaults))
        resumed = path if path and path.exists() else None
        try:
            trainer.fit(module, datamodule=data, ckpt_path=resumed, weights_only=True)
        except pickle.UnpicklingError:
            raise UserError(
                f"{path} holds more than tensors and plain values, so it is not loaded. "
                "Delete it, and keep only numbers, text and tensors in the module's state."
            ) from None
        if path:
            path.unlink(missing_ok=True)
    if module.dtype != dtype:  # The Trainer's precision is for training alone.
        module.to(dtype)
    if not all(parameter.isfinite().all() for parameter in module.parameters()):
        raise UserError(f"The training of {name} diverged. Lower its learning rate.")


@contextmanager
def trainer_for(
    context: Context,
    name: str,
    callbacks: Sequence[Callback] = (),
    validates: bool = True,
    **defaults: Any,
) -> Iterator[Trainer]:
    """A quiet Trainer, on the job's threads. The user's options win over `defaults`.

    Its callbacks, loggers and profilers write to the subfolder `name` of the context's folder.
    """
    with _quiet(), threaded(context):
        options = instantiated(dict(context.trainer))
        if options.get("max_steps") == -1:  # This is Lightning's word for none given.
            del options["max_steps"]
        if limits_training(options):
            defaults |= {"max_epochs": -1, "max_steps": -1}
        theirs = _suited(options.pop("callbacks", []), validates, context.is_tuning)
        if context.is_tuning:
            options = {k: value for k, value in options.items() if k not in _WRITING_OPTIONS}
        if options.get("barebones"):
            options = {"logger": False, "log_every_n_steps": 0} | options
        logger = options.pop("logger", True)
        loggers = logger if isinstance(logger, list) else [logger] * (logger not in (True, None))
        folder = str(context.folder / name) if context.folder else os.devnull
        folder = str(options.get("default_root_dir", folder))
        kind, _, index = context.device.partition(":")
        usual = {
            "accelerator": kind,
            "devices": [int(index)] if index else 1,
            "deterministic": "warn" if kind == "cuda" else None,  # Fast kernels do not repeat.
            "logger": logger is not False and [ObserverLogger(context.observer, folder), *loggers],
            "callbacks": [*callbacks, Progress(name), *theirs],
            "enable_checkpointing": any(isinstance(c, Checkpoint) for c in theirs),
            "enable_progress_bar": any(isinstance(c, ProgressBar) for c in theirs),
            "enable_model_summary": False,
            "num_sanity_val_steps": 0,
            "default_root_dir": folder,
            "plugins": [LightningEnvironment()],  # A job is one process, even under Slurm.
        }
        try:
            yield Trainer(**usual | defaults | options)
        except SystemExit as stop:  # This is how Lightning reports Ctrl-C and SIGTERM.
            raise KeyboardInterrupt from stop


def check_options(options: Mapping[str, Any]) -> None:
    """Refuse options that the Trainer does not have or take, or that ask for several processes."""
    allowed = signature(Trainer).parameters
    if unknown := [name for name in options if name not in allowed]:
        names = ", ".join([*allowed, "threads", "checkpoints", "checkpoints_gb"])
        raise UserError(f"trainer.{unknown[0]} is not a setting. Allowed: {names}.")
    if options.get("num_nodes", 1) != 1 or options.get("strategy", "auto") != "auto":
        raise UserError(
            "A job trains in one process, so trainer.strategy and trainer.num_nodes cannot be "
            "changed. Spread jobs over devices with a launcher."
        )
    try:
        with trainer_for(Context(trainer=options), "check"):
            pass
    except Exception as error:  # Lightning and the user's callbacks raise errors of many kinds.
        raise UserError(f"The Trainer refuses its options or callbacks: {error}") from None


@contextmanager
def threaded(context: Context) -> Iterator[None]:
    """Train on the job's threads, whatever share of the cores its launcher gave this worker."""
    before = torch.get_num_threads()
    torch.set_num_threads(context.threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _suited(callbacks: list[Callback], validates: bool, is_tuning: bool) -> list[Callback]:
    """A tuning fit keeps no checkpoints. One that has no validation loop keeps its last."""
    suited = []
    for callback in callbacks:
        if not validates and str(getattr(callback, "monitor", "")).startswith("val"):
            if not isinstance(callback, ModelCheckpoint):
                continue
            callback.monitor, callback.save_top_k = None, min(callback.save_top_k, 1)
        if not (is_tuning and isinstance(callback, Checkpoint)):
            suited.append(callback)
    return suited


@contextmanager
def _quiet() -> Iterator[None]:
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        for logger in map(logging.getLogger, _CHATTY_LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield
