"""A command's slow first steps, taken side by side while the clerk opens the store."""

import io
import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from importlib import import_module

from threadpoolctl import threadpool_limits

from zslab.experiment.job import batches
from zslab.experiment.plan import Plan
from zslab.experiment.workspace import Workspace, context_of


@contextmanager
def head_start(plan: Plan, workspace: Workspace) -> Iterator[None]:
    """Import Lightning if it will be needed, and fill the cache with the first fit's vectors.

    To do both takes a forked process, since importing holds the interpreter's lock.
    """
    job, config = plan.jobs[0], plan.jobs[0].config
    is_simple = config.model.embedded and config.embedder.quick and not config.side
    is_one_fit = plan.in_process and len(batches(plan.jobs, workspace)) == 1
    can_embed = is_simple and is_one_fit and config.cache.dir

    def embed() -> None:
        with suppress(Exception):  # the job meets any error again, and reports it
            for stage in dict.fromkeys((job.stage, "test")):
                workspace.task(job, stage, context_of(job))

    def embed_aside() -> None:
        import_module("scipy.linalg")  # its own BLAS must be loaded to be limited
        with suppress(KeyboardInterrupt), redirect_stderr(io.StringIO()), threadpool_limits(1):
            embed()

    with ExitStack() as stack:
        if plan.in_process and config.model.lightning:
            if can_embed and sys.platform == "linux" and "torch" not in sys.modules:
                process = multiprocessing.get_context("fork").Process(target=embed_aside)
                process.start()
                stack.callback(process.join)
                stack.callback(process.kill)
            import_module("zslab.training.trainer")
        elif can_embed:
            embed()
        yield
