"""Images through a pretrained backbone. Needs the `images` extra."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveInt

from zslab.data.dataset import Dataset
from zslab.data.task import Task
from zslab.embed.base import Encoder, ViewEmbedder
from zslab.embed.checkpoints import (
    files_of,
    first_line,
    located,
    quiet_transformers,
    read_network,
    require_transformers,
)
from zslab.runtime.arrays import Array, Floats, chunks
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError, first_few
from zslab.runtime.parallel import progress, thread_map

# What transformers' models call these parts.
_POOLERS = {"pooler", "head"}
_CLASS_TOKENS = {"cls_token", "class_embedding"}
_REMEDY = "Set `backbone` to an image model, such as microsoft/resnet-50 or facebook/dinov2-small."


class Backbone(ViewEmbedder):
    """Embeds each image with a pretrained network from Hugging Face: `embedder=image`.

    The vector is the network's pooled output. A checkpoint that lacks only its pooler, as ViT
    classifiers do, gives its class token, or the mean over positions if it has none. A CLIP-style
    model gives the output of its image tower, projected if the checkpoint has the projection.
    A checkpoint that lacks any other weight on which the vector depends is refused.

    An image is encoded once, whichever task it turns up in.

    Parameters
    ----------
    backbone : str, default="microsoft/resnet-101"
        A Hugging Face name, or a folder written by `save_pretrained` that holds the network and
        its image processor. Code that comes with a checkpoint is never run.
    revision : str, default="main"
        The branch, tag or commit of a Hugging Face name.
    batch_size : int, default=8
        How many images go through the network at once.

    The other settings are those of `zslab.embed.base.ViewEmbedder`.
    """

    view: str = "images"
    backbone: str = "microsoft/resnet-101"  # a Hugging Face name, or a folder
    revision: str = "main"
    batch_size: PositiveInt = 8

    def depends_on(self) -> list[Path]:
        return files_of(self.backbone)

    def check(self, task: Task) -> None:
        if self.parts(task)[0] is self:
            _check_present(np.concatenate([task.train.views[self.view], task.queries[self.view]]))

    def encoder(self, train: Dataset, context: Context) -> ImageEncoder:
        return self.image_encoder(context)

    def image_encoder(self, context: Context) -> ImageEncoder:
        """The network is pretrained, so it needs no training rows."""
        name = located(self.backbone)
        return ImageEncoder(name, self.revision, self.batch_size, context.device, context.cache)


@dataclass(frozen=True)
class ImageEncoder(Encoder):
    """Turns paths of images into vectors, as `Backbone` describes."""

    backbone: str
    revision: str
    batch_size: int = 8
    device: str = "cpu"
    cache: Cache = Cache()  # noqa: RUF009  (It is immutable.)
    needs_pooler: bool = False  # whether the model was fitted on the pooler's output regardless

    def __call__(self, paths: Array) -> Floats:
        _check_present(paths)
        files = files_of(self.backbone)
        key = (files or self.backbone, self.revision, self.device)
        return self.cache.fetch_rows(key, paths, self._encode)

    def _encode(self, paths: Array) -> Floats:
        stamp = max((file.stat().st_mtime_ns for file in files_of(self.backbone)), default=0)
        network = _load(self.backbone, self.revision, self.device, stamp)
        if self.needs_pooler and network.lacks_pooler:
            raise UserError(
                f"This model was fitted through a pooler that {self.backbone} lacks, so its "
                "features were random. Fit it again."
            )

        def prepare(path: Path) -> dict[str, Array]:
            return network.prepare(read_image(path))

        batches = progress(chunks(len(paths), self.batch_size), "images")
        return np.concatenate([network(thread_map(prepare, list(paths[b]))) for b in batches])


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
    require_transformers("Images", "images")
    if missing := [path for path in paths if not path.is_file()]:
        raise UserError(f"These images are missing: {first_few(missing, 3)}.")


@dataclass(frozen=True)
class _Network:
    processor: Any
    readout: Callable[..., Any]  # the processor's tensors → a vector for each image
    device: str
    lacks_pooler: bool

    def prepare(self, image: Any) -> dict[str, Array]:
        return dict(self.processor(image, return_tensors="np"))

    def __call__(self, images: list[dict[str, Array]]) -> Floats:
        import torch

        inputs = {}
        for key in images[0]:
            batch = torch.from_numpy(np.concatenate([image[key] for image in images]))
            layout = torch.channels_last if batch.ndim == 4 else torch.preserve_format
            inputs[key] = batch.to(self.device, memory_format=layout)
        with torch.inference_mode():
            return self.readout(**inputs).flatten(1).cpu().numpy()


@lru_cache(1)
def _load(backbone: str, revision: str, device: str, stamp: int) -> _Network:
    """Load a backbone, and try it on one image. `stamp` tells a local folder's states apart."""
    import torch
    from PIL import Image

    processor, model, missing = _read_checkpoint(backbone, revision)
    for layer in model.modules():  # a ResNet's batch norms fold into their convolutions
        if type(layer).__name__ in ("ResNetConvLayer", "ResNetShortCut"):
            layer.convolution = torch.nn.utils.fuse_conv_bn_eval(
                layer.convolution, layer.normalization
            )
            layer.normalization = torch.nn.Identity()
    model.to(device, memory_format=torch.channels_last)

    lacks_pooler = any(name.startswith("pooler.") for name in missing)
    network = _Network(processor, _readout(model, missing), device, lacks_pooler)
    try:
        vector = network([network.prepare(Image.new("RGB", (224, 224), "grey"))])
    except (ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise UserError(
            f"The backbone {backbone} cannot turn an image into a vector ({first_line(error)}). "
            f"{_REMEDY}"
        ) from None
    if not np.isfinite(vector).all():
        fault = f"lacks {first_few(missing, 3)}" if missing else "gives NaN or infinite features"
        raise UserError(
            f"The checkpoint of {backbone} {fault}, so its features would mean nothing. "
            "Set `backbone` to a complete checkpoint whose weights match its config.json."
        )
    return network


def _read_checkpoint(backbone: str, revision: str) -> tuple[Any, Any, list[str]]:
    """The image processor, the model, and the names of the weights that could not be loaded."""
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    transformers, name = quiet_transformers(), located(backbone)
    options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **options)
        if config.model_type == "vit_mae":  # it would hide a random three quarters of each image
            config.mask_ratio = 0.0
        # AutoModel would drop the projection of an image tower that was saved alone.
        saved_as = (config.architectures or [""])[0]
        has_projection = saved_as.endswith("VisionModelWithProjection")
        kind = getattr(transformers, saved_as) if has_projection else transformers.AutoModel
        model, missing = read_network(kind, name, config=config, **options)
        reads_images = "pixel_values" in signature(model.forward).parameters
        processor = AutoImageProcessor.from_pretrained(name, **options) if reads_images else None
    except Exception as error:  # the hub, safetensors and transformers each have their own kinds
        raise UserError(
            f"Cannot load the backbone {backbone} ({first_line(error)}). "
            "Set `backbone` to a Hugging Face name that can be reached, or to a folder."
        ) from None
    if not reads_images:
        raise UserError(
            f"The backbone {backbone} is a {config.model_type} model, which does not read images. "
            f"{_REMEDY}"
        )
    return processor, model, missing


def _readout(model: Any, missing: Collection[str]) -> Callable[..., Any]:
    """The model's vector for an image, from before any pooler or projection that is missing."""
    tower = getattr(model, "vision_model", model)
    # The outermost parts that lack a weight. A tower that was saved alone has no prefix.
    incomplete = {name.removeprefix("vision_model.").split(".")[0] for name in missing}
    pools = incomplete.isdisjoint(_POOLERS)
    projects = hasattr(model, "visual_projection") and "visual_projection" not in incomplete
    names = (name.rpartition(".")[2] for name, _ in tower.named_parameters())
    has_class_token = not _CLASS_TOKENS.isdisjoint(names)

    def readout(**inputs: Any) -> Any:
        output = tower(**inputs)
        if pools and (pooled := output.get("pooler_output")) is not None:
            return model.visual_projection(pooled) if projects else pooled
        states = output.last_hidden_state
        if states.ndim == 4:  # (images, channels, height, width)
            return states.mean((2, 3))
        return states[:, 0] if has_class_token else states.mean(1)

    return readout
