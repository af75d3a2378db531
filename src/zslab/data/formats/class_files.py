"""Files about classes: lists of names, and tables of attributes or sentences."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from zslab.data.dataset import Classes
from zslab.data.formats.arrays import as_names, as_vectors, read_numpy
from zslab.data.formats.tables import Row, is_blank, is_number, plain, read_rows
from zslab.data.formats.text import inspect, open_text
from zslab.runtime.arrays import Array, Indices, texts
from zslab.runtime.errors import UserError, first_few

_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_NOT_ATTRIBUTES = {
    *("genus", "family", "order", "commonname", "description", "note", "notes", "comment"),
    *("id", "index", "classid", "no", "nr", "number", "row"),
}
_SENTENCES = {"description", "sentence", "text", "caption"}
_HEADINGS = {"class", "classes", "classname", "name", "species"}


def class_finder(names: Array) -> Callable[[str], int | None]:
    """Match a name as written, else without case and punctuation, else without its number."""
    forms: list[Callable[[str], str]] = [
        str.strip,
        plain,
        lambda name: plain(re.sub(r"^\s*\d+[\W_]", "", name)),
    ]
    indexes = []
    for form in forms:
        counts = Counter(map(form, names))
        indexes.append(
            {key: i for i, n in enumerate(names) if (key := form(n)) and counts[key] == 1}
        )

    def find(name: str) -> int | None:
        matches = (index.get(form(name)) for form, index in zip(forms, indexes, strict=True))
        return next((match for match in matches if match is not None), None)

    return find


def find_classes(listed: Iterable[tuple[str, str]], names: Array) -> Indices:
    """The classes of (place, name) pairs."""
    find, found = class_finder(names), []
    for place, name in listed:
        if (index := find(name)) is not None:
            found.append(index)
        elif found or plain(name) not in _HEADINGS:
            close = get_close_matches(name, list(names), 1)
            hint = f"Did you mean {close[0]}?" if close else f"The classes are {first_few(names)}."
            raise UserError(f"{place}: there is no class {name}. {hint}")
    return np.unique(np.array(found, int))


def read_class_list(path: Path, names: Array) -> Indices:
    inspect(path)
    with open_text(path) as file:
        lines = [(f"{path}, line {n}", line.strip(' \t\n",;')) for n, line in enumerate(file, 1)]
    return find_classes(((at, name) for at, name in lines if name and name[0] != "#"), names)


def with_genera(names: Array, genus_of_class: Array | None, attributes: Array | None) -> Classes:
    if genus_of_class is None:
        return Classes(names, attributes=attributes)
    if len(unnamed := names[[is_blank(genus) for genus in genus_of_class]]):
        raise UserError(f"No genus is given for {first_few(unnamed)}.")
    genera, genus = np.unique(genus_of_class, return_inverse=True)
    return Classes(names, genus, genera, attributes)


def read_class_table(path: Path, names: Array) -> Classes:
    """A row per class: its name, then its attributes. A column headed `genus` gives its genus.

    A table with no attributes may have a column of sentences, and then several rows for a class.
    """
    if path.suffix.lower() == ".npz":
        arrays = read_numpy(path, ("classes", "attributes"))
        values = as_vectors(arrays["attributes"], f"{path}: attributes")
        find = class_finder(as_names(arrays["classes"], len(values), f"{path}: classes"))
        if missing := [name for name in names if find(name) is None]:
            raise UserError(f"{path} has no attributes for {first_few(missing)}.")
        return Classes(names, attributes=values[np.array([find(name) for name in names])])
    return _read_attribute_rows(path, names)


def _rows_by_class(path: Path, names: Array) -> tuple[list[str], int, dict[int, list[Row]]]:
    """The plain headings, the column of the names, and the rows of each class that has any."""
    find = class_finder(names)
    rows = read_rows(
        path, lambda cells: len(cells) > 1 and any(find(cell) is not None for cell in cells)
    )
    table = [(line, cells) for line, cells in rows or () if any(cell.strip() for cell in cells)]
    width = max((len(cells) for _, cells in table), default=1)
    table = [
        (line, [c.strip() for c in cells] + [""] * (width - len(cells))) for line, cells in table
    ]
    at = max(range(width), key=lambda i: len({find(cells[i]) for _, cells in table[:200]} - {None}))

    of_class: dict[int, list[Row]] = {}
    header = [""] * width
    for line, cells in table:
        if (index := find(cells[at])) is None:
            header = header if of_class else cells
        else:
            of_class.setdefault(index, []).append((line, cells))
    return [plain(cell) for cell in header], at, dict(sorted(of_class.items()))


def _read_attribute_rows(path: Path, names: Array) -> Classes:
    headings, at, of_class = _rows_by_class(path, names)
    ordered, width = [rows[0] for rows in of_class.values()], len(headings)
    numeric = [
        column
        for column in range(width)
        if column != at and headings[column] not in _NOT_ATTRIBUTES
        if any(cells[column] for _, cells in ordered)
        if column or headings[0] or at != 1  # an unnamed first column numbers the rows
    ]
    worded = [
        column
        for column in range(width)
        if column != at and headings[column] in _SENTENCES
        if any(cells[column] and not is_number(cells[column]) for _, cells in ordered)
    ]
    has_sentences = bool(worded) and set(numeric) <= set(worded)
    for (_, first), *others in () if has_sentences else of_class.values():
        for line, cells in others:
            if cells != first:
                raise UserError(f"{path}, line {line}: {cells[at]} has two rows. Keep one.")
    if missing := [name for index, name in enumerate(names) if index not in of_class]:
        raise UserError(
            f"{path} has no row for {first_few(missing)}. Every class needs its attributes."
        )

    genus = texts(c[headings.index("genus")] for _, c in ordered) if "genus" in headings else None
    if has_sentences:
        sentences = texts(_sentences(path, rows, worded) for rows in of_class.values())
        return replace(with_genera(names, genus, None), sentences=sentences)
    commas = [cells[i] for _, cells in ordered for i in numeric if "," in cells[i]]
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        raise UserError(
            f"{path}: is the comma of {commas[0]} a decimal mark? Write it without one."
        )
    values = [
        [_number(c[i], f"{path}, line {line}, column {i + 1}") for i in numeric]
        for line, c in ordered
    ]
    attributes = as_vectors(np.array(values), str(path), list(names)) if numeric else None
    return with_genera(names, genus, attributes)


def _sentences(path: Path, rows: list[Row], columns: list[int]) -> str:
    """One class's sentences, each on a line."""
    found = [" ".join(cells[i].split()) for _, cells in rows for i in columns if cells[i]]
    if not found:
        raise UserError(f"{path}, line {rows[0][0]}: this class has no sentence. Give it one.")
    return "\n".join(found)


def _number(cell: str, place: str) -> float:
    number = _TRUTHS.get(cell.lower(), cell).replace(",", ".").replace("−", "-")
    if not is_number(number):
        raise UserError(
            f"{place}: {cell[:40]!r} is not a number. Give one, or remove the column. "
            "A table of sentences has only the columns `class` and `description`."
        )
    return float(number)
