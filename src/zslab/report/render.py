"""The files of a rebuilt item: its Markdown, CSV, LaTeX, figures and page."""

import re
from glob import escape as escape_glob
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tabulate import tabulate

from zslab.report.layout import Layout
from zslab.report.pages import item_page
from zslab.report.rebuild import Cell, Rebuilt
from zslab.report.table import Table
from zslab.runtime.files import as_number
from zslab.runtime.folder import Folder
from zslab.runtime.markup import latex_row, latex_text, markdown_text, paragraph


def pages_folder(path: Path) -> Folder:
    return Folder(path, ".zslab-pages")  # A run may have the same folder.


def claim(path: Path, name: str, table: Table) -> Folder:
    """The folder for a table's files, none of which may be the user's."""
    folder = pages_folder(path)
    names = [f"{name}.{kind}" for kind in ("md", "html", "tex", "csv")]
    names += (file.name for file in path.glob(f"{escape_glob(name)}-[0-9]*.png"))
    page = path / names[1]
    # Earlier releases kept no ledger, but their page shows that they wrote these.
    is_unlisted = page.is_file() and names[1] not in folder.names()
    if is_unlisted and paragraph(f"Source: {table.source}.").encode() in page.read_bytes():
        folder.adopt(names)
    folder.check(names)
    return folder


def write_all(folder: Folder, name: str, rebuilt: Rebuilt) -> None:
    own = re.compile(rf"{re.escape(name)}(-\d+\.png|\.(md|html|tex|csv))")
    folder.clear(keep=[other for other in folder.names() if not own.fullmatch(other)])
    for number, image in enumerate(rebuilt.figures.values(), 1):
        with folder.open(f"{name}-{number}.png", "wb") as file:
            file.write(image)
    folder.write_text(f"{name}.md", markdown(rebuilt, name))
    folder.write_text(f"{name}.html", item_page(rebuilt))
    if rebuilt.cells:
        folder.write_text(f"{name}.tex", _latex(rebuilt))
        records = [_record(rebuilt, cell) for cell in rebuilt.cells]
        folder.write_table(f"{name}.csv", list(records[0]), ([*r.values()] for r in records))


def markdown(rebuilt: Rebuilt, name: str | None = None) -> str:
    """With a `name`, it links to the figures' files."""
    blocks = [f"# {markdown_text(rebuilt.table.title)}", *map(markdown_text, rebuilt.statements())]
    if (layout := Layout.of(rebuilt)).columns:
        header = [layout.corner, *(" ".join(layout.heading(column)) for column in layout.columns)]
        header, *rows = ([*map(markdown_text, row)] for row in (header, *layout.rows()))
        blocks.append(tabulate(rows, header, "github", disable_numparse=True))
    for number, caption in enumerate(rebuilt.figures if name else (), 1):
        blocks.append(f"![{markdown_text(caption)}]({quote(f'{name}-{number}.png')})")
    return "\n\n".join(blocks) + "\n"


def _record(rebuilt: Rebuilt, cell: Cell) -> dict[str, Any]:
    """A line of the CSV, which has one for each data, row and measure."""
    row = rebuilt.table.rows[cell.row]
    record: dict[str, Any] = {"data": cell.data, "row": cell.label, "measure": cell.measure}
    ours = as_number(cell.value) if isinstance(cell.value, str) else cell.value
    if rebuilt.is_papers_data:
        record["published"] = row.figure(cell.data, cell.measure)
        return record | {"ours": ours, "sd": cell.sd, "difference": rebuilt.difference(cell)}
    record |= {f"published ({data})": row.figure(data, cell.measure) for data in rebuilt.table.data}
    return record | {"ours": ours, "sd": cell.sd}


def _latex(rebuilt: Rebuilt) -> str:
    layout = Layout.of(rebuilt)
    lines = [f"% {' '.join(line.split())}" for line in (rebuilt.table.title, *rebuilt.statements())]
    lines += [rf"\begin{{tabular}}{{l{'r' * len(layout.columns)}}}", r"\toprule"]
    *spanning, last = layout.heading_rows()
    for row in spanning:
        cells = (rf"\multicolumn{{{span}}}{{c}}{{{latex_text(text)}}}" for text, span in row)
        edges = pairwise(accumulate((span for _, span in row), initial=2))
        lines.append(rf" & {' & '.join(cells)} \\")
        lines.append(" ".join(rf"\cmidrule(lr){{{start}-{end - 1}}}" for start, end in edges))
    lines += [latex_row([layout.corner, *(text for text, _ in last)]), r"\midrule"]
    return "\n".join([*lines, *map(latex_row, layout.rows()), r"\bottomrule", "\\end{tabular}\n"])
