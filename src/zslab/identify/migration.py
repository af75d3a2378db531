"""A saved model of format 1 as an identifier of today."""

from contextlib import suppress
from dataclasses import replace

from platformdirs import user_cache_path

from zslab.embed.base import Features
from zslab.identify import folder
from zslab.identify.fitting import fit_reads, fit_vectors
from zslab.identify.format_1 import Format1Model
from zslab.identify.identifier import Identifier
from zslab.models.hybrid.model import Hybrid
from zslab.runtime.code import code_digest
from zslab.runtime.digest import digest
from zslab.runtime.errors import UserError


def migrated(old: Format1Model) -> Identifier:
    """Fit to the old model's references. The result is cached, and its own folder is left as is."""
    cache = user_cache_path("zslab") / "migrated"
    cached = cache / digest(old.checksum, code_digest(__name__))
    with suppress(UserError):
        return folder.load(cached)
    if old.preparation is None:
        identifier = fit_reads(old.library, Hybrid.checked(old.settings), seed=0)
    else:
        identifier = replace(
            fit_vectors(
                old.library, Hybrid.checked(old.settings | {"embedder": Features()}), seed=0
            ),
            width=old.width,
            image_encoder=old.image_encoder,
            preparation=old.preparation,
        )
    identifier = replace(identifier, report=replace(identifier.report, records=old.records))
    with suppress(OSError, UserError):  # Without a cache, the next load fits it again.
        cache.mkdir(0o700, parents=True, exist_ok=True)
        identifier.save(cached)
    return identifier
