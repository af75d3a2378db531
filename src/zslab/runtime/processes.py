"""Ending the processes that a command started, alike on every system."""

from collections.abc import Iterable
from contextlib import suppress

import psutil


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        # Python's resource trackers clean up after the workers, and then end by themselves.
        if not has_word(process, "resource_tracker"):
            with suppress(psutil.Error):
                process.kill()


def has_word(process: psutil.Process, word: str) -> bool:
    """Whether the word is in the process's command line."""
    try:
        return word in " ".join(process.cmdline())
    except psutil.Error:
        return False
