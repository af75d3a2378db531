"""A saved model as the artifact `model` of a run, in the form that `mlflow.pyfunc` loads."""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import zslab
from zslab.experiment.tracking.store import client_for
from zslab.identify.folder import MANIFEST

_ALWAYS = (
    *("biopython", "filelock", "joblib", "numpy", "pandas", "numba", "psutil", "pydantic"),
    *("pyyaml", "scipy", "threadpoolctl", "tqdm", "xopen"),
)
_OF_PARTS = {
    "cnn_encoder": ("torch",),
    "image_encoder": ("pillow", "torch", "transformers"),
    "module": ("pytorch-lightning", "torch"),
    "context": ("torch",),
}


def attach_model(uri: str, run_id: str, folder: Path, with_code: bool = False) -> None:
    """`with_code` adds a copy of zslab, so that the model loads where zslab is not installed."""
    client = client_for(uri)
    import mlflow.pyfunc

    with tempfile.TemporaryDirectory() as scratch:
        # MLflow copies its `data_path`, so it is given a stand-in, and the arrays go up directly.
        (stand_in := Path(scratch, "saved")).mkdir()
        mlflow.pyfunc.save_model(
            model := Path(scratch, "model"),
            loader_module="zslab.identify.pyfunc",
            data_path=str(stand_in),
            code_paths=[str(Path(zslab.__file__).parent)] if with_code else None,
            pip_requirements=requirements(folder),
        )
        shutil.rmtree(model / "data")
        client.log_artifacts(run_id, str(model), "model")
    for file in folder.rglob("[!.]*"):  # The hidden ledgers and lock are no part of the model.
        if file.is_file():
            place = Path("model/data", stand_in.name, file.parent.relative_to(folder))
            client.log_artifact(run_id, str(file), place.as_posix())


def requirements(folder: Path) -> list[str]:
    """Pins without a local label, as in 2.13.0+cpu, since PyPI has no such versions."""
    manifest = (folder / MANIFEST).read_text(encoding="utf-8")
    extra = (
        name
        for part, names in _OF_PARTS.items()
        if f'"part": "{part}"' in manifest
        for name in names
    )
    return [f"{name}=={version(name).partition('+')[0]}" for name in sorted({*_ALWAYS, *extra})]
