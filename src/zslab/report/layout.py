"""A rebuilt table as a paper lays it out: methods down, and datasets across."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from zslab.report.rebuild import Rebuilt

_KINDS = ("ours", "published", "difference")


@dataclass(frozen=True)
class Column:
    data: str
    measure: str
    kind: str  # one of _KINDS
    texts: list[str]  # one for each row


@dataclass(frozen=True)
class Layout:
    labels: list[str]  # of the rows
    columns: list[Column]
    levels: tuple[str, ...]  # the fields of a column that its headings show
    corner: str  # the heading of the rows' labels

    @classmethod
    def of(cls, rebuilt: Rebuilt) -> Layout:
        """No column is wholly blank. A measure that all columns share is named in the corner."""
        table, texts = rebuilt.table, _texts(rebuilt)
        labels = {cell.row: cell.label for cell in rebuilt.cells}
        rows = [name for name in table.rows if name in labels]
        every = (
            Column(*key, [texts.get((name, *key), "") for name in rows])
            for data in dict.fromkeys([*rebuilt.data, *table.data])
            for measure in dict.fromkeys(m for name in rows for m in table.measures_of(name))
            for key in ((data, measure, kind) for kind in _KINDS)
        )
        columns = [column for column in every if any(column.texts)]
        measures = {column.measure for column in columns}
        kind = ["kind"] * any(column.kind != "ours" for column in columns)
        measure = ["measure"] * (len(measures) > 1)
        # On other data a dataset's columns are all of one kind, whose heading then spans them.
        levels = ("data", *measure, *kind) if rebuilt.is_papers_data else ("data", *kind, *measure)
        corner = measures.pop() if len(measures) == 1 else ""
        return cls([labels[name] for name in rows], columns, levels, corner)

    def heading(self, column: Column) -> list[str]:
        return [getattr(column, level) for level in self.levels]

    def heading_rows(self) -> list[list[tuple[str, int]]]:
        """At each level, the headings and the number of columns that each spans."""
        headings = [self.heading(column) for column in self.columns]
        return [
            [(key[-1], len(list(span))) for key, span in groupby(h[:depth] for h in headings)]
            for depth in range(1, len(self.levels) + 1)
        ]

    def rows(self) -> list[Sequence[str]]:
        return list(zip(self.labels, *(column.texts for column in self.columns), strict=True))

    def split(self, most: int) -> list[Layout]:
        """Tables of at most `most` columns. Each keeps a dataset whole, or else a measure."""
        parts: list[list[Column]] = []
        for _, of_data in groupby(self.columns, lambda column: column.data):
            groups = [list(of_data)]
            if len(groups[0]) > most:
                parts.append([])
                groups = [list(g) for _, g in groupby(groups[0], lambda column: column.measure)]
            for group in groups:
                if parts and len(parts[-1]) + len(group) <= most:
                    parts[-1] += group
                else:
                    parts.append(group)
        return [self._with(columns) for columns in parts]

    def _with(self, columns: list[Column]) -> Layout:
        """Only these columns, and the rows that have something in them."""
        rows = [i for i in range(len(self.labels)) if any(column.texts[i] for column in columns)]
        kept = [Column(c.data, c.measure, c.kind, [c.texts[i] for i in rows]) for c in columns]
        return Layout([self.labels[i] for i in rows], kept, self.levels, self.corner)


def _texts(rebuilt: Rebuilt) -> dict[tuple[str, str, str, str], str]:
    """What is shown, by row, data, measure and kind. A published figure keeps its digits."""
    texts = {
        (name, data, measure, "published"): str(figure)
        for name, row in rebuilt.table.rows.items()
        for data, figures in row.published.items()
        for measure, figure in figures.items()
    }
    for cell in rebuilt.cells:
        key = (cell.row, cell.data, cell.measure)
        ours = f"{cell.value:.2f}" if isinstance(cell.value, float) else cell.value or ""
        texts[*key, "ours"] = ours if cell.sd is None else f"{ours} ± {cell.sd:.2f}"
        if (difference := rebuilt.difference(cell)) is not None:
            texts[*key, "difference"] = f"{difference:+z.2f}"
    return texts
