"""Images through a pretrained backbone. Needs the `images` extra."""

from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveInt

from zslab.data.dataset import Dataset
from zslab.data.task import Task
from zslab.embed.base import Encoder, ViewEmbedder
from zslab.runtime.arrays import Array, Floats, chunks
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError, first_few
from zslab.runtime.parallel import progress, thread_map


class Backbone(ViewEmbedder):
    """Each image's pooled activations. An image is encoded once, whichever task it turns up in."""

    view: str = "images"
    backbone: str = "microsoft/resnet-101"  # a Hugging Face name, or a folder
    revision: str = "main"
    batch_size: PositiveInt = 8

    def depends_on(self) -> list[Path]:
        return sorted(Path(self.backbone).expanduser().glob("*.*"))

    def check(self, task: Task) -> None:
        if self.suited_to(task) is self:
            _check_present(np.concatenate([task.train.views[self.view], task.queries[self.view]]))

    def encoder(self, train: Dataset, context: Context) -> Encoder:
        key = (self.backbone, self.revision, self.depends_on(), context.device)
        compute = ImageEncoder(self.backbone, self.revision, self.batch_size, context.device)
        return partial(context.cache.fetch_rows, key, compute=compute)


@dataclass(frozen=True)
class ImageEncoder:
    backbone: str
    revision: str
    batch_size: int = 8
    device: str = "cpu"

    def __call__(self, paths: Array) -> Floats:
        _check_present(paths)
        import torch

        files = Path(self.backbone).expanduser().glob("*.*")
        stamp = max((file.stat().st_mtime_ns for file in files), default=0)
        processor, network = _load(self.backbone, self.revision, self.device, stamp)

        def pixels(path: Path) -> Array:
            return processor(read_image(path), return_tensors="np")["pixel_values"]

        vectors = []
        for rows in progress(chunks(len(paths), self.batch_size), "images"):
            batch = torch.from_numpy(np.concatenate(thread_map(pixels, list(paths[rows]))))
            with torch.inference_mode():
                output = network(batch.to(self.device, memory_format=torch.channels_last))
            pooled = output.get("pooler_output")
            pooled = output.last_hidden_state[:, 0] if pooled is None else pooled
            vectors.append(pooled.flatten(1).float().cpu().numpy())
        return np.concatenate(vectors)


def read_image(path: Path) -> Any:
    """An upright RGB image. What is transparent shows white."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
        if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(
            f"{path} cannot be read as an image ({error}). Mend or remove it."
        ) from None


def _check_present(paths: Array) -> None:
    if not find_spec("transformers"):
        raise UserError('Images need the `images` extra: pip install ".[images]" in the checkout.')
    if missing := [path for path in paths if not path.is_file()]:
        raise UserError(f"These images are missing: {first_few(missing, 3)}.")


@lru_cache(1)
def _load(backbone: str, revision: str, device: str, stamp: int) -> tuple[Any, Any]:
    """`stamp` tells the states of a local folder apart."""
    import torch
    import transformers
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = Path(backbone).expanduser()
    name = str(folder) if folder.is_dir() else backbone
    options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    try:
        processor = AutoImageProcessor.from_pretrained(name, **options)
        network = transformers.AutoModel.from_pretrained(name, weights_only=True, **options).eval()
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot load the backbone {backbone} ({str(error).splitlines()[0][:150]}). "
            "Set `backbone` to a Hugging Face name that can be reached, or to a folder."
        ) from None
    for layer in network.modules():  # a ResNet's batch norms fold into their convolutions
        if type(layer).__name__ in ("ResNetConvLayer", "ResNetShortCut"):
            layer.convolution = torch.nn.utils.fuse_conv_bn_eval(
                layer.convolution, layer.normalization
            )
            layer.normalization = torch.nn.Identity()
    return processor, network.to(device, memory_format=torch.channels_last)
