"""Oversized input is refused by a process that has little memory and time."""

import gzip
import os
import resource
import zipfile

import numpy as np
import pytest

from tests.support import spawn, write

MEBIBYTE = 1 << 20


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (768 * MEBIBYTE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))


def bomb(start, filling):
    """Gzip members may be joined, so 16 GiB takes no time to make."""
    return write("big.gz", gzip.compress(start) + gzip.compress(filling * (16 * MEBIBYTE)) * 1024)


def zip_bomb(name):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("features.npy", bytes(80 * MEBIBYTE))
    return name


def wide():
    np.savez("wide.npz", features=np.ones((2, 40_000)), labels=[0, 0], classes=["a"], genus=["g"])
    return "wide.npz"


@pytest.mark.parametrize(
    "make",
    [
        lambda: write("long.fasta", ">a Aedes vexans\n" + "ACGT\n" * 30_000),
        lambda: bomb(b">a Aedes vexans\n", b"A"),
        lambda: bomb(b"species,sequence\n", b"\n"),
        lambda: zip_bomb("big.npz"),
        lambda: zip_bomb("big.xlsx"),
        wide,
    ],
)
def test_it_names_the_limit(make):
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    process = spawn("fit", make(), "-o", "model", preexec_fn=capped, env=environment)
    [message] = process.communicate()[1].splitlines()
    assert process.returncode == 1
    assert "limit" in message
