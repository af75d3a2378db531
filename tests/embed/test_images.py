from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image
from transformers.models.auto.image_processing_auto import AutoImageProcessor

import zslab as package
from tests.support import read_tsv, write, write_library
from zslab.embed import images
from zslab.embed.images import ImageEncoder, read_image

RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    """A tiny ResNet with random weights, as a local folder."""
    folder = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    hf.ResNetModel(
        hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    ).save_pretrained(folder)
    write(
        folder / "preprocessor_config.json",
        '{"image_processor_type": "ConvNextImageProcessor", "size": 32}',
    )
    return folder


def picture(path, colour):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pixels = np.clip(RANDOM.normal(colour, 8, (40, 40, 3)), 0, 255)
    Image.fromarray(pixels.astype(np.uint8)).save(path)


def class_folders():
    colours = RANDOM.integers(30, 220, (9, 3))
    names = [
        f"{genus} {epithet}"
        for genus in ("Aus", "Bus", "Cus")
        for epithet in ("unus", "duo", "tres")
    ]
    for name, colour in zip(names, colours, strict=True):
        for number in range(5):
            picture(f"photos/{name}/{number}.PNG", colour)
    rows = (f"{name};{';'.join(map(str, c))}" for name, c in zip(names, colours, strict=True))
    write("attributes.csv", "\n".join(["class;r;g;b", *rows]))


def test_grey_transparent_deep_and_rotated_images_become_upright_rgb():
    Image.new("L", (2, 1), 90).save("grey.png")
    Image.new("RGBA", (2, 1), (9, 9, 9, 0)).save("clear.png")
    Image.fromarray(np.full((1, 2), 90 << 8, np.uint16)).save("deep.png")
    for name, value in (("grey", 90), ("clear", 255), ("deep", 90)):
        assert np.asarray(read_image(Path(f"{name}.png"))).tolist() == [[[value] * 3] * 2]
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    Image.fromarray(np.array([[0, 255]], np.uint8)).save("turned.png", exif=exif)
    assert np.asarray(read_image(Path("turned.png")))[..., 0].tolist() == [[0], [255]]


def test_a_folder_runs_with_each_image_encoded_once(zslab, backbone, monkeypatch):
    class_folders()
    opened = []
    monkeypatch.setattr(images, "read_image", lambda path: opened.append(path) or read_image(path))
    data = ["dataset=images", "dataset.path=photos", f"embedder.backbone={backbone}"]
    assert zslab.job(*data)["test/seen"] > 80
    assert "test/unseen" in zslab.job(*data, "dataset.attributes=attributes.csv", "model=transport")
    assert len(opened) == 45

    write("photos/Aus duo/0.PNG", "not a picture")
    assert "Aus duo/0.PNG cannot be read" in zslab.fails("run", *data)


def test_a_table_pairs_barcodes_with_images(zslab, backbone, small):
    lines = write_library(small.take(np.arange(250))).read_text().splitlines()
    for label in range(small.labels[250] + 1):
        picture(f"table/{label}.jpg", RANDOM.integers(30, 220, 3))
    rows = (f"{line}\t{label}.jpg" for line, label in zip(lines[1:], small.labels, strict=False))
    write("table/paired.tsv", "\n".join([f"{lines[0]}\tImage path", *rows]))
    data = ["dataset=barcodes", "dataset.path=table/paired.tsv", "embedder@embedder.first=sites"]
    assert (
        zslab.job("experiment=osbc_dil", *data, f"embedder.second.backbone={backbone}")["test/seen"]
        > 80
    )


def test_images_can_be_a_library(zslab, backbone):
    class_folders()
    zslab("fit", "photos", "-o", "model", "--backbone", backbone)
    zslab("identify", "model", "photos/Bus duo", "-o", "answers.tsv")
    assert {row["species"] for row in read_tsv("answers.tsv")} == {"Bus duo"}


def test_a_folder_that_is_no_backbone_is_named():
    picture("a.png", (0, 0, 0))
    with pytest.raises(package.UserError, match="Cannot load the backbone"):
        ImageEncoder(str(Path.cwd()), "main")(np.array([Path("a.png")]))


TINY = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
VISION = TINY | {"image_size": 32, "patch_size": 16}
TOWERS = {"vision_config": VISION, "text_config": TINY | {"vocab_size": 8}}
MODELS = {
    "vit classifier": lambda: hf.ViTForImageClassification(hf.ViTConfig(**VISION)),
    "vit": lambda: hf.ViTModel(hf.ViTConfig(**VISION)),
    "mae": lambda: hf.ViTMAEModel(hf.ViTMAEConfig(**VISION)),
    "dinov2": lambda: hf.Dinov2Model(hf.Dinov2Config(**VISION)),
    "resnet": lambda: hf.ResNetForImageClassification(
        hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    ),
    "clip": lambda: hf.CLIPModel(hf.CLIPConfig(**TOWERS, projection_dim=6)),
    "clip tower": lambda: hf.CLIPVisionModel(hf.CLIPVisionConfig(**VISION)),
    "clip projected": lambda: hf.CLIPVisionModelWithProjection(
        hf.CLIPVisionConfig(**VISION, projection_dim=6)
    ),
    "siglip": lambda: hf.SiglipModel(hf.SiglipConfig(**TOWERS)),
    "bert": lambda: hf.BertModel(hf.BertConfig(**TINY, vocab_size=8)),
}


