"""The migration of run folders from format 1, which zslab 0.1 and 0.2 wrote without a ledger."""

from contextlib import suppress
from pathlib import Path

import yaml

from zslab.experiment import results
from zslab.runtime.folder import Folder
from zslab.runtime.locations import CONFIG, RANKING, WINNERS

# How each file that zslab wrote begins. A user's file of the same name will not.
_OPENINGS: dict[str, str | tuple[str, ...]] = {
    **{name: "\t".join(header) + "\n" for name, header in results.HEADERS.items()},
    results.METRICS: ('{\n  "val/', '{\n  "test/'),
    results.DETAILS: '{\n  "stage": ',
    results.ERROR: "Traceback",
    WINNERS: "data\tmethod\ttransductive\t",
    RANKING: "rank\tdata\tmethod\t",
}


def adopt(path: Path) -> None:
    """Give a job's or a sweep's folder the ledger of what an earlier release wrote there."""
    folder = Folder(path)
    if folder.has_ledger or not path.is_dir():
        return
    config = _config(path)
    jobs = [job for job in path.glob("*/") if _is_validation_job(job)]
    if not (config or jobs):
        return
    names = [name for name in _OPENINGS if _opens_as_ours(path / name)]
    if config:
        names += [CONFIG, results.OVERRIDES]
        names += [results.SCORES] * bool(config["export_scores"])
        names += [results.SNAPSHOT] * (results.CURVES in names)
    if WINNERS in names:
        names += [plot.name for plot in (*path.glob("sweep.png"), *path.glob("sweep_[0-9]*.png"))]
    names += (file.name for file in path.glob(f".{'[0-9a-f]' * 32}.partial"))
    folder.adopt(names)
    for job in (*jobs, *filter(_config, path.glob("winners/*/"))):
        adopt(folder.subfolder(job.relative_to(path).as_posix()).path)


def _config(path: Path) -> dict[str, object]:
    with suppress(OSError, yaml.YAMLError):
        config = yaml.safe_load((path / CONFIG).read_bytes())
        if isinstance(config, dict) and {"export_scores", "tracking", "protocol"} <= set(config):
            return config
    return {}


def _is_validation_job(path: Path) -> bool:
    if not _config(path):
        return False
    if _opens_as_ours(path / results.METRICS):
        return (path / results.METRICS).read_bytes().startswith(b'{\n  "val/')
    return path.name.isdecimal()  # It failed, or was stopped.


def _opens_as_ours(file: Path) -> bool:
    with suppress(OSError), file.open(encoding="utf-8", errors="replace") as text:
        return text.read(100).startswith(_OPENINGS[file.name])
    return False
