"""Oversized input is refused by a process that has little memory and time."""

import gzip
import os
import resource
import zipfile

import h5py
import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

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


def stray_cell():
    workbook = openpyxl.Workbook()
    workbook.active.append(["species", "sequence"])
    workbook.active["XFD1048576"] = "x"
    workbook.save("stray.xlsx")
    return "stray.xlsx"


def refusal(*arguments):
    process = spawn(*arguments, preexec_fn=capped, env=os.environ | {"OMP_NUM_THREADS": "1"})
    [message] = process.communicate()[1].splitlines()
    assert process.returncode == 1
    return message


@pytest.mark.parametrize(
    "make",
    [
        lambda: write("long.fasta", ">a Aedes vexans\n" + "ACGT\n" * 30_000),
        lambda: bomb(b">a Aedes vexans\n", b"A"),
        lambda: bomb(b"species,sequence\n", b"\n"),
        lambda: zip_bomb("big.npz"),
        lambda: zip_bomb("big.xlsx"),
        wide,
        stray_cell,
    ],
)
def test_it_names_the_limit(make):
    assert "limit" in refusal("fit", make(), "-o", "model")


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_a_matlab_file_is_measured_before_it_is_unpacked(version):
    write("splits.mat", "")
    if version == "5":
        savemat("data.mat", {"labels": np.zeros(10_000_000, np.uint8)}, do_compression=True)
    else:
        with h5py.File("data.mat", "w", userblock_size=512) as file:
            file.create_dataset("embeddings_img", (1 << 20, 1 << 20), float, chunks=(8, 8))
    assert "limit" in refusal("run", "dataset=insect", "dataset.path=.")


def test_a_long_header_or_cell_is_read_in_linear_time():
    fillings = ["Aa ", "a", "a=b ", '{"']
    write("l.fasta", "".join(f">r Aedes {text * 50_000}\n\n" for text in fillings))
    assert "no record with both" in refusal("fit", "l.fasta", "-o", "model")
    write("l.tsv", f"x\ty\n{'1' * 200_000}!\t{'ACGT' * 9}\n")
    assert "names no species" in refusal("fit", "l.tsv", "-o", "model")


def test_a_pipe_is_explained(zslab):
    os.mkfifo("pipe")
    assert "pipe or a device" in zslab.fails("fit", "pipe", "-o", "model")