def checkpoint(kind, without=None, dtype=torch.float32):
    """Save a tiny random model in ./net, less the weights whose names contain `without`."""
    torch.manual_seed(0)
    model = MODELS[kind]().eval().to(dtype)
    weights = model.state_dict()
    kept = {name: w for name, w in weights.items() if not (without and without in name)}
    assert (len(kept) < len(weights)) == bool(without)
    model.save_pretrained("net", state_dict=kept)
    processor = '{"image_processor_type": "ViTImageProcessor", "size": 32}'
    write("net/preprocessor_config.json", processor)
    return model.float()


def encode():
    """Two pictures' vectors from ./net, and their pixels."""
    paths = [Path("a.png"), Path("b.png")]
    for path, colour in zip(paths, ((200, 30, 30), (30, 90, 200)), strict=True):
        picture(path, colour)
    vectors = ImageEncoder(str(Path("net").absolute()), "main")(np.array(paths))
    pixels = AutoImageProcessor.from_pretrained("net")([*map(read_image, paths)])["pixel_values"]
    return vectors, torch.from_numpy(np.stack(pixels))


def pooled(model, pixels):
    return model(pixels).pooler_output.flatten(1)


def image_features(model, pixels):
    features = model.get_image_features(pixels)
    return getattr(features, "pooler_output", features)  # transformers 4 gives a tensor


def unmasked_class_token(model, pixels):
    model.config.mask_ratio = 0.0
    return model(pixels).last_hidden_state[:, 0]


@pytest.mark.parametrize(
    ("kind", "without", "expected"),
    [
        ("vit classifier", None, lambda model, x: model.vit(x).last_hidden_state[:, 0]),
        ("vit", None, pooled),
        ("mae", None, unmasked_class_token),
        ("dinov2", None, pooled),
        ("dinov2", "mask_token", pooled),
        ("resnet", None, lambda model, x: pooled(model.resnet, x)),
        ("clip", None, image_features),
        ("clip", "text_", image_features),
        ("clip", "visual_projection", lambda model, x: pooled(model.vision_model, x)),
        ("clip tower", None, pooled),
        ("clip projected", None, lambda model, x: model(x).image_embeds),
        ("siglip", None, image_features),
        ("siglip", "vision_model.head", lambda m, x: m.vision_model(x).last_hidden_state.mean(1)),
    ],
)
def test_a_backbone_gives_what_its_saved_weights_give(kind, without, expected):
    model = checkpoint(kind, without)
    vectors, pixels = encode()
    with torch.no_grad():
        np.testing.assert_allclose(vectors, expected(model, pixels), atol=1e-4)


def test_a_half_precision_checkpoint_runs_in_float32():
    model = checkpoint("dinov2", dtype=torch.bfloat16)
    vectors, pixels = encode()
    with torch.no_grad():
        np.testing.assert_allclose(vectors, pooled(model, pixels), atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "without", "message"),
    [
        ("vit classifier", "cls_token", "lacks embeddings.cls_token"),
        ("dinov2", "mlp", "lacks .*mlp"),
        ("resnet", "running_var", "lacks .*running_var"),
        ("clip", "post_layernorm", "lacks vision_model.post_layernorm"),
        ("bert", None, "bert model, which does not read images"),
    ],
)
def test_a_backbone_that_lacks_what_it_needs_is_refused(kind, without, message):
    checkpoint(kind, without)
    with pytest.raises(package.UserError, match=message):
        encode()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config.json", b'"intermediate_size": 16', b'"intermediate_size": 8', "match its config"),
        ("preprocessor_config.json", b"32", b"48", "cannot turn an image into a vector"),
        ("model.safetensors", b"{", b"?", "Cannot load the backbone"),
    ],
)
def test_a_checkpoint_whose_files_disagree_is_refused(file, old, new, message):
    checkpoint("vit")
    write(f"net/{file}", Path("net", file).read_bytes().replace(old, new))
    with pytest.raises(package.UserError, match=message):
        encode()


def test_a_vit_without_a_pooler_knows_its_own_library_after_reloading(zslab):
    class_folders()
    checkpoint("vit classifier")
    zslab("fit", "photos", "-o", "model", "--backbone", "net")
    images._load.cache_clear()
    zslab("identify", "model", "photos/Bus duo", "-o", "answers.tsv")
    assert {row["species"] for row in read_tsv("answers.tsv")} == {"Bus duo"}


def test_resnet_50_gives_what_transformers_gives(shared):
    name, paths = "microsoft/resnet-50", sorted(shared.glob("cub/images/002*/*"))[:3]
    pixels = AutoImageProcessor.from_pretrained(name)(
        [*map(Image.open, paths)], return_tensors="pt"
    )
    with torch.no_grad():
        expected = hf.AutoModel.from_pretrained(name)(**pixels).pooler_output.flatten(1)
    np.testing.assert_allclose(ImageEncoder(name, "main")(np.array(paths)), expected, atol=1e-3)
