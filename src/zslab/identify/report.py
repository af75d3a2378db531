"""What `fit` tells of a library."""

from dataclasses import dataclass

from zslab.data.library import describe_set_aside
from zslab.identify.audit import Audit
from zslab.runtime.arrays import Array
from zslab.runtime.errors import first_few, shortened
from zslab.runtime.folder import Folder

REPORTS = ("report.txt", "set_aside.tsv", "indistinguishable.tsv", "mislabelled.tsv", "names.tsv")
# The calibrator's questions that a report mentions, if they could not be tuned.
QUESTIONS = {
    "known": "known or new species",
    "which_genus": "which genus",
    "right_genus": "known or new genus",
}

_WHEN_RIGHT = {
    "known species": "given their own species",
    "new species": "called new, in the right genus",
    "new genera": "called new, and in no known genus",
}
_SINGULAR = {"species": "species", "genera": "genus", "families": "family"}


@dataclass(frozen=True)
class Report:
    records: int
    taxa: dict[str, int]  # how many species, genera and families
    unnamed: int  # records that name no species
    sites: int | None
    set_aside: dict[str, Array]
    accuracy: dict[str, float]
    untuned: tuple[str, ...]  # questions that keep their default weights
    novel_share: float
    audit: Audit | None
    labels: Array  # (distinct labels, 4): as written, as read, why it was demoted, and its records

    def __str__(self) -> str:
        counts = ", ".join(
            f"{count:,} {_SINGULAR[rank] if count == 1 else rank}"
            for rank, count in self.taxa.items()
            if count
        )
        window = f", on a window of {self.sites:,} sites" if self.sites else ""
        lines = [f"Fitted to {self.records:,} records ({counts or 'no genera'}){window}."]
        if not self.taxa["species"]:
            deepest = "genus" if self.taxa["genera"] else "family or order"
            lines.append(f"The library names no species, so answers go down to {deepest} only.")
        elif self.unnamed:
            lines.append(f"{self.unnamed:,} of them name no species, and inform the ranks above.")
        lines += self._describe_labels()
        lines += describe_set_aside(self.set_aside)
        if self.audit and len(twins := self.audit.twins):
            pairs = first_few((" = ".join(pair) for pair in twins), 3)
            lines.append(f"Species that barcodes cannot tell apart: {pairs}.")
        if self.audit and len(suspects := self.audit.suspects):
            likenesses = (f"{shortened(name)} (like {like})" for name, _, like, *_ in suspects)
            records = first_few(likenesses, 3)
            lines.append(f"Records that look mislabelled, and were kept: {records}.")
        if self.accuracy:
            lines.append("Accuracy to expect, from held-out records:")
            lines += (
                f"  {name} {rate:.1f}%: {_WHEN_RIGHT[name]}" for name, rate in self.accuracy.items()
            )
        if len(self.untuned) == len(QUESTIONS):
            lines.append(
                "The library is too small to tune on, so defaults are used; confidence is rough."
            )
        elif self.untuned:
            lines.append(
                f"Too few records to tune on, so defaults decide: {', '.join(self.untuned)}."
            )
        lines.append(
            f"Confidence assumes that {self.novel_share:.0%} of queries are not in the library."
        )
        return "\n".join(lines)

    def _describe_labels(self) -> list[str]:
        """A few labels with how each was read, so that a misreading is seen at once."""
        is_demoted = self.labels[:, 2] != ""
        lines = []
        for rows, heading in (
            (~is_demoted, "Labels are read like these"),
            (is_demoted, "Some names in the labels were not used"),
        ):
            if len(labels := self.labels[rows]):
                lines.append(f"{heading} (all are in names.tsv):")
                lines += (
                    f"  {'…' * (len(label) > 90)}{label[-90:]} → {name or 'no name'}"
                    + f" ({why})" * bool(why)
                    for label, name, why, _ in labels[:: -(-len(labels) // 3)]
                )
        return lines

    def write(self, folder: Folder) -> None:
        """Write the report, and its lists in full."""
        text, aside, twins, suspects, names = REPORTS
        folder.write_text(text, f"{self}\n")
        rows = ((name, reason) for reason, ids in self.set_aside.items() for name in ids)
        folder.write_table(aside, ("id", "reason"), rows)
        audit = self.audit
        folder.write_table(twins, ("species", "other_species"), audit.twins if audit else ())
        header = ("id", "species", "resembles", "resembled_id", "reason")
        folder.write_table(suspects, header, audit.suspects if audit else ())
        folder.write_table(names, ("label", "read_as", "why_demoted", "records"), self.labels)
