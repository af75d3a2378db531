"""`zslab fit`: from a library file to an identifier."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from zslab.data.library import SPECIES, Library, read_library
from zslab.data.sources.features import FeatureFile
from zslab.data.sources.images import Images
from zslab.embed.barcodes.screen import REASON, is_foreign
from zslab.embed.base import Features
from zslab.embed.images import Backbone
from zslab.identify.audit import audit, barcode_gap, expected_accuracy
from zslab.identify.coding import open_frame
from zslab.identify.identifier import Identifier
from zslab.identify.report import QUESTIONS, Report
from zslab.models.bayesian.prior import FOR_VECTORS
from zslab.models.hybrid.engine import Engine
from zslab.models.hybrid.episodes import Episodes
from zslab.models.hybrid.model import Hybrid
from zslab.models.hybrid.reference import Builder, ReadReference
from zslab.runtime.arrays import texts
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError

_LEAST_BASES = 60  # of a query, unless the library's own reads are about as short


def fit(
    library: str | PathLike[str],
    *,
    taxonomy: str | PathLike[str] | None = None,
    marker: str | None = None,
    backbone: str | None = None,
    novel_share: float | None = None,
    seed: int = 0,
    model: Hybrid | None = None,
) -> Identifier:
    """Fit a model to a reference library, so that it can name queries.

    Its confidence is first tuned on records that are held out of the library. The model then
    keeps every record.

    Parameters
    ----------
    library : path
        A file of barcodes, a features .npz, or a folder of images; with `backbone`, also a table
        of images.
    taxonomy : path, optional
        The table of lineages that goes with a FASTA file, as in QIIME 2.
    marker : str, optional
        Which of several markers to keep. By default it is the commonest.
    backbone : str, optional
        The network that reads the images: a Hugging Face name, or a folder.
    novel_share : float, optional
        The share of queries that are expected to be new, 0.4 by default.
    seed : int
        Seeds the choice of the records that are held out for tuning.
    model : Hybrid, optional
        Other settings, such as an embedder of your own.

    Returns
    -------
    Identifier
        The fitted model. Its `report` says what was set aside, and what accuracy to expect.

    Examples
    --------
    >>> import random, zslab
    >>> first, second = ("".join(random.Random(n).choices("ACGT", k=60)) for n in (1, 2))
    >>> with open("library.fasta", "w") as file:
    ...     print(f">a Aus unus\\n{first * 2}\\n>b Bus duo\\n{first}{second}", file=file)
    >>> zslab.fit("library.fasta").identify({"query": first * 2})[0].species
    'Aus unus'
    """
    path = Path(library)
    is_images = (
        bool(backbone) or path.is_dir() or bool(model and isinstance(model.embedder, Backbone))
    )
    is_features = path.suffix.lower() == ".npz"
    settings = dict(model) if model else FOR_VECTORS if is_images or is_features else {}
    model = Hybrid.checked(settings | ({} if novel_share is None else {"novel_share": novel_share}))
    if not path.exists():
        raise UserError(f"{path}: there is no such file or folder.")
    if seed < 0:
        raise UserError(f"The seed must be 0 or more, not {seed}.")
    if (taxonomy or marker) and (is_images or is_features):
        raise UserError(f"{path} holds no barcodes, so it takes no taxonomy file and no marker.")
    if model.embedder and (model.embedder.view == "barcodes") == (is_images or is_features):
        raise UserError(f"Those settings embed {model.embedder.view}, which {path} does not hold.")
    if is_images:
        return _fit_images(Library.of(Images(path=path).load(Cache())), model, backbone, seed)
    if is_features:
        return fit_vectors(Library.of(FeatureFile(path=path).load(Cache())), model, seed)
    records = read_library(path, Path(taxonomy) if taxonomy else None, marker)
    if (foreign := is_foreign(records.views["barcodes"])).all():
        raise UserError(
            f"No read of {path} has enough known bases. Is their column named sequence?"
        )
    return fit_reads(records.without(foreign, REASON), model, seed)


def fit_reads(library: Library, model: Hybrid, seed: int) -> Identifier:
    builder = model.for_reads(library.views["barcodes"], library.taxa, Context(seed))
    if model.embedder and builder.window is None:
        raise UserError(
            "These reads share no window, so an embedder and BZSL's settings would have no "
            "effect. Fit without them: leave out --from-run, or `model`."
        )
    identifier, episodes = _fit(library, builder, model)
    reference, furthest = identifier.engine.reference, identifier.engine.calibrator.furthest
    assert isinstance(reference, ReadReference)
    found, is_suspect = audit(library, builder.records, reference, furthest)
    lengths = np.diff(reference.index.references.starts)
    return replace(
        identifier,
        is_suspect=is_suspect,
        report=replace(
            identifier.report,
            sites=len(reference.window) if reference.window else None,
            audit=found,
        ),
        least_bases=min(_LEAST_BASES, int(0.75 * np.quantile(lengths, 0.05))),
        frame=open_frame(builder.sites) if reference.window else None,
        gap=barcode_gap(episodes),
    )


def fit_vectors(library: Library, model: Hybrid, seed: int) -> Identifier:
    vectors = library.views[model.embedder.view if model.embedder else "features"]
    identifier, _ = _fit(library, model.for_vectors(vectors, library.taxa, Context(seed)), model)
    return replace(identifier, width=vectors.shape[1])


def _fit_images(library: Library, model: Hybrid, backbone: str | None, seed: int) -> Identifier:
    chosen = model.embedder if isinstance(model.embedder, Backbone) else Backbone(pca=500)
    encoder = chosen.model_copy(update={"backbone": backbone or chosen.backbone}).image_encoder(
        Context()
    )
    if model.embedder is None or isinstance(model.embedder, Backbone):
        reduced = Features(standardise=True, unit=chosen.unit, pca=chosen.pca)
        model = model.model_copy(update={"embedder": reduced})
    library = replace(library, views={"features": encoder(library.views["images"])})
    return replace(fit_vectors(library, model, seed), image_encoder=encoder)


def _fit(library: Library, builder: Builder, model: Hybrid) -> tuple[Identifier, Episodes | None]:
    engine, episodes = Engine.fit(builder)
    counts = (len(np.setdiff1d(column, -1)) for column in library.taxa.T)
    report = Report(
        len(library),
        dict(zip(("species", "genera", "families"), counts, strict=False)),
        int((library.taxa[:, SPECIES] < 0).sum()),
        None,
        library.set_aside,
        expected_accuracy(episodes, engine.reference, model.novel_share) if episodes else {},
        tuple(text for name, text in QUESTIONS.items() if name not in engine.calibrator.logits),
        model.novel_share,
        None,
        texts(map(str, library.labels.flat)).reshape(-1, 4),
    )
    ids, is_suspect = library.ids[builder.records.rows], np.zeros(len(builder.records.rows), bool)
    return Identifier(engine, ids, library.names, is_suspect, report), episodes
