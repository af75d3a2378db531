"""`dataset.attributes`: a file of attributes or sentences, or the classes' names."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

from tests.support import RIDGE, SMALL_DATA, write, write_features, write_library
from zslab import UserError
from zslab.embed import text
from zslab.experiment.config.plan import plan
from zslab.experiment.workspace import Workspace
from zslab.runtime.arrays import texts

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "red", "blue", "wren", "jay", "small"]


@pytest.fixture
def tiny():
    """Save a small encoder in ./tiny, and return the vector of one sentence, with no padding."""
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 16}
    config = hf.BertConfig(vocab_size=11, num_hidden_layers=1, num_attention_heads=1, **sizes)
    network = hf.BertModel(config, add_pooling_layer=False).eval()
    network.save_pretrained("tiny")
    write("tiny/vocab.txt", "\n".join(WORDS))
    tokenizer = hf.BertTokenizer.from_pretrained("tiny", model_max_length=16, do_lower_case=True)
    tokenizer.save_pretrained("tiny")

    def vector(sentence):
        ids = [WORDS.index(word) for word in ["[CLS]", *sentence.split(), "[SEP]"]]
        mean = network(torch.tensor([ids])).last_hidden_state[0].mean(0).detach().numpy()
        return mean / np.linalg.norm(mean)

    return vector


@pytest.fixture
def birds():
    np.savez("birds.npz", features=np.eye(2), labels=[0, 1], classes=["01.Red_Wren", "blue+jay"])
    return "dataset=features", "dataset.path=birds.npz"


def classes_of(*overrides):
    return Workspace().dataset(plan(list(overrides)).jobs[0]).classes


def test_a_file_replaces_the_attributes_of_any_dataset(small):
    values = np.arange(96.0).reshape(48, 2)
    rows = [f"{name},{a},{b}" for name, (a, b) in zip(small.classes.names, values, strict=True)]
    write("own.csv", "\n".join(["class,size,text", *reversed(rows)]))
    expected = dict(zip(small.classes.names, values.tolist(), strict=True))
    for data in (
        SMALL_DATA,
        ["dataset=features", f"dataset.path={write_features(small)}"],
        ["dataset=barcodes", f"dataset.path={write_library(small)}"],
    ):
        classes = classes_of(*data, "dataset.attributes=own.csv")
        assert classes.attributes.tolist() == [expected[name] for name in classes.names]
        assert len(classes.genera) == 12


def test_a_class_is_the_mean_of_its_sentences(tiny, birds):
    lines = ["class,description", "Blue jay,blue", 'red wren,"small\nred wren"', "Red wren,red"]
    write("said.csv", "\n".join([*lines, "crow,not in the data"]))
    classes = classes_of(*birds, "dataset.attributes=said.csv", "dataset.text_encoder=tiny")
    expected = [(tiny("small red wren") + tiny("red")) / 2, tiny("blue")]
    np.testing.assert_allclose(classes.attributes, expected, atol=1e-5)


def test_names_are_read_as_words_and_encoded_once(tiny, birds, monkeypatch):
    words = (*birds, "dataset.attributes=names", "dataset.text_encoder=tiny")
    expected = [tiny("red wren"), tiny("blue jay")]
    np.testing.assert_allclose(classes_of(*words).attributes, expected, atol=1e-5)
    monkeypatch.delattr(text, "_load")
    np.testing.assert_allclose(classes_of(*words).attributes, expected, atol=1e-5)


def test_a_long_text_is_cut(tiny):
    [vector] = text.encode("tiny", texts(["red " * 99]))
    np.testing.assert_allclose(vector, tiny("red " * 14), atol=1e-5)


def test_a_checkpoint_that_lacks_a_part_is_refused(tiny):
    weights = load_file("tiny/model.safetensors")
    del weights["embeddings.word_embeddings.weight"]
    save_file(weights, "tiny/model.safetensors", {"format": "pt"})
    with pytest.raises(UserError, match=r"lacks embeddings\.word_embeddings"):
        text.encode("tiny", texts(["red"]))
    for name in ("vocab.txt", "tokenizer.json", "tokenizer_config.json"):
        Path("tiny", name).unlink(missing_ok=True)
    with pytest.raises(UserError, match="tokenizer"):
        text.encode("tiny", texts(["red"]))
    with pytest.raises(UserError, match="Cannot load the text encoder"):
        text.encode(str(Path.cwd()), texts(["red"]))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("class,description\nred wren,red", r"no row for blue\+jay"),
        ("class,description\nred wren,red\nblue jay,", "line 3: this class has no sentence"),
        ("red wren,red\nblue jay,blue", "`class` and `description`"),
    ],
)
def test_a_table_s_mistakes_are_named(birds, table, message):
    with pytest.raises(UserError, match=message):
        classes_of(*birds, f"dataset.attributes={write('said.csv', table)}")


def test_a_description_that_nothing_would_read_is_refused(zslab, small):
    own = f"dataset.attributes={write_features(small)}"
    assert "no such file" in zslab.fails("run", *RIDGE, "dataset.attributes=absent.csv")
    assert "no text to encode" in zslab.fails("run", *RIDGE, own, "dataset.text_encoder=x")
    assert "side= describes" in zslab.fails("run", *RIDGE, own, "side=sites")
    assert "it needs protocol=conventional" in zslab.fails("run", *SMALL_DATA, own)


def test_the_usual_encoder_puts_like_birds_together():
    try:
        vectors = text.encode(text.USUAL_ENCODER, texts(["Herring Gull", "seagull", "woodpecker"]))
    except UserError as error:
        if "Cannot load" not in str(error):
            raise
        pytest.skip("Hugging Face cannot be reached")
    assert vectors.shape == (3, 384)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]
