"""Embedding on a second core, during the seconds that Lightning and MLflow take to import."""

import io
import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from importlib import import_module

from threadpoolctl import threadpool_limits

from zslab.experiment.job import batches
from zslab.experiment.plan import Plan
from zslab.experiment.workspace import Workspace, context_of


@contextmanager
def head_start(plan: Plan, workspace: Workspace) -> Iterator[None]:
    """A forked process fills the cache, and the job finds its vectors there.

    A thread would not do: importing holds the interpreter's lock.
    """
    job, config = plan.jobs[0], plan.jobs[0].config
    can_fork = sys.platform == "linux" and "torch" not in sys.modules
    is_simple = config.model.embedded and config.embedder.quick and not config.side
    is_one_fit = plan.in_process and len(batches(plan.jobs, workspace)) == 1
    if not (
        can_fork
        and is_simple
        and is_one_fit
        and config.cache.dir
        and config.trainer.accelerator == "cpu"
    ):
        yield
        return

    def embed() -> None:
        import_module("scipy.linalg")  # its own BLAS must be loaded to be limited
        # The job meets any error again, and reports it.
        with suppress(BaseException), redirect_stderr(io.StringIO()), threadpool_limits(1):
            for stage in dict.fromkeys((job.stage, "test")):
                workspace.task(job, stage, context_of(job))

    process = multiprocessing.get_context("fork").Process(target=embed, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()
