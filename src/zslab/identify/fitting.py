"""`zslab fit`: from a library file to an identifier."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from zslab.data.library import SPECIES, Library, read_library
from zslab.data.sources.features import FeatureFile
from zslab.data.sources.images import Images
from zslab.embed.barcodes.alignment import Window
from zslab.embed.barcodes.bases import MISSING
from zslab.embed.barcodes.screen import REASON
from zslab.embed.barcodes.window import find_window
from zslab.embed.base import Features
from zslab.embed.images import Backbone, ImageEncoder
from zslab.identify.audit import audit, barcode_gap, expected_accuracy
from zslab.identify.coding import reading_frame
from zslab.identify.identifier import Identifier, least_sites
from zslab.identify.report import Report
from zslab.models.bayesian.prior import FOR_VECTORS
from zslab.models.hybrid.model import Hybrid
from zslab.runtime.arrays import Array
from zslab.runtime.cache import Cache
from zslab.runtime.context import Context
from zslab.runtime.errors import UserError

_QUESTIONS = {
    "known": "known or new species",
    "group": "which genus",
    "genus": "known or new genus",
}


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
    """Tune on records held out of a library, then refit on all of it.

    Parameters
    ----------
    library : path
        A file of barcodes, a features .npz, or a folder of images; with `backbone`, also a table
        of images.
    taxonomy : path, optional
        QIIME 2's second file.
    marker : str, optional
        Which of several markers to keep. By default it is the commonest.
    backbone : str, optional
        The network that reads the images: a Hugging Face name, or a folder.
    novel_share : float, optional
        The share of queries that are expected to be new, 0.4 by default.
    seed : int
        Of the records that are held out for tuning.
    model : Hybrid, optional
        Other settings, such as an embedder of your own.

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
    reader: Window | ImageEncoder | None = None
    items: Array
    if is_images:
        chosen = model.embedder if isinstance(model.embedder, Backbone) else Backbone(pca=500)
        chosen = chosen.model_copy(update={"backbone": backbone or chosen.backbone})
        records = Library.of(Images(path=path).load(Cache()))
        reader = chosen.image_encoder(Context())
        if model.embedder is None or isinstance(model.embedder, Backbone):
            reduced = Features(standardise=True, unit=chosen.unit, pca=chosen.pca)
            model = model.model_copy(update={"embedder": reduced})
        items = reader(records.views["images"])
    elif is_features:
        records = Library.of(FeatureFile(path=path).load(Cache()))
        items = records.views["features"]
    else:
        records = read_library(path, Path(taxonomy) if taxonomy else None, marker)
        reader, records, items = _aligned(records, path)
    records = replace(records, taxa=records.taxa[:, :4], names=records.names[:4])
    is_barcodes = isinstance(reader, Window)
    if model.embedder and (model.embedder.view == "barcodes") != is_barcodes:
        raise UserError(f"Those settings embed {model.embedder.view}, which {path} does not hold.")

    fitted, episodes = model.fit_items(items, records.taxa, Context(seed))
    counts = (len(np.setdiff1d(column, -1)) for column in records.taxa.T)
    report = Report(
        len(records),
        dict(zip(("species", "genera", "families"), counts, strict=False)),
        int((records.taxa[:, SPECIES] < 0).sum()),
        items.shape[1] if is_barcodes else None,
        records.set_aside,
        expected_accuracy(episodes, fitted.units, model.novel_share) if episodes else {},
        tuple(text for name, text in _QUESTIONS.items() if name not in fitted.judge.weights),
        model.novel_share,
        audit(records, items, fitted) if is_barcodes else None,
    )
    frame = reading_frame(items) if is_barcodes else None
    gap = barcode_gap(episodes)
    return Identifier(
        reader, items.shape[1], fitted, records.ids, records.names, frame, gap, report
    )


def _aligned(records: Library, path: Path) -> tuple[Window, Library, Array]:
    window = find_window(records.views["barcodes"])
    sites = window.align(records.views["barcodes"]).sites
    unusable = (sites < MISSING).sum(axis=1) < least_sites(window)
    if unusable.all():
        raise UserError(f"The reads of {path} have no stretch in common. Are they of one marker?")
    return window, records.without(unusable, REASON), sites[~unusable]
