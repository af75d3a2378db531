"""A rebuilt table as Markdown, CSV, LaTeX and one self-contained page."""

import re
from base64 import b64encode
from glob import escape as escape_glob
from html import escape
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from tabulate import tabulate

from zslab.report.rebuild import Cell, Rebuilt
from zslab.report.table import Table
from zslab.runtime.files import as_number
from zslab.runtime.folder import Folder

_LATEX = {"±": r"$\pm$", "κ0": r"$\kappa_0$", "κ1": r"$\kappa_1$", "|": r"\textbar{}"}
_STYLE = """body { font: 16px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto }
table { border-collapse: collapse }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #ccc; text-align: left }
figure { margin: 2rem 0 } img { max-width: 100% }"""


def claim(path: Path, name: str, table: Table) -> Folder:
    """The folder for a table's files, none of which may be the user's."""
    folder = Folder(path, ".zslab-pages")  # A run may have the same folder.
    names = [f"{name}.{kind}" for kind in ("md", "html", "tex", "csv")]
    names += (file.name for file in path.glob(f"{escape_glob(name)}-[0-9]*.png"))
    page = path / names[1]
    # Earlier releases kept no ledger, but their page shows that they wrote these.
    is_unlisted = page.is_file() and names[1] not in folder.names()
    if is_unlisted and _source(table).encode() in page.read_bytes():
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
    folder.write_text(f"{name}.html", _page(rebuilt))
    if rebuilt.cells:
        folder.write_text(f"{name}.tex", _latex(rebuilt))
        records = [_record(rebuilt, cell) for cell in rebuilt.cells]
        rows = (
            [as_number(v) if k == "ours" and isinstance(v, str) else v for k, v in r.items()]
            for r in records
        )
        folder.write_table(f"{name}.csv", list(records[0]), rows)


def _source(table: Table) -> str:
    return f"<p>Source: {escape(table.source, quote=False)}.</p>"


def markdown(rebuilt: Rebuilt, name: str | None = None) -> str:
    """With a `name`, it links to the figures' files."""

    def text(value: str) -> str:
        return re.sub(r"([\\`*|<>\[\]]|\b_|_\b)", r"\\\1", " ".join(value.split()))

    blocks = [f"# {text(rebuilt.table.title)}", *map(text, _statements(rebuilt))]
    if rebuilt.cells:
        rows = [{text(key): text(cell) for key, cell in row.items()} for row in _shown(rebuilt)]
        blocks.append(tabulate(rows, "keys", "github", disable_numparse=True))
    for number, caption in enumerate(rebuilt.figures if name else (), 1):
        blocks.append(f"![{text(caption)}]({name}-{number}.png)")
    return "\n\n".join(blocks) + "\n"


def _statements(rebuilt: Rebuilt) -> list[str]:
    table, data, seeds = rebuilt.table, ", ".join(rebuilt.data), rebuilt.seeds
    statements = [f"Source: {table.source}."]
    if not rebuilt.is_papers_data:
        kind = "simulated data" if rebuilt.is_simulated else data
        statements.append(
            f"This is not the paper's data: ours is on {kind}, and no difference is shown."
        )
    if rebuilt.cells:
        over = (
            f"mean ± sd over seeds {', '.join(map(str, seeds))}"
            if len(seeds) > 1
            else f"from seed {seeds[0]}"
        )
        statements.append(f"Ours is {over}. A published figure that is not at hand is blank.")
    changes = f"Run with: {' '.join(rebuilt.changes)}" * bool(rebuilt.changes)
    note = table.note.replace("{training}", rebuilt.training)
    return [text for text in (*statements, note, changes, *rebuilt.remarks) if text]


def _record(rebuilt: Rebuilt, cell: Cell) -> dict[str, Any]:
    """A cell's figures as numbers, where they are."""
    published = rebuilt.table.rows[cell.row].published
    record: dict[str, Any] = {"data": cell.data, "row": cell.label, "measure": cell.measure}
    if rebuilt.is_papers_data:
        record["published"] = published.get(cell.data, {}).get(cell.measure)
    else:
        for data in rebuilt.table.data:
            record[f"published ({data})"] = published.get(data, {}).get(cell.measure)
    numbers = [value for value in cell.ours if not isinstance(value, str)]
    record["ours"] = (
        fmean(numbers) if numbers else " / ".join(dict.fromkeys(map(str, cell.ours))) or None
    )
    record["sd"] = stdev(numbers) if len(numbers) > 1 else None
    if rebuilt.is_papers_data:
        comparable = numbers and isinstance(record["published"], float)
        record["difference"] = record["ours"] - record["published"] if comparable else None
    return record


def _shown(rebuilt: Rebuilt) -> list[dict[str, str]]:
    def text(key: str, value: Any) -> str:
        if not isinstance(value, float):
            return value or ""
        return format(
            value, "g" if key.startswith("published") else "+.2f" if key == "difference" else ".2f"
        )

    rows = []
    for cell in rebuilt.cells:
        row = {key: text(key, value) for key, value in _record(rebuilt, cell).items()}
        row["ours"] += f" ± {sd}" if (sd := row.pop("sd")) else ""
        rows.append(row)
    return rows


def _latex(rebuilt: Rebuilt) -> str:
    body = tabulate(_shown(rebuilt), "keys", "latex_booktabs", disable_numparse=True)
    # After `\\`, LaTeX would read a bracket or a star that starts the next row as an argument.
    body = re.sub(r"(?m)^ (?=[\[*])", " {}", body)
    for symbol, command in _LATEX.items():
        body = body.replace(symbol, command)
    comments = (
        f"% {' '.join(line.split())}\n" for line in (rebuilt.table.title, *_statements(rebuilt))
    )
    return "".join(comments) + body + "\n"


def _page(rebuilt: Rebuilt) -> str:
    title = escape(rebuilt.table.title)
    parts = [f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>{title}</title>']
    parts += [f"<style>\n{_STYLE}\n</style>", f"<h1>{title}</h1>"]
    parts += [f"<p>{escape(statement, quote=False)}</p>" for statement in _statements(rebuilt)]
    if rebuilt.cells:
        parts.append(tabulate(_shown(rebuilt), "keys", "html", disable_numparse=True))
    for caption, image in rebuilt.figures.items():
        source, text = f"data:image/png;base64,{b64encode(image).decode()}", escape(caption)
        parts.append(
            f'<figure><img src="{source}" alt="{text}"><figcaption>{text}</figcaption></figure>'
        )
    return "\n".join([*parts, "</html>\n"])
