"""A quiet Lightning Trainer on the job's device."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch.utils.data import DataLoader

from zslab.runtime.context import Context
from zslab.runtime.digest import code_version, digest
from zslab.runtime.files import atomic
from zslab.runtime.parallel import progress

for _library in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_library).setLevel(logging.ERROR)


@contextmanager
def trainer_for(context: Context, **options: Any) -> Iterator[Trainer]:
    quiet: dict[str, Any] = {
        "accelerator": "cpu",
        "devices": 1,
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "default_root_dir": os.devnull,  # under Slurm it resumes from any hpc_ckpt_* found there
        "plugins": [LightningEnvironment()],  # a job is one process, even in a Slurm allocation
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        try:
            yield Trainer(**{**quiet, **context.trainer, **options})
        except SystemExit as stop:  # how Lightning reports Ctrl-C and SIGTERM
            raise KeyboardInterrupt from stop


def loader(batches: Sequence[Any]) -> DataLoader[Any]:
    """Ready-made batches, handed over as they are."""
    return DataLoader(batches, batch_size=None, collate_fn=lambda batch: batch)  # type: ignore[arg-type]


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the weights made in this block, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def threaded(context: Context) -> Iterator[None]:
    """Train on the job's threads, whatever share of the cores its launcher gave this worker."""
    before = torch.get_num_threads()
    torch.set_num_threads(context.threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def fit_resumably(
    module: LightningModule, context: Context, name: str, inputs: object, **options: Any
) -> None:
    """Save a checkpoint after each epoch, and start from the one for these same `inputs`."""
    callbacks: list[Callback] = [Progress(name)]
    lock: AbstractContextManager[Any] = nullcontext()
    path = None
    if context.checkpoints is not None:
        key = digest(code_version(), inputs, context.chance)
        path = context.checkpoints / f"{name}-{key}.ckpt"
        path.parent.mkdir(parents=True, exist_ok=True)
        callbacks.append(_SaveEachEpoch(path))
        lock = FileLock(path.with_name(f".{path.stem}.lock"))
    with lock, threaded(context), trainer_for(context, callbacks=callbacks, **options) as trainer:
        trainer.fit(module, ckpt_path=path if path and path.exists() else None, weights_only=True)


class Progress(Callback):
    def __init__(self, label: str) -> None:
        self._label = label

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        steps = range(trainer.global_step, int(trainer.estimated_stepping_batches))
        self._ticks = iter(progress(steps, self._label))

    def on_train_batch_start(self, *_: Any) -> None:
        next(self._ticks, None)

    def on_train_end(self, *_: Any) -> None:
        del self._ticks  # closes the bar


class _SaveEachEpoch(Callback):
    def __init__(self, path: Path) -> None:
        self._path = path

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        with atomic(self._path) as scratch:
            trainer.save_checkpoint(scratch)
