"""What the image and text encoders share in reading a Hugging Face checkpoint."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from zslab.runtime.errors import UserError


def require_transformers(subject: str, extra: str) -> None:
    if not find_spec("transformers"):
        raise UserError(
            f'{subject} need the `{extra}` extra: pip install ".[{extra}]" in the checkout.'
        )


def located(checkpoint: str) -> str:
    """A folder's absolute path, or a Hugging Face name as it is."""
    folder = Path(checkpoint).expanduser()
    return str(folder.absolute()) if folder.is_dir() else checkpoint


def files_of(checkpoint: str) -> list[Path]:
    """The files of a local checkpoint. A Hugging Face name has none."""
    return sorted(Path(checkpoint).expanduser().glob("*.*"))


def quiet_transformers() -> Any:
    """The `transformers` package, without its warnings and progress bars."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def read_network(kind: Any, name: str, **options: Any) -> tuple[Any, list[str]]:
    """The network in float32, and the names of the weights that could not be loaded.

    transformers fills those at random. Here they are NaN, which shows in any output that uses them.
    """
    model, report = kind.from_pretrained(
        name,
        weights_only=True,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # they are reported, and count as missing
        **options,
    )
    misshapen = (key if isinstance(key, str) else key[0] for key in report["mismatched_keys"])
    missing = sorted({*report["missing_keys"], *misshapen})
    weights = model.float().eval().state_dict()
    for key in missing:
        if weights[key].is_floating_point():
            weights[key].fill_(float("nan"))
    return model, missing


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:150] or type(error).__name__
