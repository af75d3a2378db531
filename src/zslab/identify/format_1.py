"""Reading saved models of format 1, which zslab 0.1 and 0.2 wrote.

Format 1 is one .npz of numbered arrays, with a tree that names the classes and fields of that
time. Its references and names are taken out of it, and today's engine is fitted to them.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zslab.data.library import RANKS, Library
from zslab.embed.barcodes.bases import MISSING, as_reads
from zslab.embed.base import Embedding, Unchanged
from zslab.embed.images import ImageEncoder
from zslab.embed.pca import Projection
from zslab.runtime.arrays import Array, texts
from zslab.runtime.files import sha256

REPORTS = ("report.txt", "set_aside.tsv", "indistinguishable.tsv", "mislabelled.tsv")


@dataclass(frozen=True)
class Format1Model:
    """What a model of format 1 knew of its library."""

    checksum: str
    library: Library  # of "barcodes" as they lay on its window, or of embedded "features"
    records: int  # that it was fitted to
    settings: dict[str, Any]  # of `Hybrid`
    width: int
    image_encoder: ImageEncoder | None
    preparation: Embedding | None  # from a query's features to those of `library`


def arrays_file(manifest: Mapping[str, Any]) -> str:
    return f"arrays-{''.join(filter(str.isalnum, str(manifest.get('sha256'))))[:12]}.npz"


def read(folder: Path, manifest: Mapping[str, Any]) -> Format1Model:
    if sha256(folder / arrays_file(manifest)) != manifest["sha256"]:
        raise ValueError("the checksum differs")
    with np.load(folder / arrays_file(manifest), allow_pickle=False) as arrays:
        model = _plain(json.loads(arrays["layout"].tobytes()), arrays)
    reference, report, reader = model["fitted"]["reference"], model["report"], model["reader"] or {}
    index, image_encoder, preparation = reference["index"], None, None
    if "packed" in index:
        view, items = "barcodes", as_reads(_unpacked(index["packed"])[:, : model["width"]])
        unit = np.repeat(index["unit"], np.diff(index["starts"]))
    else:
        view, items, unit = "features", index["vectors"], index["unit"]
        projection = reference["projection"] and Projection(**reference["projection"])
        preparation = Embedding(
            Embedding(Unchanged(), None, reference["unit"], projection), normalise=True
        )
    if "backbone" in reader:
        image_encoder = ImageEncoder(reader["backbone"], reader["revision"], needs_pooler=True)

    # A read that several specimens had was stored once, under the first one's id.
    rows = np.repeat(np.arange(len(items)), reference["copies"][index["rows"]])
    taxa = model["fitted"]["units"]["taxa"][reference["units"][unit]]
    lacking = len(RANKS) - taxa.shape[1]
    library = Library(
        model["ids"][reference["rows"][index["rows"]]][rows],
        {view: items[rows]},
        np.pad(taxa, ((0, 0), (0, lacking)), constant_values=-1)[rows],
        (*model["names"], *[texts(())] * lacking),
        report["set_aside"],
    )
    settings = reference["prior"] | {
        "shrinkage": reference["statistics"]["shrinkage"],
        "novel_share": report["novel_share"],
    }
    parts = (model["width"], image_encoder, preparation)
    return Format1Model(manifest["sha256"], library, report["records"], settings, *parts)


def _plain(node: Any, arrays: Mapping[str, Array]) -> Any:
    """The tree as dicts and arrays. Ragged arrays, which BZSL's statistics had, are skipped."""
    match node:
        case {"fields": children}:
            return {name: _plain(child, arrays) for name, child in children.items()}
        case {"items": items}:
            return [_plain(item, arrays) for item in items]
        case {"texts": name, "shape": shape}:
            return texts(json.loads(arrays[name].tobytes())).reshape(shape)
        case {"array": name}:
            return arrays[name]
    return node


def _unpacked(packed: Array) -> Array:
    """From (3, reads, words) of each site's low bit, its high bit, and whether it is known."""
    low, high, known = np.unpackbits(np.ascontiguousarray(packed).view(np.uint8), axis=2)
    return np.where(known, low + 2 * high, MISSING).astype(np.uint8)
