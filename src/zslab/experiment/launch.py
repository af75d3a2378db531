"""Handing work to a Hydra launcher's workers, and stopping them when the command is stopped."""

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Thread
from typing import TypeVar

import psutil

from zslab.experiment.config.hydra_api import quoted
from zslab.experiment.config.overrides import without_nulls
from zslab.experiment.config.plan import Job, Plan
from zslab.runtime.errors import UserError
from zslab.runtime.folder import Folder
from zslab.runtime.parallel import progress

T = TypeVar("T")


def launch(
    plan: Plan, batches: Sequence[Sequence[Job]], work: Callable[[Sequence[Job]], T]
) -> list[T]:
    """Call `work` on each batch of jobs: here, or as one task of the command's launcher."""
    if plan.launcher == "basic" or not batches:
        return [work(batch) for batch in progress(batches, "jobs")]
    command = os.getpid()

    def task(position: int) -> T:
        _end_with(command)
        return work(batches[position])

    # A worker composes again, and submitit saves that, so it must not find a file's password.
    uri = plan.jobs[0].config.tracking.uri
    overrides = [
        [
            *without_nulls(leader.overrides),
            f"++tracking.uri={quoted(uri) if uri else 'null'}",
            f"hydra.sweep.subdir={quoted(leader.folder.relative_to(plan.folder))}",
        ]
        for leader, *_ in batches
    ]
    try:
        with Folder(plan.folder).adopting(".submitit"), _stopping_workers(plan):
            return plan.hydra.launch(plan.config, overrides, task)
    except Exception as error:  # A worker died. `work` itself reports what it can.
        reason = f"{type(error).__name__}: {str(error).strip()[:500]}"
        raise UserError(f"The launcher failed ({reason}). The same command resumes.") from None


@contextmanager
def _stopping_workers(plan: Plan) -> Iterator[None]:
    processes, queued = set(psutil.Process().children(recursive=True)), _slurm_jobs(plan)
    try:
        yield
    except BaseException:
        if jobs := _slurm_jobs(plan) - queued:
            with suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(["scancel", *sorted(jobs)], capture_output=True, timeout=60)
        _kill(set(psutil.Process().children(recursive=True)) - processes)
        raise


def _slurm_jobs(plan: Plan) -> set[str]:
    """The ids of the jobs and arrays whose files submitit has written."""
    if "Slurm" not in plan.config.hydra.launcher._target_:
        return set()
    folder = Path(plan.config.hydra.launcher.submitit_folder.partition("%")[0])
    ids = {file.name.partition("_")[0] for file in folder.rglob("*_submi*")}
    return set(filter(str.isdecimal, ids))


@cache
def _end_with(command: int) -> None:
    """In a worker on the command's own machine: end all workers if the command is killed."""

    def watch(parent: psutil.Process) -> None:
        workers = set()
        with suppress(psutil.Error):
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                workers |= {child for child in parent.children() if _has_word(child, "loky")}
                psutil.wait_procs([parent], timeout=1)
        _kill(workers - {psutil.Process()})
        os._exit(1)

    for parent in psutil.Process().parents():
        if parent.pid == command:
            Thread(target=watch, args=(parent,), daemon=True).start()


def _kill(processes: set[psutil.Process]) -> None:
    for process in processes:
        # joblib's trackers clean up after the workers, and then end by themselves.
        if not _has_word(process, "resource_tracker"):
            with suppress(psutil.Error):
                process.kill()


def _has_word(process: psutil.Process, word: str) -> bool:
    try:
        return word in " ".join(process.cmdline())
    except psutil.Error:
        return False
