from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import zslab as package
from tests.support import read_tsv, write, write_library
from zslab.embed import images
from zslab.embed.images import ImageEncoder, read_image

RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    """A tiny ResNet with random weights, as a local folder."""
    from transformers import ResNetConfig, ResNetModel

    folder = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    ResNetModel(
        ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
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


def test_resnet_50_gives_what_transformers_gives(shared):
    from transformers import AutoModel
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    name, paths = "microsoft/resnet-50", sorted(shared.glob("cub/images/002*/*"))[:3]
    pixels = AutoImageProcessor.from_pretrained(name)(
        [*map(Image.open, paths)], return_tensors="pt"
    )
    with torch.no_grad():
        expected = AutoModel.from_pretrained(name)(**pixels).pooler_output.flatten(1)
    np.testing.assert_allclose(ImageEncoder(name, "main")(np.array(paths)), expected, atol=1e-3)
