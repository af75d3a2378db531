"""`zslab ui`: MLflow's own dashboard, for this machine only."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

import psutil

from zslab.experiment.tracking.store import existing_store, explaining, is_served, open_store
from zslab.experiment.tracking.tracker import close_abandoned
from zslab.experiment.tracking.view import first_page
from zslab.runtime.errors import UserError
from zslab.runtime.locations import ARTIFACTS
from zslab.runtime.processes import kill
from zslab.runtime.secrets import redact, reveal

_HOST = "127.0.0.1"


def serve(port: int, uri: str | None = None) -> None:
    """Run until Ctrl-C, then stop the server and all its workers."""
    uri = existing_store(uri)
    if is_served(uri):
        raise UserError(f"{uri} serves its own dashboard: open it in a browser.")
    try:
        socket.create_server((_HOST, port)).close()
    except OSError, OverflowError:
        raise UserError(f"Port {port} is not free. Choose another with --port.") from None
    print(f"Starting MLflow's dashboard on {uri}. That takes a few seconds.", flush=True)
    with explaining(uri):
        open_store(uri)
        close_abandoned(uri)
        page = first_page(uri)

    command = [sys.executable, "-m", "mlflow", "ui", "--host", _HOST, "--port", str(port)]
    command += ["--workers", "1", "--no-serve-artifacts"]
    command += ["--default-artifact-root", ARTIFACTS.absolute().as_uri()]
    environment = {
        **os.environ,
        "MLFLOW_BACKEND_STORE_URI": reveal(uri),  # on the command line, `ps` would show a password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # nine processes fewer
    }
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        family: set[psutil.Process] = set()
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.2)
            family = _family(server)  # Its workers would outlive it, and be hard to find then.
            if server.poll() is None:
                print(f"The dashboard is at http://{_HOST}:{port}/{page}")
                print("Ctrl-C stops it.", flush=True)
            server.wait()
        except KeyboardInterrupt:
            return
        finally:
            kill(family | _family(server))
            server.wait()
        log.seek(0)
        raise UserError(f"MLflow's server stopped: {redact(log.read()[-500:])}")


def _answers(port: int) -> bool:
    connection = HTTPConnection(_HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError, HTTPException:
        return False
    finally:
        connection.close()


def _family(server: subprocess.Popen[bytes]) -> set[psutil.Process]:
    with suppress(psutil.Error):
        if server.poll() is None:
            process = psutil.Process(server.pid)
            return {process, *process.children(recursive=True)}
    return set()
