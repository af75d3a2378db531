"""An answer, in the words and columns of ANSWERS.tsv."""

from typing import NamedTuple

VERDICTS = (
    "known_species",
    "unresolved",
    "new_species",
    "new_genus",
    "outside_library",
    "no_match",
)
NOT_IN_QUERIES = "not_in_queries"  # in a table of taxa, the verdict of ASVs that have no answer
LINEAGE = ("kingdom", "phylum", "class", "order", "family", "genus", "species")
MIN_CONFIDENCE = 0.5  # from which a rank is named, unless the user says otherwise


class _Columns(NamedTuple):
    id: str
    verdict: str
    species: str = ""
    genus: str = ""
    family: str = ""
    order: str = ""
    confidence: float = 1.0
    likeliest_genus: str = ""
    alternatives: str = ""
    nearest_id: str = ""
    identity: float | None = None
    overlap: int | None = None
    note: str = ""
    kingdom: str = ""
    phylum: str = ""
    class_: str = ""
    kingdom_confidence: float | None = None
    phylum_confidence: float | None = None
    class_confidence: float | None = None
    order_confidence: float | None = None
    family_confidence: float | None = None
    genus_confidence: float | None = None
    species_confidence: float | None = None
    likeliest_species: str = ""
    nearest_species: str = ""


class Answer(_Columns):
    """What a fitted library says of one query: a row of ANSWERS.tsv, as a named tuple.

    docs/identify.md describes each column. The column `class` is the attribute `class_`, and has
    its own name in `pandas.DataFrame(answers)`. A rank that the library lacks has no confidence.
    """

    __slots__ = ()

    _fields = tuple(name.rstrip("_") for name in _Columns._fields)  # type: ignore[assignment]

    @property
    def lineage(self) -> tuple[str, ...]:
        """The seven ranks from kingdom to species, with "" where one is not named."""
        upper = (self.kingdom, self.phylum, self.class_)
        return (*upper, self.order, self.family, self.genus, self.species)

    def __getattr__(self, name: str) -> str:
        if name != "class":
            raise AttributeError(name)
        return self.class_
