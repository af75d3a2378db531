"""The migration of saved models from format 1, which zslab 0.1 and 0.2 wrote.

Format 1 is one .npz of numbered arrays, with a tree that names the classes and fields of that
time. This rewrites the tree in format 2's names, and uses none of today's classes.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from zslab.runtime.arrays import Array
from zslab.runtime.files import sha256

REPORTS = ("report.txt", "set_aside.tsv", "indistinguishable.tsv", "mislabelled.tsv")

_PARTS = {
    "Identifier": "identifier",
    "Report": "report",
    "Audit": "audit",
    "Window": "window",
    "ImageEncoder": "image_encoder",
    "SiteEncoder": "site_encoder",
    "KmerEncoder": "kmer_encoder",
    "CnnEncoder": "cnn_encoder",
    "Projection": "projection",
    "Statistics": "statistics",
    "Scatters": "scatters",
    "References": "references",
    "Fitted": "fitted_library",
    "Units": "otus",
    "Judge": "calibrator",
    "Reference": "reference",
    "Index": "site_index",
    "VectorIndex": "vector_index",
    "Substitution": "substitution",
}
_FIELDS = {
    "units": "otus",
    "unit": "otu",
    "groups": "genera",
    "group": "genus",
    "group_of_unit": "genus_of_otu",
    "of_units": "of_otus",
    "of_groups": "of_genera",
    "judge": "calibrator",
}
# The weights of each question were one array: these terms, then each times log coverage.
_OF_A_RANK = "bias distance beyond_reach share lead best_species mixture size density"
_TERMS = {
    "unit": "distance gap copies specimens density",
    "group": "density best_species mixture crowding distance size",
    "known": "bias distance past_knot_1 past_knot_2 past_knot_3 exact rival close_rival spread "
    "specimens density",
    "genus": _OF_A_RANK,
    "family": _OF_A_RANK,
    "order": _OF_A_RANK,
}


def arrays_file(manifest: Mapping[str, Any]) -> str:
    return f"arrays-{''.join(filter(str.isalnum, str(manifest.get('sha256'))))[:12]}.npz"


def read(folder: Path, manifest: Mapping[str, Any]) -> tuple[Any, dict[str, Array]]:
    """The model's tree and arrays, as format 2 has them."""
    if sha256(folder / arrays_file(manifest)) != manifest["sha256"]:
        raise ValueError("the checksum differs")
    with np.load(folder / arrays_file(manifest), allow_pickle=False) as file:
        arrays = dict(file)
    return _migrated(json.loads(arrays["layout"].tobytes()), arrays), arrays


def _migrated(node: Any, arrays: dict[str, Array]) -> Any:
    match node:
        case {"kind": kind, "fields": children}:
            fields = {k: _migrated(v, arrays) for k, v in children.items() if k != "device"}
            if kind == "Reference":
                fields["embedding"] = _embedding(fields)
            if kind == "ImageEncoder":
                fields["needs_pooler"] = True
            if kind == "Judge":
                fields["weights"] = _named_weights(fields["weights"]["fields"], arrays)
            renamed = {_FIELDS.get(name, name): field for name, field in fields.items()}
            return {"part": _PARTS[kind], "fields": renamed}
        case {"fields": children}:
            return {"fields": {name: _migrated(child, arrays) for name, child in children.items()}}
        case {"ragged": name, "shapes": shapes}:
            arrays[f"{name}.shapes"] = np.array(shapes, np.int64)
            return {"ragged": name, "shapes": f"{name}.shapes"} if shapes else []
    return node


def _embedding(reference: dict[str, Any]) -> dict[str, Any]:
    """Take the three fields that made up a reference's embedding out of it."""
    fields = {
        "encoder": reference.pop("encoder") or {"part": "unchanged", "fields": {}},
        "standardiser": None,
        "normalise": reference.pop("unit"),
        "projection": reference.pop("projection"),
    }
    return {"part": "embedding", "fields": fields}


def _named_weights(questions: Mapping[str, Any], arrays: Mapping[str, Array]) -> dict[str, Any]:
    named = {}
    for question, node in questions.items():
        terms = _TERMS[question].split()
        names = [*terms, *(f"{term}_by_coverage" for term in terms)]
        named[question] = {"fields": dict(zip(names, arrays[node["array"]].tolist(), strict=True))}
    return {"fields": named}
