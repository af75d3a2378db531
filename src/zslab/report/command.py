"""`zslab reproduce`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from tabulate import tabulate

from zslab.experiment.config.plan import plan
from zslab.report.pages import index_page
from zslab.report.rebuild import Rebuilder
from zslab.report.render import claim, markdown, pages_folder, write_all
from zslab.report.table import read_table, table_files
from zslab.runtime.errors import UserError
from zslab.runtime.locations import OUTPUTS
from zslab.runtime.secrets import conceal

_INDEX = "index.html"
_ADVICE = """
`zslab reproduce NAME` rebuilds one, and `zslab reproduce all` every one. Missing data is
downloaded; dataset.path=FOLDER names a copy, and dataset=simulated or any other stands in."""


def reproduce(
    arguments: Sequence[str],
    quick: bool = False,
    output: Path | None = None,
    config_dir: Path | None = None,
    force: bool = False,
) -> None:
    """`arguments` are names of tables, and overrides. With no name, list the tables.

    With `force`, no earlier run and nothing in the cache is used.
    """
    files = table_files(config_dir)
    overrides = [conceal(argument) for argument in arguments if "=" in argument]
    names = [argument for argument in arguments if "=" not in argument]
    if not names and (quick or force or output):
        raise UserError("Name what to rebuild, or all. `zslab reproduce` alone lists the names.")
    if not names:
        print(_listing(files, overrides, config_dir), _ADVICE, sep="\n")
        return
    if is_all := names == ["all"]:
        names = list(files)
        if output and "index" in files:
            raise UserError(f"The index would replace the page of {files['index']}. Rename it.")
    if unknown := [name for name in names if name not in files]:
        raise UserError(f"There is no table {unknown[0]}. Choose from: {', '.join(files)}, all.")

    rebuilder = Rebuilder(overrides, quick, force, config_dir)
    tables = {name: read_table(files[name]) for name in names}
    runs = {name: rebuilder.planned(table) for name, table in tables.items()}
    rebuilder.check_all_used(
        run for each in runs.values() for seeds in each.values() for run in seeds
    )
    root = pages_folder(output or OUTPUTS / "reproduce")
    root.check([_INDEX] * is_all)
    folders = {name: claim(output or root.path / name, name, tables[name]) for name in names}
    pages = {}
    for name, table in tables.items():
        rebuilt, page = rebuilder.rebuild(table, runs[name]), folders[name].path / f"{name}.html"
        with folders[name].locked():
            write_all(folders[name], name, rebuilt)
        print(f"\n{markdown(rebuilt)}\nThe page is {page}\n")
        pages[page.relative_to(root.path).as_posix()] = rebuilt
    if is_all:
        with root.locked():
            root.write_text(_INDEX, index_page(pages))
        print(f"The index of all {len(pages)} pages is {root.path / _INDEX}")
    if rebuilder.runner.outage:
        raise UserError(rebuilder.runner.outage)


def _listing(files: dict[str, Path], overrides: list[str], config_dir: Path | None) -> str:
    @cache
    def state(data: tuple[str, ...]) -> str:
        source = plan([*data, *overrides], config_dir=config_dir).jobs[0].config.dataset
        return f"{source.name}: {'present' if source.is_present() else 'missing'}"

    rows = []
    for name, file in files.items():
        table = read_table(file)
        needs = dict.fromkeys(state(data.overrides) for data in table.data.values())
        rows.append((name, table.title, "\n".join(needs)))
    return tabulate(rows, ("name", "what it is", "data"))
