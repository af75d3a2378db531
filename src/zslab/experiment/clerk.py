"""A forked process that makes a command's MLflow calls, so that MLflow loads on another core."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from threading import Thread
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_hired: list[tuple[Connection, BaseProcess]] = []  # one at most


@contextmanager
def clerk() -> Iterator[None]:
    """Within this block, `delegated` functions run in the clerk, in the folder it starts in."""
    if sys.platform == "linux" and "mlflow" not in sys.modules:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs,))
        process.start()
        theirs.close()
        _hired.append((ours, process))
    try:
        yield
    finally:
        _dismiss()


def delegated(function: Callable[P, R]) -> Callable[P, R]:
    """Run in the clerk, if there is one. What it takes and gives must not need MLflow.

    Wherever it runs, a failure is an `OSError`, which users see without a traceback.
    """

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if not _hired:
            try:
                return function(*args, **kwargs)
            except Exception as error:
                raise OSError(str(error) or type(error).__name__) from error
        try:
            _hired[0][0].send((call, args, kwargs, True))
            value, failure = _hired[0][0].recv()
        except BaseException as error:
            _dismiss()  # the pipe may hold half a message, so later calls are made here
            if isinstance(error, EOFError | ConnectionError):
                raise OSError("The process that logs to MLflow was killed.") from None
            raise
        if failure:
            raise OSError(failure)
        return value

    return call


def ahead(function: Callable[..., object], *args: object) -> None:
    """Have the clerk, if there is one, start on what a later call would do anyway."""
    for connection, _ in _hired:
        with suppress(ConnectionError):  # that call will report it
            connection.send((function, args, {}, False))


def _serve(connection: Connection) -> None:
    Thread(target=_die_with_parent, daemon=True).start()
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)  # the parent still has runs to close
    with suppress(EOFError, ConnectionError):
        while True:
            function, args, kwargs, is_awaited = connection.recv()
            reply: tuple[Any, str | None]
            try:
                reply = function(*args, **kwargs), None
            except Exception as error:
                reply = None, str(error)
            if is_awaited:
                connection.send(reply)


def _die_with_parent() -> None:
    """Even in the middle of a call, which may hold the store's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _dismiss() -> None:
    while _hired:
        connection, process = _hired.pop()
        process.kill()
        process.join()
        connection.close()
