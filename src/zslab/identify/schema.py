"""Format 2 of saved models: the name under which each part and each of its fields is stored.

The stored names never change. When a class moves or a field is renamed, only this table follows.
A new part, or a new field with a default, needs no new format.
"""

from collections.abc import Mapping
from typing import Any

from zslab.runtime.errors import UserError
from zslab.runtime.settings import Settings
from zslab.runtime.storage import Naming, Storable, import_class

# Each part's class within zslab, and its fields. "stored=attribute" is one whose names differ.
PARTS = {
    # What a model is, as a whole.
    "identifier": (
        "identify.identifier:Identifier",
        "engine ids names is_suspect report least_bases frame gap width image_encoder preparation",
    ),
    "open_frame": ("identify.coding:OpenFrame", "frame first last"),
    "predictor": ("identify.predictor:Predictor", "views transform classifier answers by_scores"),
    "report": (
        "identify.report:Report",
        "records taxa unnamed sites set_aside accuracy untuned novel_share audit labels",
    ),
    "audit": ("identify.audit:Audit", "twins suspects"),
    # Embedders.
    "view_transform": ("embed.base:ViewTransform", "view embedding"),
    "fused_transform": ("embed.fusion:FusedTransform", "first second joining projections"),
    "embedding": ("embed.base:Embedding", "encoder standardiser normalise projection"),
    "standardiser": ("embed.standardise:Standardiser", "columns mean scale"),
    "projection": ("embed.pca:Projection", "mean axes"),
    "unchanged": ("embed.base:Unchanged", ""),
    "window": ("embed.barcodes.alignment:Window", "scores seeds"),
    "aligning": ("embed.barcodes.base:Aligning", "window of_sites"),
    "spelling": ("embed.barcodes.base:Spelling", "of_reads"),
    "site_encoder": ("embed.barcodes.sites:SiteEncoder", "points"),
    "kmer_encoder": ("embed.barcodes.kmer:KmerEncoder", "k window"),
    "cnn_encoder": ("embed.barcodes.cnn:CnnEncoder", "weights"),
    "image_encoder": ("embed.images:ImageEncoder", "backbone revision batch_size needs_pooler"),
    # Classifiers.
    "penalised": ("models.tuning:Penalised", "classifier is_seen penalty"),
    "bzsl": (
        "models.bayesian.model:BayesianClassifier",
        "statistics columns prior local_prior precision",
    ),
    "late_fusion": ("models.bayesian.model:SummedClassifier", "parts"),
    "statistics": (
        "models.bayesian.statistics:Statistics",
        "origin whitener log_det_w shrinkage counts means scatters members pooled",
    ),
    "scatters": ("models.bayesian.statistics:Scatters", "eigenvalues directions mixers"),
    "nearest_centre": ("models.centres.space:NearestCentre", "space centres chosen"),
    "ridge": ("models.centres.ridge:RidgeClassifier", "space mapping points strength"),
    "space": ("models.centres.space:Space", "whitener origin damping"),
    "top_hit": ("models.baselines:TopHitClassifier", "genus cutoff index"),
    "consensus": ("models.baselines:ConsensusClassifier", "genus cutoff window references"),
    "references": ("embed.barcodes.identity:References", "sites"),
    "module": ("training.model:ModuleClassifier", "model outline weights seed"),
    "outline": (
        "training.model:TaskOutline",
        "width seen_attributes candidate_attributes seen_columns",
    ),
    "linear": ("models.bilinear.base:LinearClassifier", "weights chosen"),
    # The hybrid model.
    "hybrid": (
        "models.hybrid.model:HybridClassifier",
        "engine view candidates classes novel_share",
    ),
    "engine": ("models.hybrid.engine:Engine", "reference calibrator"),
    "calibrator": ("models.hybrid.calibrator:Calibrator", "logits furthest furthest_known lapse"),
    "logit": ("models.hybrid.conditional_logit:Logit", "linear hidden bias output ranges"),
    "read_reference": (
        "models.hybrid.reference:ReadReference",
        "taxa otu copies densities index window substitution",
    ),
    "vector_reference": (
        "models.hybrid.reference:VectorReference",
        "taxa otu copies densities index",
    ),
    "densities": ("models.hybrid.densities:Densities", "embedding statistics prior otus genera"),
    "substitution": (
        "models.hybrid.substitution:Substitution",
        "consensus members starts change background crowding",
    ),
    "vector_index": ("models.hybrid.vector_index:VectorIndex", "vectors otu taxa"),
    "read_index": (
        "embed.barcodes.index:ReadIndex",
        "references otu_starts taxa sketches hashes by_hash k sampling word_starts postings sizes",
    ),
    "reads": ("embed.barcodes.bases:Reads", "bases starts"),
    # A user's code that is fitted again when it is loaded, and what that takes.
    "refitted_encoder": ("embed.base:RefittedEncoder", "embedder train context expected"),
    "refitted_classifier": ("models.refitted:RefittedClassifier", "model task context expected"),
    "task": ("data.task:Task", "train queries candidates protocol unrelated"),
    "dataset": ("data.dataset:Dataset", "ids labels classes views holdouts"),
    "classes": ("data.dataset:Classes", "names genus genera attributes sentences"),
    "holdout": ("data.dataset:Holdout", "unseen asked"),
    "context": ("runtime.replay:SavedContext", "seed threads trainer"),
}
_PART_OF_CLASS = {f"zslab.{path}": part for part, (path, _) in PARTS.items()}


class Format2(Naming):
    """Only a user's own classes, and settings that configs name, go by their Python names."""

    def describe(self, value: object) -> tuple[dict[str, str], dict[str, Any]]:
        part = _PART_OF_CLASS.get(f"{type(value).__module__}:{type(value).__qualname__}")
        if part is None:
            return super().describe(value)
        return {"part": part}, {k: getattr(value, name) for k, name in attributes_of(part).items()}

    def resolve(self, node: Mapping[str, Any], state: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if "part" not in node:
            return super().resolve(node, state)
        if (part := node["part"]) not in PARTS:
            raise UserError(f"It holds a part, {part}, from a newer zslab. Upgrade zslab.")
        names = attributes_of(part)
        return import_class(f"zslab.{PARTS[part][0]}"), {names[k]: v for k, v in state.items()}

    def allows(self, kind: type) -> bool:
        return issubclass(kind, Storable | Settings)


def attributes_of(part: str) -> dict[str, str]:
    """The attribute that holds each stored field of a part."""
    return {word.split("=")[0]: word.split("=")[-1] for word in PARTS[part][1].split()}
