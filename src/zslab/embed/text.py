"""Class attributes from sentences, through a pretrained text encoder. Needs the `text` extra."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from zslab.data.dataset import Dataset
from zslab.embed import checkpoints
from zslab.runtime.arrays import Array, Floats, chunks, class_means, texts, unit_rows
from zslab.runtime.cache import Cache
from zslab.runtime.errors import UserError, first_few
from zslab.runtime.parallel import progress

USUAL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH_SIZE = 32
_MOST_TOKENS = 512
_REMEDY = f"Set dataset.text_encoder to a folder or a Hugging Face name, such as {USUAL_ENCODER}."


def with_encoded_sentences(dataset: Dataset, encoder: str | None, cache: Cache) -> Dataset:
    """The dataset, with the mean vector of each class's sentences for its attributes."""
    if dataset.classes.sentences is None:
        return dataset
    of_class = [text.split("\n") for text in dataset.classes.sentences]
    owners = np.repeat(np.arange(len(of_class)), [len(own) for own in of_class])
    sentences = texts(sentence for own in of_class for sentence in own)
    name = checkpoints.located(encoder or USUAL_ENCODER)
    key = checkpoints.files_of(name) or name
    vectors = cache.fetch_rows(key, sentences, partial(encode, name))
    attributes = class_means(vectors, owners).astype(np.float32)
    return replace(dataset, classes=replace(dataset.classes, attributes=attributes))


def encode(encoder: str, sentences: Array) -> Floats:
    """Each sentence's mean over its tokens' last hidden states, of unit length (Sentence-BERT)."""
    import torch

    tokenizer, network, missing = _load(encoder)
    most = min(tokenizer.model_max_length, _MOST_TOKENS)

    @torch.inference_mode()
    def summed(batch: list[str]) -> Floats:
        tokens = tokenizer(
            batch, padding=True, truncation=True, max_length=most, return_tensors="pt"
        )
        states = network(**tokens).last_hidden_state
        return (states * tokens["attention_mask"][..., None]).sum(1).numpy()

    batches = progress(chunks(len(sentences), _BATCH_SIZE), "sentences")
    try:
        sums = np.concatenate([summed(list(sentences[batch])) for batch in batches])
    except (ValueError, TypeError, AttributeError, IndexError, RuntimeError) as error:
        reason = checkpoints.first_line(error)
        raise UserError(f"{encoder} cannot turn text into a vector ({reason}). {_REMEDY}") from None
    if not np.isfinite(sums).all():
        fault = f"lacks {first_few(missing, 3)}" if missing else "gives NaN or infinite vectors"
        raise UserError(f"The checkpoint of {encoder} {fault}. {_REMEDY}")
    return unit_rows(sums)


def _load(encoder: str) -> tuple[Any, Any, list[str]]:
    """The tokenizer, the network, and the names of the weights that it lacks."""
    checkpoints.require_transformers("Sentences and class names", "text")
    transformers, options = checkpoints.quiet_transformers(), {"trust_remote_code": False}
    try:
        network, missing = checkpoints.read_network(transformers.AutoModel, encoder, **options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, **options)
    except Exception as error:  # the hub, safetensors and transformers each have their own kinds
        reason = checkpoints.first_line(error)
        raise UserError(f"Cannot load the text encoder {encoder} ({reason}). {_REMEDY}") from None
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # transformers makes up an empty one.
        raise UserError(f"The checkpoint of {encoder} has no tokenizer. {_REMEDY}")
    return tokenizer, network, missing
