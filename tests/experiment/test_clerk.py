"""The clerk is hired only by a process that has not loaded MLflow, so these start their own."""

import socket
import subprocess
import sys

from tests.support import SMALL_DATA, mlflow_runs, spawn, write

FAILURES = """
import os, signal
from zslab.experiment.clerk import clerk, delegated

@delegated
def work(trouble=None):
    if trouble == "error":
        raise KeyError("the store is locked")
    if trouble == "death":
        os.kill(os.getpid(), signal.SIGKILL)
    return os.getpid()

with clerk():
    for trouble in ("error", "death"):
        try:
            work(trouble)
        except OSError as error:
            print(error, "here" if work() == os.getpid() else "there")
"""


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


def test_it_outlives_an_error_and_the_command_outlives_it():
    assert python(write("failures.py", FAILURES)) == [
        "'the store is locked' there",
        "The process that logs to MLflow was killed. here",
    ]


def test_a_run_is_logged_by_a_command_that_loads_neither_mlflow_nor_lightning(zslab):
    code = (
        "import sys; from zslab.cli import main; main(sys.argv[1:]); "
        "print({'mlflow', 'torch'} & set(sys.modules))"
    )
    assert python("-c", code, "run", "model=ridge", *SMALL_DATA)[-1] == "set()"
    [run] = mlflow_runs()
    assert run.info.status == "FINISHED"
    assert run.data.metrics["test/unseen"] > 20


def test_it_dies_with_its_command_even_while_it_waits_for_a_server():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"tracking.uri=http://127.0.0.1:{silent.getsockname()[1]}"
        command = spawn("run", "model=ridge", *SMALL_DATA, uri)
        silent.settimeout(60)
        with silent.accept()[0]:
            command.kill()
            assert command.communicate(timeout=20)[1] == ""  # the clerk holds these pipes too
