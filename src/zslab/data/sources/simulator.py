"""The built-in data: barcodes, features and attributes evolved down one random taxonomy."""

from numbers import Number
from typing import Annotated, Self

import numpy as np
from pydantic import Discriminator, Field, NonNegativeInt, PositiveInt, Tag, model_validator

from zslab.data.dataset import Classes, Dataset
from zslab.data.sources.described import DescribedSource, Description
from zslab.runtime.arrays import Floats, Indices, texts
from zslab.runtime.cache import Cache

_BASES = np.frombuffer(b"ACGT", np.uint8)
_COMPOSITION = (0.31, 0.15, 0.14, 0.40)  # AT-rich, like insects' COI
_CODON_RATES = (0.6, 0.15, 2.25)  # third positions change most
_GENERA_PER_FAMILY = 6
_TRAITS = 24  # hidden traits, of which features and attributes are both noisy images
_ATTRIBUTES = 40

_CountOrDescription = Annotated[
    Annotated[PositiveInt, Tag("count")] | Annotated[Description, Tag("description")],
    Discriminator(lambda value: "count" if isinstance(value, Number) else "description"),
]


class Simulated(DescribedSource):
    """The built-in data, with a `barcodes` and a `features` view: `dataset=simulated`.

    Barcodes and hidden traits evolve down one random taxonomy. Features and class attributes are
    both noisy functions of the traits. As in a real library, species are of uneven size, reads
    repeat, some reads are partial, and sister species can be close.

    Parameters
    ----------
    seed : int, default=0
        The same seed and settings give the same data.
    genera : int, default=40
        The number of genera. Each has a species, so it may not exceed `species`.
    species : int, default=160
        The number of species.
    specimens : float, default=16
        The mean number of specimens of a species.
    length : int, default=400
        The number of bases in a whole barcode, at least 60.
    features : int, default=128
        The number of dimensions of the `features` view.
    attributes : int, path or "names", default=40
        The number of attributes of each class, or what replaces them.
    text_encoder : str, optional
        See `zslab.data.sources.described.DescribedSource`.

    Examples
    --------
    >>> from zslab.data.sources.simulator import Simulated
    >>> from zslab.runtime.cache import Cache
    >>> dataset = Simulated(genera=3, species=9, attributes=5).load(Cache())
    >>> sorted(dataset.views), dataset.classes.attributes.shape
    (['barcodes', 'features'], (9, 5))
    """

    seed: NonNegativeInt = 0
    genera: PositiveInt = 40
    species: PositiveInt = 160
    specimens: float = Field(16, ge=1)
    length: int = Field(400, ge=60)
    features: PositiveInt = 128
    attributes: _CountOrDescription = _ATTRIBUTES  # type: ignore[assignment]

    @model_validator(mode="after")
    def _no_empty_genus(self) -> Self:
        if self.genera > self.species:
            raise ValueError(
                f"{self.species} species cannot fill {self.genera} genera. "
                "Lower dataset.genera, or raise dataset.species"
            )
        return self

    @property
    def name(self) -> str:
        return "simulated"

    @property
    def simulated(self) -> bool:
        return True

    def load(self, cache: Cache) -> Dataset:
        random = np.random.default_rng(self.seed)
        genera = self.genera
        popularity = random.dirichlet(np.ones(genera))
        extra = random.choice(genera, self.species - genera, p=popularity)
        genus = np.sort(np.concatenate([np.arange(genera), extra]))
        sizes = random.lognormal(np.log(self.specimens) - 0.32, 0.8, self.species)
        labels = np.repeat(np.arange(self.species), np.maximum(1, sizes.round().astype(int)))

        traits = self._traits(random, genus)
        count = self.attributes if isinstance(self.attributes, int) else _ATTRIBUTES
        attributes = traits @ random.normal(size=(_TRAITS, count)) / np.sqrt(_TRAITS)
        attributes += random.normal(0, 0.5, attributes.shape)
        genus_names = texts(f"Simulagenus{g:04d}" for g in range(genera))
        names = texts(f"{genus_names[g]} species{c:05d}" for c, g in enumerate(genus))
        classes = self.described(Classes(names, genus, genus_names, np.logaddexp(0, attributes)))
        views = {
            "barcodes": self._barcodes(random, genus, labels),
            "features": self._features(random, traits, labels),
        }
        return Dataset(texts(f"SIM{row:07d}" for row in range(len(labels))), labels, classes, views)

    @property
    def _is_described(self) -> bool:
        return not isinstance(self.attributes, int)

    def _barcodes(self, random: np.random.Generator, genus: Indices, labels: Indices) -> Indices:
        rates = np.resize(_CODON_RATES, self.length) * random.gamma(1.0, 1.0, self.length)

        def evolve(parents: Indices, mean_distance: float, evenness: float) -> Indices:
            distance = random.gamma(evenness, mean_distance / evenness, (len(parents), 1))
            hit = random.random(parents.shape, np.float32) < -np.expm1(-distance * rates)
            children = parents.copy()
            children[hit] = random.choice(_BASES, hit.sum(), p=_COMPOSITION)
            return children

        family = np.arange(genus.max() + 1) // _GENERA_PER_FAMILY
        root = random.choice(_BASES, self.length, p=_COMPOSITION)
        families = evolve(np.tile(root, (int(family.max()) + 1, 1)), 0.10, 8)
        species = evolve(evolve(families[family], 0.05, 3)[genus], 0.06, 2)
        # Specimens share a few haplotypes of their species, so reads repeat.
        haplotype = np.minimum(random.geometric(0.25, len(labels)), 12)
        drawn, which = np.unique(np.stack([labels, haplotype]), axis=1, return_inverse=True)
        reads = evolve(species[drawn[0]], 0.012, 1)[which]
        partial = random.random((len(labels), 1)) < 0.15
        trims = random.integers(0, self.length // 5, (len(labels), 2)) * partial
        return texts(
            read[start : self.length - end].tobytes().decode()
            for read, (start, end) in zip(reads, trims, strict=True)
        )

    @staticmethod
    def _traits(random: np.random.Generator, genus: Indices) -> Floats:
        of_genera = random.normal(0, 0.8, (genus.max() + 1, _TRAITS))
        return of_genera[genus] + random.normal(0, 0.6, (len(genus), _TRAITS))

    def _features(self, random: np.random.Generator, traits: Floats, labels: Indices) -> Floats:
        """Non-negative like a network's activations, with a pose that no class owns."""
        looks = traits[labels] + random.normal(0, 0.7, (len(labels), _TRAITS))
        pose = random.normal(0, 1.5, (len(labels), 8))
        hidden = np.hstack([looks, pose]).astype(np.float32)
        mixing = random.normal(0, _TRAITS**-0.5, (hidden.shape[1], self.features))
        noise = random.standard_normal((len(labels), self.features), np.float32)
        return np.maximum(0, hidden @ mixing.astype(np.float32) + 0.5 * noise + 0.5)
