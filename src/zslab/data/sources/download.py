"""Fetching the papers' files on first use."""

import sys
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import AfterValidator

from zslab.runtime.errors import UserError
from zslab.runtime.secrets import reveal
from zslab.runtime.settings import ExistingPath


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise ValueError("must be a folder, not a file. Give the folder that holds it")
    return path


ExistingFolder = Annotated[ExistingPath, AfterValidator(_folder)]


def download_folder(name: str) -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("zslab") / name


def fetch(url: str, target: Path, sha256: str | None, remedy: str) -> Path:
    """Download unless `target` is there. It appears only when whole, and of the right hash."""
    if target.exists():
        return target
    import pooch

    pooch.get_logger().setLevel("ERROR")
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=30)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(target.parent / ".lock"):
            pooch.retrieve(reveal(url), sha256, target.name, target.parent, downloader=downloader)
    except OSError as error:  # all the errors of requests, some of which are ValueErrors too
        raise UserError(f"Cannot download {url} ({type(error).__name__}). {remedy}") from None
    except ValueError:
        raise UserError(f"{url} does not have the expected checksum, {sha256}. {remedy}") from None
    # pooch leaves the file private, even in a shared folder.
    target.chmod(target.parent.stat().st_mode & 0o666)
    return target
