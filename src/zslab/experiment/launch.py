"""Handing work to a Hydra launcher's workers, and stopping them when the command is stopped."""

import os
import subprocess
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Thread

import psutil

from zslab.experiment.config.hydra_api import quoted
from zslab.experiment.config.overrides import without_nulls
from zslab.experiment.config.plan import Job, Plan
from zslab.runtime.errors import UserError
from zslab.runtime.folder import Folder
from zslab.runtime.locations import SUBMITIT
from zslab.runtime.parallel import progress
from zslab.runtime.processes import has_word, kill
from zslab.runtime.secrets import redact


class LauncherError(UserError):
    """A worker died, or could not be started."""


def launch[T](
    plan: Plan, batches: Sequence[Sequence[Job]], work: Callable[[Sequence[Job]], T]
) -> list[T]:
    """Call `work` on each batch of jobs: here, or as one task of the command's launcher."""
    if plan.launcher == "basic" or not batches:
        return [work(batch) for batch in progress(batches, "jobs")]
    command, token = os.getpid(), uuid.uuid4().hex

    # Submitit pickles the token with each task, which tells this command's jobs from any other's.
    def task(position: int, token: str = token) -> T:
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
        with Folder(plan.folder).adopting(SUBMITIT), _stopping_workers(plan, token):
            return plan.hydra.launch(plan.config, overrides, task)
    except Exception as error:  # A worker died. `work` itself reports what it can.
        reason = f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"
        raise LauncherError(redact(f"the launcher failed ({reason})")) from None


@contextmanager
def _stopping_workers(plan: Plan, token: str) -> Iterator[None]:
    processes = set(psutil.Process().children(recursive=True))
    try:
        yield
    except BaseException:
        if jobs := _slurm_jobs(plan, token):
            with suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(["scancel", *sorted(jobs)], capture_output=True, timeout=60)
        kill(set(psutil.Process().children(recursive=True)) - processes)
        raise


def _slurm_jobs(plan: Plan, token: str) -> set[str]:
    """The ids of the jobs and arrays whose submitted tasks hold the token."""
    if "Slurm" not in plan.config.hydra.launcher._target_:
        return set()
    folder = Path(plan.config.hydra.launcher.submitit_folder.partition("%")[0])
    ids = set()
    for file in folder.rglob("[0-9]*_submitted.pkl"):
        with suppress(OSError):  # It may be another user's.
            if (
                job := file.name.partition("_")[0]
            ) not in ids and token.encode() in file.read_bytes():
                ids.add(job)
    return ids


@cache
def _end_with(command: int) -> None:
    """In a worker on the command's own machine: end all workers if the command is killed."""

    def watch(parent: psutil.Process) -> None:
        workers = set()
        with suppress(psutil.Error):
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                workers |= {child for child in parent.children() if has_word(child, "loky")}
                psutil.wait_procs([parent], timeout=1)
        kill(workers - {psutil.Process()})
        os._exit(1)

    for parent in psutil.Process().parents():
        if parent.pid == command:
            Thread(target=watch, args=(parent,), daemon=True).start()
