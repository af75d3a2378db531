"""A quiet Lightning Trainer on the job's device."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch.utils.data import DataLoader

from zslab.runtime.context import Context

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
