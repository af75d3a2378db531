"""Data, timing and printing for the benchmarks."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("ZSLAB_DATA", Path(__file__).parents[2] / "shared/data")).resolve()
INSECTS = DATA / "barcodes/insects.tsv.gz"
SEEDS = (0, 1, 2)


def timed(work, repeats=1):
    """The least of the times, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def process(*command, cwd=None, clock="%e"):
    """Seconds and peak GB of a whole process. GNU time's figure leaves out the caller's memory."""
    with tempfile.NamedTemporaryFile("r") as record:
        timing = ["time", "-f", f"%M {clock}", "-o", record.name]
        done = subprocess.run(
            [*timing, *map(str, command)], cwd=cwd, capture_output=True, text=True
        )
        kibibytes, *seconds = record.read().splitlines()[-1].split()
    return sum(map(float, seconds)), int(kibibytes) * 1024 / 1e9, done


def cost(*command, **options):
    """As `process`, for a command that must succeed."""
    seconds, gigabytes, done = process(*command, **options)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return seconds, gigabytes


def zslab(*arguments, **options):
    return cost(sys.executable, "-m", "zslab", *arguments, **options)


def job(*overrides, multirun=False):
    """Run in this process, and return the metrics and details."""
    from zslab import run

    with contextlib.redirect_stdout(io.StringIO()):
        folder = run([*overrides, "save_model=false", *["-m"] * multirun]).folder
    files = (folder / name for name in ("metrics.json", "details.json"))
    return {k: v for f in files if f.exists() for k, v in json.loads(f.read_text()).items()}


def model_seconds(run):
    """What a `job` took to embed, fit and predict."""
    return sum(run[f"seconds/{step}"] for step in ("embed", "fit", "predict"))


def is_picked(name):
    """Whether the pattern in ZSLAB_ONLY, if there is one, is found in the name."""
    return bool(re.search(os.environ.get("ZSLAB_ONLY", ""), name))


def barcodes(path=INSECTS):
    from zslab.data.sources.barcodes import Barcodes
    from zslab.runtime.cache import Cache

    return Barcodes(path=path).load(Cache())


def spread(values):
    sd = f" ± {np.std(values, ddof=1):.2f}" if len(values) > 1 else ""
    return f"{np.mean(values):.2f}{sd}"


def row(*cells):
    texts = (
        f"{cell:.2f}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells
    )
    print("| " + " | ".join(texts) + " |", flush=True)
